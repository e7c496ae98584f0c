"""The large traces that the benchmark reads, and the floor for reading them."""

import subprocess
import sys
from pathlib import Path

from measure import PROGRAMS, ROOT, TOOL, Command

SHARED = ROOT.parent / "shared"

# Those of spellings.hpp, apart from the game's.
SHAPES = ["extra-fields", "nested-arguments", "spaced", "children-first", "async"]

REAL_TRACES = {
    "Chrome 116": "chrome-116-devtools.json.zst",
    "CMake": "cmake-configure.json.zst",
    "Bazel": "bazel-remote-build.json.gz",
    "Node": "node-20-trace-events.json.zst",
    "viztracer": "viztracer-threads.json.zst",
}


def saved(command: Command, trace: Path) -> Path:
    with trace.open("wb") as out:
        subprocess.run(command, stdout=out, check=True)
    return trace


def generated(shape: str, megabytes: int, scratch: Path) -> Path:
    return saved([PROGRAMS / "bench_trace", shape, str(megabytes)], scratch / f"{shape}-{megabytes}.json")


def stretched(producer: str, megabytes: int, scratch: Path) -> Path:
    """A real trace from ../shared, repeated to that size."""
    small = SHARED / "traces" / "chrome-real" / REAL_TRACES[producer]
    return saved([sys.executable, SHARED / "bench" / "stretch.py", small, str(megabytes)], scratch / "stretched.json")


def filtered(trace: Path, name: str, pipeline: str) -> Path:
    """The pipeline reads the trace, whose path is also its $0."""
    return saved(["bash", "-o", "pipefail", "-c", f'({pipeline}) <"$0"', trace], trace.with_name(name))


def as_capture(trace: Path) -> Path:
    capture = trace.with_suffix(".sgpt")
    subprocess.run([TOOL, "convert", trace, "-o", capture], check=True)
    return capture


def floor_of(trace: Path) -> Command:
    return [PROGRAMS / "bench_floor", trace]


def summarize(trace: Path, *options: str, jobs: int = 2) -> Command:
    return [TOOL, "summarize", f"-j{jobs}", trace, *options]
