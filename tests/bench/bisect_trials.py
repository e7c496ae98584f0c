"""How often bisect finds a commit that adds 10% among 32, one of which does not build."""

import json
import os
import random
import shlex
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from gate import BUSY_LOOPS, WORKLOADS, busy_loops
from measure import PROGRAMS, TOOL, Settings

COMMITS = 32
PERCENT = 10
MOST_TRIALS = 10
LEAST_FOUND_PERCENT = 90
OUTCOMES = ["found", "undecided", "wrong"]
GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_AUTHOR_NAME": "bench", "GIT_AUTHOR_EMAIL": "bench@example.org",
                "GIT_COMMITTER_NAME": "bench", "GIT_COMMITTER_EMAIL": "bench@example.org"}

SORTER = """
#include <stdlib.h>
%s
static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }
int main(void) {
  static int keys[2000];
  for (int round = 0; round < %d; ++round) {
    for (int index = 0; index < 2000; ++index) keys[index] = rand() >> 1;
    qsort(keys, 2000, sizeof *keys, compare);
  }
  return keys[0] > keys[1];
}
"""
SORTER_ROUNDS = 200

Files = dict[str, str]


def sorter_files(_trial: int, chance: random.Random, percent: int) -> Files:
    """A C program with no spans, all of which gets slower. Each commit has other dead code."""
    dead_code = "\n".join(f"int unused{index}(int x) {{ return x * {index}; }}"
                          for index in range(chance.randrange(40)))
    return {"main.c": SORTER % (dead_code, SORTER_ROUNDS * (100 + percent) // 100),
            "build": "cc -O2 -falign-functions=64 -falign-loops=64 -o program main.c\n"}


def workload_files(trial: int, chance: random.Random, percent: int) -> Files:
    """One of the gate's programs, in which one span gets slower. Each commit has one of the four layouts."""
    turn, index = divmod(trial, len(WORKLOADS))
    workload = WORKLOADS[index]
    part = workload.own_part if turn % 2 else workload.library_part
    binary = shlex.quote(f"{PROGRAMS}/workload-{chance.randrange(4)}")
    return {"start": f"#!/bin/sh\nexec ./workload {workload.name} {workload.frames} 1 {part} {percent}\n",
            "build": f"cp {binary} workload && install start program\n"}


@dataclass(frozen=True)
class Row:
    name: str
    files: Callable[[int, random.Random, int], Files]
    options: list[str]


ROWS = [Row("whole-program", sorter_files, []), Row("one-span", workload_files, ["--duet"])]


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True,
                          env={**os.environ, **GIT_SETTINGS}).stdout.strip()


def choose_commits(chance: random.Random) -> tuple[int, int]:
    """The slow commit and the broken one, which halving is sure to meet. It is not the slow commit or its parent, since
    no search could then tell the two apart."""
    slow = chance.randint(1, COMMITS)
    good, bad, met = 0, COMMITS, []
    while bad - good > 1:
        met.append(middle := (good + bad) // 2)
        good, bad = (good, middle) if middle >= slow else (middle, bad)
    return slow, chance.choice([commit for commit in met if commit not in (slow - 1, slow)])


def make_history(row: Row, trial: int, folder: Path) -> str:
    """Gives the hash of the slow commit."""
    chance = random.Random(f"{row.name} {trial}")
    slow, broken = choose_commits(chance)
    folder.mkdir()
    git(folder, "init")
    for number in range(COMMITS + 1):
        files = row.files(trial, chance, PERCENT if number >= slow else 0)
        if number == broken:
            files["build"] = "cc -c missing.c && " + files["build"]
        for name, text in files.items():
            (folder / name).write_text(text)
        git(folder, "add", "--all")
        git(folder, "commit", "--allow-empty", "--message", f"Commit {number}")
    return git(folder, "rev-parse", f"HEAD~{COMMITS - slow}")


def try_once(row: Row, trial: int, scratch: Path) -> tuple[str, int, float]:
    """The outcome, the number of steps, and the seconds."""
    folder = scratch / f"{row.name}-{trial}"
    slow = make_history(row, trial, folder)
    start = time.monotonic()
    done = subprocess.run([str(TOOL), "bisect", f"HEAD~{COMMITS}", "HEAD", *row.options, "--format", "json",
                           "--build", "sh build", "--", "./program"], cwd=folder, capture_output=True, text=True)
    seconds = time.monotonic() - start
    if done.returncode not in (0, 3):
        raise SystemExit(f"bisect failed:\n{done.stderr}")
    report = json.loads(done.stdout)
    outcome = "found" if report["first_bad"] == slow else "undecided" if report["first_bad"] is None else "wrong"
    if outcome != "found":
        print(f"      {row.name}, trial {trial}: {report['summary']}\n{done.stderr}", flush=True)
    return outcome, len(report["steps"]), seconds


def run(settings: Settings) -> None:
    print("  steps and seconds are medians; the trials that went wrong are listed above their row")
    columns = ["trials", *OUTCOMES, "steps", "seconds", "load"]
    print(f"  {'':<15}" + "".join(f"  {column}" for column in columns), flush=True)
    with busy_loops(BUSY_LOOPS if settings.busy_loops else 0):
        for row in [row for row in ROWS if row.name in settings.rows] or ROWS:
            outcomes, steps, seconds = zip(*(try_once(row, trial, settings.scratch)
                                             for trial in range(min(settings.trials, MOST_TRIALS))))
            counts = Counter(outcomes)
            met = 100 * counts["found"] >= LEAST_FOUND_PERCENT * len(outcomes) and not counts["wrong"]
            cells = [len(outcomes), *(counts[outcome] for outcome in OUTCOMES), round(statistics.median(steps)),
                     f"{statistics.median(seconds):.1f}", f"{os.getloadavg()[0]:.1f}"]
            print(f"  {row.name:<15}" + "".join(f"  {cell:>{len(column)}}" for column, cell in zip(columns, cells)) +
                  f"  {'meets' if met else 'MISSES'} {LEAST_FOUND_PERCENT}% found and none wrong", flush=True)
