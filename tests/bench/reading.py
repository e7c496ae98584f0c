"""Summarizing and converting large traces, beside the least that simdjson must do for the same answer, and DuckDB."""

import json
import shutil
import subprocess
from pathlib import Path

import game
from measure import ROOT, TOOL, Command, Cost, Settings, cost_of, in_turns, show

MOST_MIB = 64


def summarize(trace: Path, *options: str) -> Command:
    return [TOOL, "summarize", "-j2", trace, *options]


def check_rows(trace: Path, peer: Command) -> None:
    """A fast wrong answer would be worth nothing."""
    rows = subprocess.run(peer, capture_output=True, text=True, check=True).stdout.splitlines()
    summary = json.loads(subprocess.check_output(summarize(trace, "--format", "json")))
    if sorted(rows) != sorted("{name},{count},{total_ns},{self_ns}".format(**span) for span in summary["spans"]):
        raise SystemExit(f"the summary of {trace.name} differs from that of {peer[0]}")


def filtered(trace: Path, name: str, pipeline: str) -> Path:
    result = trace.with_name(name)
    subprocess.run(["bash", "-o", "pipefail", "-c", f'({pipeline}) <"$0" >"$1"', trace, result], check=True)
    return result


def compare(name: str, cost: Cost, yardstick: Cost, unit: str, most: float) -> None:
    show(name, cost.seconds / yardstick.seconds, unit, most, f"{cost.seconds:.3f} s, {cost.peak_mib:.0f} MiB")


def measure_duckdb(trace: Path, ours: Cost) -> None:
    duckdb = shutil.which("duckdb") or shutil.which("duckdb", path=ROOT / "build" / "peers" / "bin")
    if duckdb is None:
        print("  skipped: DuckDB, which tests/peers/install brings")
        return
    array = filtered(trace, "array.json", "sed '1s/.*/[/; $s/.*/]/'")
    theirs = cost_of(["env", f"TRACE={array}", duckdb, "-csv", "-noheader", "-f", game.OUTSIDE / "summary.duckdb.sql"])
    show("summarize JSON, beside DuckDB", ours.seconds / theirs.seconds, "x DuckDB", 1 / 15,
         f"DuckDB, run once: {theirs.seconds:.1f} s, {theirs.peak_mib:.0f} MiB")


def measure_game(settings: Settings) -> None:
    trace = game.write_trace(settings.megabytes, settings.scratch)
    capture = trace.with_suffix(".sgpt")
    subprocess.run([TOOL, "convert", trace, "-o", capture], check=True)
    packed = filtered(trace, "game.json.zst", "zstd -3")
    shuffled = filtered(trace, "shuffled.json",
                        f"""sed '1d; $d; s/,$//' | shuf --random-source="${{0%/*}}/{packed.name}" |
                            sed '1s/^/[/; 1!s/^/,/; $s/$/]/'""")
    floor = game.floor_of(trace)
    for each in trace, capture, shuffled:
        check_rows(each, floor)

    costs = in_turns({
        "floor": floor,
        "summarize JSON": summarize(trace),
        "summarize shuffled JSON": summarize(shuffled),
        "summarize .sgpt": summarize(capture),
        "summarize one second of .sgpt": summarize(capture, "--start", "1s", "--end", "2s"),
        "convert JSON to .sgpt": [TOOL, "convert", "-j2", trace],
        "convert .sgpt to JSON": [TOOL, "convert", "-j2", capture, "--to", "chrome-json"],
    }, settings.rounds)
    print(f"  the floor takes {costs['floor'].seconds:.3f} s, {costs['floor'].peak_mib:.0f} MiB")
    for name, yardstick, unit, most in [
        ("summarize JSON", "floor", "x floor", 1.2),
        ("summarize shuffled JSON", "summarize JSON", "x sorted", 3),
        ("summarize .sgpt", "floor", "x floor", 0.2),
        ("summarize one second of .sgpt", "summarize .sgpt", "x all of it", 0.05),
        ("convert JSON to .sgpt", "floor", "x floor", 2),
        ("convert .sgpt to JSON", "floor", "x floor", 2),
    ]:
        compare(name, costs[name], costs[yardstick], unit, most)
    show("highest peak memory of these", max(cost.peak_mib for cost in costs.values()), "MiB", MOST_MIB)
    show("size of .sgpt", capture.stat().st_size / packed.stat().st_size, "x JSON, zstd -3", 0.25,
         f"{capture.stat().st_size:,} bytes")
    measure_duckdb(trace, costs["summarize JSON"])


def measure_clang(settings: Settings) -> None:
    """Children before parents, long names and heavy arguments: clang compiling our heaviest file."""
    trace = settings.scratch / "compile.json"
    subprocess.run(["clang++", "-std=c++20", "-O2", f"-I{ROOT}", '-DLUDUS_PROF_VERSION=""', "-ftime-trace",
                    "-ftime-trace-granularity=0", "-c", ROOT / "cmd" / "command_line.cpp", "-o",
                    trace.with_suffix(".o")], check=True)
    costs = in_turns({"floor": game.floor_of(trace), "ours": summarize(trace)}, 3 * settings.rounds)
    compare(f"summarize clang's trace of {trace.stat().st_size / 1e6:.0f} MB", costs["ours"], costs["floor"],
            "x floor", 1.5)


def run(settings: Settings) -> None:
    if game.is_available():
        measure_game(settings)
        measure_clang(settings)
