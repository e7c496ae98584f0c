"""Sampling a compiler's stacks beside perf: what each costs the job, how large its file is, and whether they agree."""

import json
import shutil
import statistics
import subprocess
from pathlib import Path

from measure import TOOL, Command, Settings, cost_of, show

SOURCE = """#include <map>
#include <regex>
int Count(const char* text) {
  std::map<std::string, int> seen{{text, 1}};
  return std::regex_match(text, std::regex("a*b")) + seen.size();
}
"""
# The job times itself, so that what a recorder does before and after it is counted apart.
TIMED = 'start=$EPOCHREALTIME; "${@:2}"; echo "$start $EPOCHREALTIME" >"$1"'
LEADERS = 5
# A compiler's profile is flat: its leaders are told apart only by many samples.
AGREEMENT_FREQUENCY = "5000"


def perf_record(output: Path, *options: str) -> Command:
    return ["perf", "record", "--quiet", "--no-buildid-cache", "-o", output, *options, "--"]


def show_costs(settings: Settings, job: Command) -> None:
    ours, theirs, stamps = (settings.scratch / name for name in ("stacks.sgpt", "perf.data", "stamps"))
    recorders: dict[str, Command] = {
        "alone": [],
        "perf": perf_record(theirs, "-F", "1000", "--call-graph", "dwarf"),
        "--stacks": [TOOL, "record", "-q", "--stacks", "-o", ours, "--"],
        "--stacks=fp": [TOOL, "record", "-q", "--stacks=fp", "-o", settings.scratch / "fp.sgpt", "--"]}
    inside: dict[str, list[float]] = {name: [] for name in recorders}
    whole: dict[str, list[float]] = {name: [] for name in recorders}
    cost_of(job)
    for _ in range(settings.rounds):
        for name, recorder in recorders.items():
            whole[name].append(cost_of([*recorder, "bash", "-c", TIMED, "bash", stamps, *job]).seconds)
            start, end = map(float, stamps.read_text().replace(",", ".").split())
            inside[name].append(end - start)
    for what, times in (("the job", inside), ("start to finish", whole)):
        alone, perf = statistics.median(times["alone"]), statistics.median(times["perf"])
        for name in ("--stacks", "--stacks=fp"):
            seconds = statistics.median(times[name])
            show(f"{what}, under {name}", seconds / alone, "x alone", perf / alone,
                 f"{seconds:.2f} s; alone {alone:.2f} s; perf record --call-graph dwarf {perf:.2f} s")
    our_bytes, their_bytes = ours.stat().st_size, theirs.stat().st_size
    show("size of the capture", our_bytes / their_bytes, "x perf.data", 1 / 50,
         f"{our_bytes / 1024:.0f} KiB, {their_bytes / our_bytes:.0f} times smaller")
    summary = json.loads(subprocess.check_output([TOOL, "summarize", "--format", "json", ours]))
    show("samples lost", sum(defect["count"] for defect in summary["defects"]), "", 0,
         f"of {summary['stacks']['samples']}")


def show_agreement(settings: Settings, job: Command) -> None:
    """Both watch the same run. Code with no symbol is left out, since perf has a row for each address of it."""
    ours, theirs = settings.scratch / "both.sgpt", settings.scratch / "both.data"
    cost_of([*perf_record(theirs, "-F", str(int(AGREEMENT_FREQUENCY) - 1)), TOOL, "record", "-q", "--stacks",
             "--no-inline", "--frequency", AGREEMENT_FREQUENCY, "--repeat", "3", "-o", ours, "--", *job])
    summary = json.loads(subprocess.check_output([TOOL, "summarize", "--format", "json", "--thread", "cc1plus", ours]))
    our_shares = {row["name"]: 100 * row["self_samples"] / summary["stacks"]["samples"]
                  for row in summary["functions"] if "+0x" not in row["name"]}
    # Sorted by symbol alone, perf would add the recorder's own calls of malloc to the compiler's.
    report = subprocess.check_output(["perf", "report", "-i", theirs, "--stdio", "--quiet", "--comms", "cc1plus",
                                      "--percentage", "relative", "--sort", "comm,symbol"], text=True)
    rows = [line.split(maxsplit=2) for line in report.splitlines() if line.strip() and not line.startswith("#")]
    leaders = [(name.split("  ")[0], float(share.rstrip("%"))) for share, _, name in rows
               if not name.startswith("0x")][:LEADERS]
    shared = len({name for name, _ in leaders} & set(list(our_shares)[:LEADERS]))
    show("widest gap in perf report's top five", max(abs(our_shares.get(name, 0) - share) for name, share in leaders),
         "points of share", 0.3, f"{shared} of them are in our top five")
    for name, share in leaders:
        show(f"  {name}", our_shares.get(name, 0), "%", detail=f"perf {share:.2f}%")


def run(settings: Settings) -> None:
    if shutil.which("perf") is None:
        print("  skipped: install linux-perf")
        return
    source = settings.scratch / "unit.cpp"
    source.write_text(SOURCE)
    # Not through ccache, which may stand first in PATH.
    job: Command = ["/usr/bin/g++", "-O2", "-c", source, "-o", settings.scratch / "unit.o"]
    show_costs(settings, job)
    show_agreement(settings, job)
