"""Summarizing beside DuckDB, and summarizing what clang really writes."""

import shutil
import subprocess

import traces
from measure import ROOT, Settings, compare, cost_of, in_turns, show


def measure_duckdb(settings: Settings) -> None:
    duckdb = shutil.which("duckdb") or shutil.which("duckdb", path=ROOT / "build" / "peers" / "bin")
    query = traces.SHARED / "bench" / "summary.duckdb.sql"
    if duckdb is None or not query.exists():
        print("  skipped: DuckDB, which needs tests/peers/install, and its query in ../shared")
        return
    trace = traces.generated("game", settings.megabytes, settings.scratch)
    array = traces.filtered(trace, "array.json", "sed '1s/.*/[/; $s/.*/]/'")
    ours = in_turns({"ours": traces.summarize(array)}, settings.rounds)["ours"]
    theirs = cost_of(["env", f"TRACE={array}", duckdb, "-csv", "-noheader", "-f", query])
    show("summarize JSON, beside DuckDB", ours.seconds / theirs.seconds, "x DuckDB", 1 / 15,
         f"DuckDB, run once: {theirs.seconds:.1f} s, {theirs.peak_mib:.0f} MiB")


def measure_clang(settings: Settings) -> None:
    """Children before parents, long names and heavy arguments: clang compiling our heaviest file."""
    trace = settings.scratch / "compile.json"
    subprocess.run(["clang++", "-std=c++20", "-O2", f"-I{ROOT}", '-DLUDUS_PROF_VERSION=""', "-ftime-trace",
                    "-ftime-trace-granularity=0", "-c", ROOT / "cmd" / "command_line.cpp", "-o",
                    trace.with_suffix(".o")], check=True)
    costs = in_turns({"floor": traces.floor_of(trace), "ours": traces.summarize(trace)}, 3 * settings.rounds)
    compare(f"summarize clang's trace of {trace.stat().st_size / 1e6:.0f} MB", costs["ours"], costs["floor"],
            "x floor", 1.5)


def run(settings: Settings) -> None:
    measure_duckdb(settings)
    measure_clang(settings)
