"""Reading a large perf.data with DWARF stacks, beside perf report: the time, and whether the figures agree."""

import shutil
import subprocess

import perf_report
from measure import TOOL, Command, Settings, compare, in_turns, show
from stacks import SOURCE, perf_record

SAMPLE_BYTES = 8500
FREQUENCY = 4000


def run(settings: Settings) -> None:
    if shutil.which("perf") is None:
        print("  skipped: install linux-perf")
        return
    source, data = settings.scratch / "unit.cpp", settings.scratch / "perf.data"
    source.write_text(SOURCE)
    seconds = settings.megabytes / 5 * 1e6 / SAMPLE_BYTES / FREQUENCY
    job = f'while ((SECONDS < {seconds:.0f})); do /usr/bin/g++ -O2 -c "$0" -o "$0.o"; done'
    subprocess.run([*perf_record(data, "-F", str(FREQUENCY), "--call-graph", "dwarf"), "bash", "-c", job, source],
                   check=True)
    report: Command = ["perf", "report", "-i", data, "--stdio"]
    # By default perf report asks addr2line for inlined functions, which can be most of its time.
    yardsticks = {"perf report --stdio": report, "perf report --no-inline": [*report, "--no-inline"]}
    costs = in_turns({"ours": [TOOL, "summarize", data], **yardsticks}, settings.rounds)
    for name in yardsticks:
        compare(f"summarize {data.stat().st_size / 1e6:.0f} MB", costs["ours"], costs[name], f"x {name}", 1 / 5)
    agreement = perf_report.compare(TOOL, data, callers_in=set())
    show("functions whose self figures differ", len(agreement.differences), "", 0,
         f"of {agreement.functions}, in {agreement.samples} samples; {agreement.aliases} under another name")
    for difference in agreement.differences[:5]:
        print(f"    {difference}")
