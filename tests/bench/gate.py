"""How often diff, with its default settings, is right about programs that call Box2D, SQLite, zstd and Lua."""

import json
import os
import shlex
import statistics
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any, Iterator, Optional

from measure import PROGRAMS, TOOL, Command, Settings


@dataclass(frozen=True)
class Workload:
    """See tests/bench/workloads. Each part is about a fifth of the work."""
    name: str
    frames: int
    library_part: str
    own_part: str


WORKLOADS = [Workload("box2d", 10, "CastRays", "HearSounds"), Workload("sqlite", 10, "FindPlayers", "MatchGuilds"),
             Workload("zstd", 3, "UnpackPages", "HashPages"), Workload("lua", 8, "Spawn", "FollowPath")]
# The base and the head are never the same binary, unless both are stored recordings.
LAYOUTS = list(permutations(range(4), 2))
BUSY_LOOPS = 2
MOST_FALSE_ALARMS = 1
# A run of 30 ms would take five times as long to name its samples as to take them.
LONGER_FOR_SAMPLES = 5


@dataclass(frozen=True)
class Row:
    mode: str  # duet, interleaved, workers, stacks or stored
    percent: int  # How much slower the part is.
    least_right: Optional[int] = None  # In percent of the trials.

    @property
    def name(self) -> str:
        return f"{self.mode}+{self.percent}"

    @property
    def right_outcomes(self) -> list[str]:
        return ["blamed"] if self.percent else ["passed", "inconclusive"] if self.mode == "stored" else ["passed"]


ROWS = [Row("stored", 0, 98), Row("duet", 0, 90), Row("interleaved", 0, 80), Row("workers", 0, 70), Row("stacks", 0),
        Row("duet", 5, 90), Row("duet", 10, 95), Row("interleaved", 10, 80), Row("workers", 10, 70),
        Row("stacks", 20, 85)]
OUTCOMES = ["passed", "inconclusive", "blamed", "misblamed"]


@dataclass(frozen=True)
class Trial:
    outcome: str
    pairs: int
    seconds: float


@contextmanager
def busy_loops(count: int) -> Iterator[None]:
    """Each loop also ends by itself once this process has gone, in case it is killed."""
    loops = [subprocess.Popen(["sh", "-c", f"while kill -0 {os.getpid()}; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def report_of(command: Command) -> Any:
    done = subprocess.run([TOOL, *command, "--format", "json"], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(f"ludus-prof {shlex.join(map(str, command))} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def compare(row: Row, workload: Workload, part: str, layouts: tuple[int, ...], scratch: Path) -> Any:
    program = "workload-no-spans" if row.mode == "stacks" else "workload"
    workers = 2 if row.mode == "workers" else 1
    frames = workload.frames * (LONGER_FOR_SAMPLES if row.mode == "stacks" else 1)
    work = [workload.name, str(frames), str(workers), part]
    base, head = ([f"{PROGRAMS / program}-{layout}", *work, str(slower)]
                  for layout, slower in zip(layouts, (0, row.percent)))
    if row.mode == "stored":
        captures = [scratch / "base.sgpt", scratch / "head.sgpt"]
        for capture in captures:
            subprocess.run([TOOL, "record", "--quiet", "-o", capture, "--", *base], check=True, capture_output=True)
        return report_of(["diff", *captures])
    options = {"duet": ["--duet"], "stacks": ["--duet", "--stacks"]}.get(row.mode, [])
    return report_of(["diff", "--run", *options, shlex.join(base), shlex.join(head)])


def outcome_of(report: Any, row: Row, part: str) -> str:
    if report["verdict"] != "regressed":
        return "inconclusive" if report["verdict"] == "inconclusive" else "passed"
    if row.mode == "stacks":
        right = any(f"::{part}" in function for function in report["blame"][:1])
    else:
        right = report["blame"] == [part]
    return "blamed" if right and row.percent else "misblamed"


def try_once(row: Row, number: int, scratch: Path) -> Trial:
    """The trials of a row take turns among the workloads, their two parts, and the pairs of layouts."""
    turn, index = divmod(number, len(WORKLOADS))
    workload = WORKLOADS[index]
    part = workload.own_part if turn % 2 or row.mode == "stacks" else workload.library_part
    start = time.monotonic()
    report = compare(row, workload, part, LAYOUTS[(turn + 3 * index) % len(LAYOUTS)], scratch)
    trial = Trial(outcome_of(report, row, part), report["runs"], time.monotonic() - start)
    if trial.outcome not in row.right_outcomes:
        names = report["blame"] or report.get("unsettled", [])
        print(f"      {row.name}, {workload.name} {part}: {trial.outcome} {', '.join(names)}".rstrip(), flush=True)
    return trial


def against_target(row: Row, counts: Counter[str]) -> str:
    if row.least_right is None:
        return ""
    met = 100 * sum(counts[outcome] for outcome in row.right_outcomes) >= row.least_right * counts.total()
    return f"{'meets' if met else 'MISSES'} {row.least_right}% {' or '.join(row.right_outcomes)}"


def run(settings: Settings) -> None:
    rows = [row for row in ROWS if row.name in settings.rows or not settings.rows]
    if unknown := set(settings.rows) - {row.name for row in ROWS}:
        raise SystemExit(f"there is no row {min(unknown)}; the rows are {', '.join(row.name for row in ROWS)}")
    print("  blamed: the slow span alone, or the slow function first; misblamed: any other failure")
    print("  pairs and seconds are medians; the trials that went wrong are listed above their row")
    columns = ["trials", *OUTCOMES, "pairs", "seconds", "load"]
    print(f"  {'':<15}" + "".join(f"  {column}" for column in columns), flush=True)
    deadline = time.monotonic() + 60 * settings.minutes
    harmless: Counter[str] = Counter()
    with busy_loops(BUSY_LOOPS if settings.busy_loops else 0):
        for place, row in enumerate(rows):
            row_deadline = time.monotonic() + (deadline - time.monotonic()) / (len(rows) - place)
            trials = [try_once(row, 0, settings.scratch)]
            while len(trials) < settings.trials and time.monotonic() < row_deadline:
                trials.append(try_once(row, len(trials), settings.scratch))
            counts = Counter(trial.outcome for trial in trials)
            cells = [len(trials), *(counts[outcome] for outcome in OUTCOMES),
                     round(statistics.median(trial.pairs for trial in trials)),
                     f"{statistics.median(trial.seconds for trial in trials):.1f}", f"{os.getloadavg()[0]:.1f}"]
            print(f"  {row.name:<15}" + "".join(f"  {cell:>{len(column)}}" for column, cell in zip(columns, cells)) +
                  f"  {against_target(row, counts)}".rstrip(), flush=True)
            if row.percent == 0 and row.mode != "stored":
                harmless += counts
    if harmless:
        print(f"  {harmless['misblamed']} of {harmless.total()} harmless rebuilds failed: "
              f"{'meets' if harmless['misblamed'] <= MOST_FALSE_ALARMS else 'MISSES'} at most {MOST_FALSE_ALARMS}")
