"""Summarizing large traces in many producers' spellings, beside the least that simdjson must do for the same answer."""

import json
import subprocess
from pathlib import Path
from typing import Any

import traces
from measure import MOST_MIB, PROGRAMS, TOOL, Cost, Settings, compare, in_turns, show
from traces import floor_of, summarize

COLUMNS = ["count", "total_ns", "self_ns"]


def spans_of(trace: Path) -> list[dict[str, Any]]:
    spans: list[dict[str, Any]] = json.loads(subprocess.check_output(summarize(trace, "--format", "json")))["spans"]
    return spans


def check_answers(shape: str, source: Path, *copies: Path) -> None:
    """A fast wrong answer would be worth nothing. The floor knows no async spans, and no parent before its children."""
    columns = COLUMNS[:2] if shape == "extra-fields" else COLUMNS
    rows = (line.rsplit(",", 3) for line in subprocess.check_output(floor_of(source), text=True).splitlines())
    expected = {name: [int(figure) for figure in figures[:len(columns)]] for name, *figures in rows}
    for trace in source, *copies:
        found = {span["name"]: [span[column] for column in columns] for span in spans_of(trace)
                 if not span["name"].startswith("await ")}
        if found != expected or not found:
            raise SystemExit(f"the summary of {trace.name} differs from the floor's")


def measure_game(settings: Settings) -> list[Cost]:
    trace = traces.generated("game", settings.megabytes, settings.scratch)
    capture = traces.as_capture(trace)
    shuffled = traces.filtered(trace, "shuffled.json", """sed '1d; $d; s/,$//' | shuf --random-source="$0" |
                                                          sed '1s/^/[/; 1!s/^/,/; $s/$/]/'""")
    check_answers("game", trace, capture, shuffled)
    costs = in_turns({"floor": floor_of(trace), "json": summarize(trace), "shuffled": summarize(shuffled),
                      "sgpt": summarize(capture), "one job": summarize(capture, jobs=1)}, settings.rounds)
    floor = costs.pop("floor")
    print(f"  the floor takes {floor.seconds:.3f} s and {floor.peak_mib:.0f} MiB for {settings.megabytes} MB")
    compare("game JSON", costs["json"], floor, "x floor", 1.2)
    compare("game JSON, shuffled", costs["shuffled"], costs["json"], "x sorted", 3)
    compare("game .sgpt", costs["sgpt"], floor, "x floor", 0.2)
    compare("game .sgpt, two jobs", costs["sgpt"], costs["one job"], "x one job", 1 / 1.7)
    for large in trace, shuffled:
        large.unlink()
    return list(costs.values())


def measure_spelling(title: str, trace: Path, settings: Settings) -> Cost:
    costs = in_turns({"floor": floor_of(trace), "ours": summarize(trace)}, settings.rounds)
    compare(title, costs["ours"], costs["floor"], "x floor", 1.5)
    trace.unlink()
    return costs["ours"]


def measure_spellings(settings: Settings) -> list[Cost]:
    megabytes = max(settings.megabytes // 5, 1)
    costs = []
    for shape in traces.SHAPES:
        trace = traces.generated(shape, megabytes, settings.scratch)
        check_answers(shape, trace)
        costs.append(measure_spelling(f"generated JSON, {shape}", trace, settings))
    if not traces.SHARED.is_dir():
        print(f"  skipped: the real traces of {', '.join(traces.REAL_TRACES)}, which are in ../shared")
        return costs
    for producer in traces.REAL_TRACES:
        trace = traces.stretched(producer, megabytes, settings.scratch)
        costs.append(measure_spelling(f"real JSON, {producer}", trace, settings))
    return costs


def measure_counts(settings: Settings) -> list[Cost]:
    jobs = 1000 * settings.megabytes
    captures = {name: settings.scratch / f"{name}.sgpt" for name in ("plain", "counted")}
    for name, capture in captures.items():
        options = ["--per-span", "cpu,heap"] if name == "counted" else []
        subprocess.run([TOOL, "record", "-q", *options, "-o", capture, "--", PROGRAMS / "probe_cost", "jobs",
                        str(jobs)], check=True)
        if [span["count"] for span in spans_of(capture)] != 4 * [jobs]:
            raise SystemExit(f"the {name} recording lost spans, so its time cannot be compared")
    costs = in_turns({name: summarize(capture) for name, capture in captures.items()}, settings.rounds)
    compare("a recording with --per-span cpu,heap", costs["counted"], costs["plain"], "x without", 2)
    return list(costs.values())


def run(settings: Settings) -> None:
    costs = measure_game(settings) + measure_spellings(settings) + measure_counts(settings)
    show("highest peak memory of these", max(cost.peak_mib for cost in costs), "MiB", MOST_MIB)
