"""Merging a build's worth of traces: ten times the inputs should take ten times as long, in under twice the memory."""

import json
import subprocess
from pathlib import Path

from measure import TOOL, Command, Settings, in_turns, show

INPUTS = 1000
SPANS = 1000
TOTALS = 100


def write_trace(path: Path, index: int) -> None:
    """Shaped like the output of clang -ftime-trace, which gives each total a thread of its own."""
    pid = 5000 + index
    events = [{"pid": pid, "tid": pid, "ph": "X", "ts": 10 * step, "dur": 8, "name": f"Phase{step % 30}",
               "args": {"detail": f"include/header{step}.h"}} for step in range(SPANS)]
    events += [{"pid": pid, "tid": pid + 1 + total, "ph": "X", "ts": 0, "dur": 8, "name": f"Total Phase{total}"}
               for total in range(TOTALS)]
    path.write_text(json.dumps({"traceEvents": events, "beginningOfTime": 1_790_000_000_000_000 + 1000 * index}))


def check_sum(paths: list[Path]) -> None:
    merged = subprocess.check_output([TOOL, "merge", *paths])
    summary = json.loads(subprocess.check_output([TOOL, "summarize", "--format", "json", "-"], input=merged))
    if sum(span["count"] for span in summary["spans"]) != len(paths) * (SPANS + TOTALS):
        raise SystemExit("the merge does not hold every span of its inputs")


def run(settings: Settings) -> None:
    paths = [settings.scratch / f"unit{index}.json" for index in range(INPUTS)]
    for index, path in enumerate(paths):
        write_trace(path, index)
    check_sum(paths)
    for to in ("sgpt", "chrome-json"):
        merge: Command = [TOOL, "merge", "-j2", "--to", to]
        costs = in_turns({"few": [*merge, *paths[:INPUTS // 10]], "many": [*merge, *paths]}, settings.rounds)
        few, many = costs["few"], costs["many"]
        show(f"time for 1,000 inputs, to {to}", many.seconds / few.seconds, "x 100 inputs", 12,
             f"{many.seconds:.3f} s against {few.seconds:.3f} s")
        show(f"memory for 1,000 inputs, to {to}", many.peak_mib / few.peak_mib, "x 100 inputs", 2,
             f"{many.peak_mib:.0f} MiB against {few.peak_mib:.0f} MiB")
