"""Ten minutes under --ring, with three hitches and a new thread in every frame."""

import json
import subprocess
import time
from pathlib import Path

from measure import PROGRAMS, TOOL, Settings, show

HITCHES_AT = (0.2, 0.5, 0.8)
PLANTED_NS = 200_000_000


def own_mib(pid: int) -> float:
    """Without the pages of files and of the probe's buffer, which belong to the program."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status.get("RssAnon", "0").split()[0]) / 1024


def run(settings: Settings) -> None:
    seconds = 60 * min(settings.minutes, 10)
    capture = settings.scratch / "soak.sgpt"
    recorder = subprocess.Popen([TOOL, "record", "-q", "-o", capture, "--ring", "5s", "--trigger-frame", "150ms",
                                 "--stacks", "--waits", "--", PROGRAMS / "hitches", "soak", str(seconds),
                                 *(str(seconds * share) for share in HITCHES_AT)])
    readings = []
    while recorder.poll() is None:
        readings.append(own_mib(recorder.pid))
        time.sleep(1)
    summary = json.loads(subprocess.check_output([TOOL, "summarize", "--format", "json", capture]))
    explained = sum(frame["duration_ns"] > PLANTED_NS and frame["functions"][0]["name"] == "WaitForDisk"
                    for frame in summary["frames"]["worst"])
    show("windows before the last", len(summary["runs"]) - 1, "", len(HITCHES_AT),
         f"{explained} hitches explained; {capture.stat().st_size / 2**20:.1f} MiB")
    tenths = [max(readings[len(readings) * tenth // 10:len(readings) * (tenth + 1) // 10]) for tenth in range(10)]
    show("the recorder's memory in the last tenth", tenths[-1] / tenths[0], "x the first", None,
         "MiB by tenth: " + " ".join(f"{mib:.1f}" for mib in tenths))
