"""The large game trace and the floor for reading it. Both programs are built from ../shared/bench."""

import subprocess
from pathlib import Path

from measure import ROOT, Command

OUTSIDE = ROOT.parent / "shared" / "bench"


def is_available() -> bool:
    if not OUTSIDE.is_dir():
        print("  skipped: the trace generator and the floor are in ../shared/bench, which is not there")
    return OUTSIDE.is_dir()


def compiled(name: str, scratch: Path) -> Path:
    program = scratch / name
    if not program.exists():
        subprocess.run(["g++", "-O2", "-march=native", "-std=c++20", "-pthread", OUTSIDE / f"{name}.cpp", "-lsimdjson",
                        "-o", program], check=True)
    return program


def write_trace(megabytes: int, scratch: Path) -> Path:
    trace = scratch / f"game-{megabytes}.json"
    with trace.open("wb") as out:
        subprocess.run([compiled("game-trace", scratch), str(megabytes)], stdout=out, stderr=subprocess.DEVNULL,
                       check=True)
    return trace


def floor_of(trace: Path) -> Command:
    return [compiled("floor", trace.parent), "chunk", "2", trace]
