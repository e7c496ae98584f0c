"""What starting the tool costs beside perf and cat, and what --heap costs beside the bare program and heaptrack."""

import os
import shutil
import statistics
import time

from measure import PROGRAMS, ROOT, TOOL, Command, Settings, in_turns, show

SMALL_TRACE = ROOT / "fixtures" / "traces" / "every-phase.json"
STARTS_A_ROUND = 40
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


def heap(settings: Settings) -> None:
    recorded: Command = [TOOL, "record", "--heap", "-o", settings.scratch / "heap.sgpt", "--"]
    for allocator, most in ("malloc", 1.5), ("new", None):
        loop: Command = [PROGRAMS / "heap-target", f"{allocator}-loop", str(ALLOCATIONS)]
        commands = {"native": loop, "heap": [*recorded, *loop]}
        if allocator == "malloc":
            commands["heaptrack"] = ["heaptrack", "-o", settings.scratch / "heaptrack", *loop]
        costs = in_turns(commands, settings.rounds)
        native = costs.pop("native").seconds
        for name, cost in costs.items():
            show(f"{'--heap' if name == 'heap' else name} on a {allocator} loop", cost.seconds / native, "x native",
                 most if name == "heap" else None,
                 f"{1e9 * cost.seconds / ALLOCATIONS:.1f} ns a block against {1e9 * native / ALLOCATIONS:.1f} ns")


def run(settings: Settings) -> None:
    start_up(settings)
    heap(settings)
