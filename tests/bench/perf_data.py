"""Reading a large perf.data with DWARF stacks, beside perf report: the time, and whether the figures agree."""

import shutil
import subprocess
import time

import perf_report
from measure import TOOL, Command, Settings, compare, in_turns, show
from stacks import SOURCE, perf_record

SAMPLE_BYTES = 8500
FREQUENCY = 4000
MOST_SECONDS = 30
TIMED_OUT = 124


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
    costs = in_turns({"ours": [TOOL, "summarize", data], "perf": [*report, "--no-inline"]}, settings.rounds)
    what = f"summarize {data.stat().st_size / 1e6:.0f} MB"
    compare(what, costs["ours"], costs["perf"], "x perf --no-inline", 1 / 5)
    # By default perf asks addr2line for inlined functions, which can take many minutes.
    start = time.perf_counter()
    status = subprocess.run(["timeout", str(MOST_SECONDS), *report], stdout=subprocess.DEVNULL,
                            stderr=subprocess.DEVNULL).returncode
    taken = time.perf_counter() - start
    if status not in (0, TIMED_OUT):
        raise SystemExit(f"perf report exited with {status}")
    show(what, costs["ours"].seconds / taken, "x perf report", 1 / 5,
         f"perf {'was stopped, unfinished,' if status else 'ended'} after {taken:.1f} s")
    agreement = perf_report.compare(TOOL, data, callers_in=set())
    show("functions whose self figures differ", len(agreement.differences), "", 0,
         f"of {agreement.functions}, in {agreement.samples} samples; {agreement.aliases} under another name")
    for difference in agreement.differences[:5]:
        print(f"    {difference}")
