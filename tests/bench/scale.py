"""Every command on a large trace from a pipe, and on one ten times as large: the same memory, ten times the time."""

import json
import os
import subprocess

from measure import MOST_MIB, TOOL, Settings, cost_of, show
from traces import generated


def jobs() -> list[list[str]]:
    formats = json.loads(subprocess.check_output([TOOL, "list", "formats", "--format", "json"]))["formats"]
    converts = [["convert", "--to", each["name"]] for each in formats if each["write"]]
    return [["summarize"], ["summarize", "--format", "html"], ["merge"], *converts]


def run(settings: Settings) -> None:
    traces = [generated("game", settings.megabytes * times, settings.scratch) for times in (1, 10)]
    os.sync()  # Or the first job would be timed while the traces are written to the disk.
    for job in jobs():
        small, large = (cost_of(["bash", "-o", "pipefail", "-c", 'cat "$0" | "$@" -j2 -', trace, TOOL, *job])
                        for trace in traces)
        show(" ".join(job), max(small.peak_mib, large.peak_mib), "MiB", MOST_MIB,
             f"{small.seconds:.1f} s, {small.peak_mib:.0f} MiB; {large.seconds:.1f} s, {large.peak_mib:.0f} MiB; "
             f"{large.seconds / small.seconds:.1f} x the time")
