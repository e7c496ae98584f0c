"""What the benchmark's sections share: running a command, and printing a figure beside its target."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence, Union

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build" / "bin"
TOOL = PROGRAMS / "ludus-prof"
MOST_MIB = 64

Command = Sequence[Union[str, Path]]


@dataclass(frozen=True)
class Settings:
    scratch: Path
    megabytes: int
    rounds: int
    trials: int
    busy_loops: bool
    rows: list[str]
    minutes: float


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


def cost_of(command: Command, status: int = 0) -> Cost:
    """Runs the command once. GNU time starts it, so that its peak does not include this interpreter's."""
    read_end, write_end = os.pipe()
    timed = ["time", "--quiet", "--format=%M", f"--output=/dev/fd/{write_end}", *command]
    start = time.perf_counter()
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, pass_fds=[write_end])
    seconds = time.perf_counter() - start
    os.close(write_end)
    with os.fdopen(read_end) as usage:
        if done.returncode != status:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode()}")
        return Cost(seconds, int(usage.read()) / 1024)


def in_turns(commands: dict[str, Command], rounds: int) -> dict[str, Cost]:
    """Median time and highest peak. Taking turns lets every command meet the same noise; the first round warms up."""
    costs = [{name: cost_of(command) for name, command in commands.items()} for _ in range(rounds + 1)][1:]
    return {name: Cost(statistics.median(each[name].seconds for each in costs),
                       max(each[name].peak_mib for each in costs)) for name in commands}


def show(what: str, figure: float, unit: str, most: Optional[float] = None, detail: str = "") -> None:
    verdict = "" if most is None else f"{'meets' if figure <= most else 'MISSES'} {most:.3g}"
    print(f"  {what:<44} {figure:>8.3g} {unit:<16} {verdict:<13} {detail}".rstrip(), flush=True)


def compare(what: str, cost: Cost, yardstick: Cost, unit: str, most: float) -> None:
    show(what, cost.seconds / yardstick.seconds, unit, most,
         f"{cost.seconds:.3f} s against {yardstick.seconds:.3f} s, {cost.peak_mib:.0f} MiB")
