"""Sampling a compiler's stacks beside perf: what each costs the job, how large its file is, and whether they agree."""

import json
import math
import os
import random
import resource
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from measure import TOOL, Command, Settings, cost_of, show

SOURCE = """#include <map>
#include <regex>
int Count(const char* text) {
  std::map<std::string, int> seen{{text, 1}};
  return std::regex_match(text, std::regex("a*b")) + seen.size();
}
"""
# The job waits for a line and then times itself, so that what a recorder does before and after it is counted apart.
TIMED = 'echo; read -r; LC_ALL=C; TIMEFORMAT="%3R %3U %3S"; { time "$@"; } 2>&1'
LEADERS = 5
# A compiler's profile is flat: its leaders are told apart only by many samples.
AGREEMENT_FREQUENCY = "5000"


def perf_record(output: Path, *options: str) -> Command:
    return ["perf", "record", "--quiet", "--no-buildid-cache", "-o", output, *options, "--"]


@dataclass(frozen=True)
class JobTimes:
    wall: float
    cpu: float


def run_together(starters: dict[str, Command], job: Command) -> dict[str, JobTimes]:
    """Starts the job under each of the commands, and lets all the jobs begin at one moment."""
    jobs = {name: subprocess.Popen([*starter, "bash", "-c", TIMED, "bash", *job], bufsize=0, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE) for name, starter in starters.items()}
    for process in jobs.values():
        assert process.stdout is not None
        process.stdout.readline()
    for process in jobs.values():
        assert process.stdin is not None
        process.stdin.write(b"\n")
    times = {}
    for name, process in jobs.items():
        said = process.communicate()[0]
        if process.returncode != 0:
            raise SystemExit(f"the job failed under {name}:\n{said.decode()}")
        wall, user, system = map(float, said.split())
        times[name] = JobTimes(wall, user + system)
    return times


def show_excess(what: str, ratios: list[float], peer: Optional[list[float]] = None) -> None:
    percents = [100 * (ratio - 1) for ratio in ratios]
    margin = 2 * statistics.stdev(percents) / math.sqrt(len(percents)) if len(percents) > 1 else math.inf
    show(what, statistics.mean(percents), "% more", 100 * (statistics.mean(peer) - 1) if peer else None,
         f"give or take {margin:.1f}")


def show_cpu_time(settings: Settings, recorders: dict[str, Command], job: Command) -> None:
    """The jobs share one CPU, so they meet the same noise, which between single runs is more than a recorder costs."""
    pin = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    ratios: dict[str, list[float]] = {name: [] for name in recorders if name != "alone"}
    order = random.Random(1)
    for _ in range(settings.rounds):
        times = run_together({name: [*recorders[name], *pin] for name in order.sample(list(recorders), len(recorders))},
                             job)
        for name, each in ratios.items():
            each.append(times[name].cpu / times["alone"].cpu)
    for name, each in ratios.items():
        show_excess(f"the job's CPU time, {name}", each, ratios["perf"] if name == "--stacks" else None)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def show_wall_time(settings: Settings, recorders: dict[str, Command], job: Command) -> None:
    """Each job runs by itself. That is noisy, but only so can a recorder's own threads slow one job and no other."""
    times: dict[str, list[JobTimes]] = {name: [] for name in recorders}
    outside: dict[str, list[float]] = {name: [] for name in recorders}
    own_cpu: dict[str, list[float]] = {name: [] for name in recorders}
    for _ in range(settings.rounds):
        for name, recorder in recorders.items():
            start, cpu_before = time.perf_counter(), cpu_of_children()
            times[name].append(run_together({name: recorder}, job)[name])
            outside[name].append(time.perf_counter() - start - times[name][-1].wall)
            own_cpu[name].append(cpu_of_children() - cpu_before - times[name][-1].cpu)
    for name in ("perf", "--stacks"):
        show_excess(f"the job's wall time, {name}",
                    [under.wall / alone.wall for under, alone in zip(times[name], times["alone"])])
        show(f"the job's time on no CPU, {name}",
             100 * statistics.median(1 - each.cpu / each.wall for each in times[name]), "% of its time")
        show(f"the recorder's CPU time, {name}", statistics.median(own_cpu[name]), "s")
    show("before and after the job, --stacks", statistics.median(outside["--stacks"]), "s",
         statistics.median(outside["perf"]))


def show_costs(settings: Settings, job: Command) -> None:
    def stacks(output: str, *options: str) -> Command:
        return [TOOL, "record", "-q", *options, "-o", settings.scratch / output, "--"]

    ours, theirs = settings.scratch / "stacks.sgpt", settings.scratch / "perf.data"
    as_they_come: dict[str, Command] = {
        "alone": [],
        "perf": perf_record(theirs, "-F", "1000", "--call-graph", "dwarf"),
        "--stacks": stacks(ours.name, "--stacks")}
    # As it comes, perf copies 8K of a stack where we copy 32K. It takes no snapshots, and follows no waits.
    made_alike: dict[str, Command] = {
        "perf with 32K": perf_record(settings.scratch / "deep.data", "-F", "1000", "--call-graph", "dwarf,32768"),
        "--stacks like perf": stacks("less.sgpt", "--stacks", "--stack-size", "8K", "--interval", "60s", "--no-waits")}
    cost_of(job)
    show_cpu_time(settings, as_they_come | made_alike, job)
    show_wall_time(settings, as_they_come, job)
    our_bytes, their_bytes = ours.stat().st_size, theirs.stat().st_size
    show("size of the capture", our_bytes / their_bytes, "x perf.data", 1 / 50,
         f"{our_bytes / 1024:.0f} KiB, {their_bytes / our_bytes:.0f} times smaller")
    summary = json.loads(subprocess.check_output([TOOL, "summarize", "--format", "json", ours]))
    show("lost samples and other defects", sum(defect["count"] for defect in summary["defects"]), "", 0,
         f"{summary['stacks']['samples']} samples were kept")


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
    job: Command = ["/usr/bin/g++", "-O2", "-c", source, "-o", os.devnull]
    show_costs(settings, job)
    show_agreement(settings, job)
