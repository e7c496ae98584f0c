"""What starting the tool costs beside perf and cat, and what waits and the heap cost beside the bare program."""

import json
import os
import shutil
import statistics
import subprocess
import time

from measure import PROGRAMS, ROOT, TOOL, Command, Settings, cost_of, in_turns, show

SMALL_TRACE = ROOT / "fixtures" / "traces" / "every-phase.json"
STARTS_A_ROUND = 40
PAIRS_A_ROUND = 16
ALLOCATIONS = 30_000_000


def milliseconds_in_turns(commands: dict[str, Command], rounds: int) -> dict[str, float]:
    """For commands so short that starting GNU time, or a search of PATH, would be much of what is measured."""
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            program = shutil.which(command[0]) or command[0]
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, tuple(command), os.environ, file_actions=quiet), 0)
            times[name].append(1000 * (time.perf_counter() - start))
            if status != 0:
                raise SystemExit(f"{' '.join(map(str, command))} failed")
    return {name: statistics.median(each) for name, each in times.items()}


def start_up(settings: Settings) -> None:
    rounds = STARTS_A_ROUND * settings.rounds
    took = milliseconds_in_turns({"record": [TOOL, "record", "-o", settings.scratch / "true.sgpt", "--", "true"],
                                  "perf": ["perf", "stat", "true"]}, rounds)
    show("record -- true", took["record"] / took["perf"], "x perf stat", 0.5,
         f"{took['record']:.2f} ms against {took['perf']:.2f} ms")

    commands: dict[str, Command] = {name: [TOOL, name, SMALL_TRACE] for name in ("summarize", "stats", "convert")}
    commands |= {name: [TOOL, name, SMALL_TRACE, SMALL_TRACE] for name in ("merge", "diff")}
    took = milliseconds_in_turns({"cat": ["cat", SMALL_TRACE], **commands}, rounds)
    for name in commands:
        show(f"{name} of a small file", took[name] / took["cat"], "x cat", 4,
             f"{took[name]:.2f} ms against {took['cat']:.2f} ms")


def waits(settings: Settings) -> None:
    """A cost of 1% is far below this machine's drift, so it takes many short pairs, and the median of their ratios."""
    capture = settings.scratch / "waits.sgpt"

    def wall_ns(option: str, job: Command) -> int:
        cost_of([TOOL, "record", option, "-o", capture, "--", *job])
        summary = json.loads(subprocess.check_output([TOOL, "summarize", "--format", "json", capture]))
        return int(summary["runs"][0]["wall_ns"])

    source = settings.scratch / "small.cpp"
    source.write_text("#include <vector>\nstd::vector<int> Ones() { return {1, 1}; }\n")
    jobs: dict[str, tuple[Command, float]] = {
        "the sample game": ([PROGRAMS / "sample-game", "--frames", "100"], 1.01),
        "a compiler": (["/usr/bin/g++", "-O2", "-c", source, "-o", settings.scratch / "small.o"], 1.02)}
    for name, (job, most) in jobs.items():
        ratios = []
        for pair in range(PAIRS_A_ROUND * settings.rounds):
            took = {option: wall_ns(option, job) for option in ("--waits", "--no-waits")[::1 if pair % 2 else -1]}
            ratios.append(took["--waits"] / took["--no-waits"])
        low, middle, high = statistics.quantiles(ratios)
        show(f"{name} under --waits", 100 * (middle - 1), "% slower", 100 * (most - 1),
             f"quartiles {100 * (low - 1):+.1f}% and {100 * (high - 1):+.1f}%")


def heap(settings: Settings) -> None:
    aims = {"--heap": 1.5, "--heap=stacks": 2.0}
    for allocator in "malloc", "new":
        loop: Command = [PROGRAMS / "heap-target", f"{allocator}-loop", str(ALLOCATIONS)]
        commands = {"native": loop}
        commands |= {option: [TOOL, "record", option, "-o", settings.scratch / "heap.sgpt", "--", *loop]
                     for option in aims}
        if allocator == "malloc":
            commands["heaptrack"] = ["heaptrack", "-o", settings.scratch / "heaptrack", *loop]
        costs = in_turns(commands, settings.rounds)
        native = costs.pop("native").seconds
        for name, cost in costs.items():
            show(f"{name} on a {allocator} loop", cost.seconds / native, "x native",
                 aims.get(name) if allocator == "malloc" else None,
                 f"{1e9 * cost.seconds / ALLOCATIONS:.1f} ns a block against {1e9 * native / ALLOCATIONS:.1f} ns")


def run(settings: Settings) -> None:
    start_up(settings)
    waits(settings)
    heap(settings)
