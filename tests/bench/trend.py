"""How often trend is right about histories of real recordings under changing load, and how its time grows."""

import random
import shutil
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate import WORKLOADS, Workload, busy_loops, report_of
from measure import PROGRAMS, TOOL, Settings, compare, in_turns

NIGHTS = 30
SLOWER_PERCENT = 10
STEP_NIGHTS = range(5, NIGHTS - 4)
MOST_BUSY_LOOPS = 3
LONGEST_SPELL = 10  # Nights with one load.
LAYOUTS = 4
LEAST_PLACED_PERCENT = 90
MOST_FALSE_PERCENT = 5


@dataclass(frozen=True)
class Plan:
    workload: Workload
    part: str
    options: list[str]
    step: int  # The first night on which the part is slower.


def plan_of(number: int, chance: random.Random) -> Plan:
    """The trials take turns among the workloads, their two parts, and recording with and without CPU time."""
    turn, index = divmod(number, len(WORKLOADS))
    workload = WORKLOADS[index]
    return Plan(workload, workload.own_part if turn // 2 % 2 else workload.library_part,
                ["--per-span", "cpu"] if turn % 2 else [], chance.choice(STEP_NIGHTS))


def record(plan: Plan, layout: int, percent: int, capture: Path) -> None:
    work = [plan.workload.name, str(plan.workload.frames), "1", plan.part, str(percent)]
    subprocess.run([TOOL, "record", "--quiet", *plan.options, "-o", capture, "--", PROGRAMS / f"workload-{layout}",
                    *work], check=True, capture_output=True)


def record_histories(plan: Plan, chance: random.Random, with_load: bool, flat: Path, stepped: Path) -> None:
    """The two histories share the nights before the step. Each night runs one of four builds of the same code."""
    for folder in (flat, stepped):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    nights = list(range(NIGHTS))
    while nights:
        length = chance.randint(1, LONGEST_SPELL)
        spell, nights = nights[:length], nights[length:]
        with busy_loops(chance.randint(0, MOST_BUSY_LOOPS) if with_load else 0):
            for night in spell:
                name, layout = f"night-{night}.sgpt", chance.randrange(LAYOUTS)
                record(plan, layout, 0, flat / name)
                if night < plan.step:
                    shutil.copy(flat / name, stepped / name)
                else:
                    record(plan, layout, SLOWER_PERCENT, stepped / name)


def outcomes_of(plan: Plan, flat: Any, stepped: Any) -> list[str]:
    planted = [step for step in stepped["steps"]
               if step["name"] == plan.part and step["worse"] and abs(step["index"] - plan.step) <= 1]
    holds = {"placed": planted,
             "placed exactly": any(step["index"] == plan.step for step in planted),
             "another step beside it": len(stepped["steps"]) > len(planted),
             "false step": flat["steps"],
             "false step for the worse": any(step["worse"] for step in flat["steps"]),
             "false creep": flat["creeps"]}
    return [outcome for outcome, held in holds.items() if held]


def measure_accuracy(settings: Settings) -> None:
    chance = random.Random()
    flat, stepped = settings.scratch / "flat", settings.scratch / "stepped"
    counts: Counter[str] = Counter()
    spells: list[float] = []
    trials = 2 * settings.trials  # A rate of 5% needs more of them than a row of the gate does.
    for number in range(trials):
        plan = plan_of(number, chance)
        record_histories(plan, chance, settings.busy_loops, flat, stepped)
        flat_report = report_of(["trend", flat])
        spells.append(flat_report["spells"] or 0)
        outcomes = outcomes_of(plan, flat_report, report_of(["trend", stepped]))
        counts.update(outcomes)
        if "placed" not in outcomes or "false step" in outcomes:
            print(f"      {' '.join([plan.workload.name, plan.part, *plan.options])}, night {plan.step}: "
                  f"{', '.join(outcomes) or 'nothing found'}", flush=True)

    def show(outcome: str, met: bool, target: str) -> None:
        print(f"  {outcome:<28} {counts.pop(outcome, 0):>3} of {trials}  "
              f"{'meets' if met else 'MISSES'} {target}")

    show("placed", 100 * counts["placed"] >= LEAST_PLACED_PERCENT * trials, f"{LEAST_PLACED_PERCENT}%")
    show("false step", 100 * counts["false step"] <= MOST_FALSE_PERCENT * trials, f"{MOST_FALSE_PERCENT}%")
    for outcome, count in counts.items():
        print(f"  {outcome:<28} {count:>3} of {trials}", flush=True)
    print(f"  the machine had slow spells in {sum(depth > 0 for depth in spells)} of the histories with no change; "
          f"in the median history, timings swung by {statistics.median(spells):.0%}", flush=True)


def measure_growth(settings: Settings) -> None:
    """The baselines are drawn at random from real recordings, and taken in the order of their names."""
    plan, chance = plan_of(0, random.Random()), random.Random()
    capture = settings.scratch / "capture.sgpt"
    baselines = [settings.scratch / f"baseline-{night}.sgpt" for night in range(NIGHTS)]
    for baseline in baselines:
        record(plan, chance.randrange(LAYOUTS), 0, capture)
        subprocess.run([TOOL, "convert", "--baseline", capture, "-o", baseline], check=True, capture_output=True)
    folders = {count: settings.scratch / str(count) for count in (100, 1000)}
    for count, folder in folders.items():
        folder.mkdir()
        for night in range(count):
            shutil.copy(chance.choice(baselines), folder / f"night-{night}.sgpt")
    costs = in_turns({str(count): [TOOL, "trend", "--keep-order", folder] for count, folder in folders.items()},
                     4 * settings.rounds)
    compare("1,000 baselines", costs["1000"], costs["100"], "times 100", 10)


def run(settings: Settings) -> None:
    print(f"  placed: +{SLOWER_PERCENT}% in one span is found within one capture; false: in a history with no change")
    measure_accuracy(settings)
    measure_growth(settings)
