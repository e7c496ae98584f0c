"""Summarizing and converting a large game trace, beside the least that simdjson must do for the same answer."""

import json
import subprocess
from pathlib import Path

from measure import ROOT, TOOL, Command, Settings, in_turns, show

OUTSIDE = ROOT.parent / "shared" / "bench"


def compiled(name: str, scratch: Path) -> Path:
    program = scratch / name
    subprocess.run(["g++", "-O2", "-march=native", "-std=c++20", "-pthread", OUTSIDE / f"{name}.cpp", "-lsimdjson",
                    "-o", program], check=True)
    return program


def check_against_floor(floor: Command, trace: Path) -> None:
    """A fast wrong answer would be worth nothing."""
    rows = subprocess.run(floor, capture_output=True, text=True, check=True).stdout.splitlines()
    summary = json.loads(subprocess.check_output([TOOL, "summarize", "--format", "json", trace]))
    if sorted(rows) != sorted("{name},{count},{total_ns},{self_ns}".format(**span) for span in summary["spans"]):
        raise SystemExit(f"the summary of {trace.name} differs from the floor's")


def run(settings: Settings) -> None:
    if not OUTSIDE.is_dir():
        print("  skipped: the trace generator and the floor are in ../shared/bench, which is not there")
        return
    scratch = settings.scratch
    trace, capture, packed = scratch / "game.json", scratch / "game.sgpt", scratch / "game.json.zst"
    with trace.open("wb") as out:
        subprocess.run([compiled("game-trace", scratch), str(settings.megabytes)], stdout=out,
                       stderr=subprocess.DEVNULL, check=True)
    floor: Command = [compiled("floor", scratch), "chunk", "2", trace]
    subprocess.run([TOOL, "convert", trace, "-o", capture], check=True)
    subprocess.run(["zstd", "-q", "-3", trace, "-o", packed], check=True)
    check_against_floor(floor, trace)
    check_against_floor(floor, capture)

    costs = in_turns({
        "floor": floor,
        "summarize JSON": [TOOL, "summarize", "-j2", trace],
        "summarize .sgpt": [TOOL, "summarize", "-j2", capture],
        "summarize one second of .sgpt": [TOOL, "summarize", "-j2", capture, "--start", "1s", "--end", "2s"],
        "convert JSON to .sgpt": [TOOL, "convert", "-j2", trace],
        "convert .sgpt to JSON": [TOOL, "convert", "-j2", capture, "--to", "chrome-json"],
    }, settings.rounds)
    for name, cost in costs.items():
        show(name, cost.seconds / costs["floor"].seconds, "x floor", 2 if name == "summarize JSON" else None,
             f"{cost.seconds:.3f} s, {cost.peak_mib:.0f} MiB")
    show("peak memory of summarize JSON", costs["summarize JSON"].peak_mib, "MiB", 128)
    show("size of .sgpt", capture.stat().st_size / packed.stat().st_size, "x JSON, zstd -3", 1 / 3,
         f"{capture.stat().st_size:,} bytes")
