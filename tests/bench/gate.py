"""How often diff raises a false alarm and finds a slow span in the sample game, beside a plain 5% threshold."""

import json
import os
import statistics
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional

from measure import PROGRAMS, TOOL, Command, Settings

GAME = [str(PROGRAMS / "sample-game"), "--frames", "20", "--threads", "0", "--no-hitch"]
# Trials take turns among these: a large span, a small one, one called four times a frame, and one of middling size.
TARGETS = ["Pathfinding", "Present", "Solver", "Culling"]
PLAIN_THRESHOLD = 1.05


@dataclass(frozen=True)
class Case:
    design: str  # duet, interleaved or single
    percent: int  # How much slower the target is.
    least_right: Optional[float] = None  # Percent of trials: passed outright, or blamed the target alone.
    most_alarms: Optional[float] = None


CASES = [Case("duet", 0, least_right=90, most_alarms=2), Case("duet", 5, least_right=80),
         Case("duet", 10, least_right=90), Case("interleaved", 0, most_alarms=2),
         Case("interleaved", 25, least_right=85), Case("single", 0, most_alarms=5), Case("single", 25)]


@contextmanager
def every_core_busy(wanted: bool) -> Iterator[None]:
    count = len(os.sched_getaffinity(0)) if wanted else 0
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def report_of(command: Command) -> Any:
    done = subprocess.run([TOOL, *command, "--format", "json"], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(f"ludus-prof {' '.join(map(str, command))} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def compare(design: str, head: list[str], folder: Path) -> Any:
    """Leaves the runs in the folder, as base.sgpt and head.sgpt."""
    if design != "single":
        duet = ["--duet"] if design == "duet" else []
        quoted = [" ".join(f"'{word}'" for word in command) for command in (GAME, head)]
        return report_of(["diff", "--run", *duet, "--save", folder, *quoted])
    for name, command in (("base.sgpt", GAME), ("head.sgpt", head)):
        subprocess.run([TOOL, "record", "--quiet", "-o", folder / name, "--", *command], check=True)
    return report_of(["diff", folder / "base.sgpt", folder / "head.sgpt"])


def over_plain_threshold(folder: Path) -> list[str]:
    """The spans whose mean self time grew by more than 5%."""
    base, head = ({span["name"]: span["self_ns"] / span["count"] for span in report_of(["summarize", path])["spans"]}
                  for path in (folder / "base.sgpt", folder / "head.sgpt"))
    return [name for name in base if head[name] > PLAIN_THRESHOLD * base[name]]


def trial(case: Case, target: str, folder: Path) -> tuple[Counter[str], int]:
    report = compare(case.design, GAME + ["--slow", f"{target}={case.percent}"], folder)
    plain = over_plain_threshold(folder)
    alone = report["blame"] == [target] and len(report["findings"]) == 1
    outcomes = {
        "alarm": report["verdict"] == "regressed",
        "inconclusive": report["verdict"] == "inconclusive",
        "right": alone if case.percent else report["verdict"] in ("unchanged", "improved"),
        "plain alarm": bool(plain),
        "plain right": plain == ([target] if case.percent else []),
    }
    return Counter(name for name, happened in outcomes.items() if happened), report["runs"]


def against_targets(case: Case, share: dict[str, float]) -> str:
    verdicts = []
    if case.most_alarms is not None:
        verdicts.append(f"alarms {'meet' if share['alarm'] <= case.most_alarms else 'MISS'} {case.most_alarms:g}%")
    if case.least_right is not None:
        verdicts.append(f"right {'meets' if share['right'] >= case.least_right else 'MISSES'} {case.least_right:g}%")
    return ", ".join(verdicts)


def run(settings: Settings) -> None:
    columns = ["alarm", "right", "inconclusive", "plain alarm", "plain right"]
    print(f"  percent of {settings.trials} trials; right: a pass where nothing changed, else the slow span alone")
    print(f"  {'':<20}" + "".join(f"{column:>13}" for column in columns) + "  pairs   load", flush=True)
    with every_core_busy(settings.busy_loops):
        for case in CASES:
            counts: Counter[str] = Counter()
            pairs, loads = [], []
            for number in range(settings.trials):
                outcomes, runs = trial(case, TARGETS[number % len(TARGETS)], settings.scratch)
                counts += outcomes
                pairs.append(runs)
                loads.append(os.getloadavg()[0])
            share = {column: 100 * counts[column] / settings.trials for column in columns}
            name = f"{case.design}, " + (f"+{case.percent}%" if case.percent else "same")
            print(f"  {name:<20}" + "".join(f"{share[column]:>13.0f}" for column in columns) +
                  f"{statistics.mean(pairs):>7.1f}{statistics.mean(loads):>7.1f}  {against_targets(case, share)}",
                  flush=True)
