"""Judges what the emulated machine recorded: check.py RESULTS TRACES TOOL, where TOOL is this machine's ludus-prof."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

RESULTS, TRACES, TOOL = map(Path, sys.argv[1:])
OWN_INSTRUCTIONS = {"Outer": 2_000_000, "Small": 1_000_000, "Hot": 20_000_000}

failures: list[str] = []


def check(what: str, holds: bool, found: object) -> None:
    print(f"{'ok    ' if holds else 'FAILED'} {what}: {found}")
    if not holds:
        failures.append(what)


def check_near(what: str, found: int, wanted: int, share: float) -> None:
    check(f"{what}, within {share:.1%} of {wanted:,}", abs(found / wanted - 1) <= share, f"{found:,}")


def report(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_text())


def by_name(name: str, key: str) -> dict[str, Any]:
    return {row["name"]: row for row in report(name)[key]}


def check_counters() -> None:
    reason = by_name("forbidden", "unavailable")["instructions"]["reason"]
    check("Debian's default refuses a user, with the reason", "perf_event_paranoid 3" in reason, reason)
    for name, event in ("loop", "instructions"), ("loop-root", "instructions:u"):
        counter = by_name(name, "counters")[event]
        check_near(f"{event} of a loop", counter["last"], 20_000_000, 0.001)
        check("and not marked as scaled", not counter["scaled"], counter["scaled"])
    shared = [row for row in report("shared")["counters"] if row["name"].startswith("r")]
    check("12 events on fewer counters are all marked as scaled", [row["scaled"] for row in shared] == [True] * 12,
          sum(row["scaled"] for row in shared))
    furthest = max((int(row["last"]) for row in shared), key=lambda count: abs(count - 400_000_000))
    check_near("the furthest of them", furthest, 400_000_000, 0.02)


def check_spans() -> None:
    for direct, how in enumerate(["read", "register"]):
        spans = by_name(f"spans-{direct}", "spans")
        for name, wanted in OWN_INSTRUCTIONS.items():
            check_near(f"{name}'s own instructions by {how}", spans[name]["counts"]["instructions"]["self"], wanted,
                       0.01)
    read, register = (by_name(f"kernel-{direct}", "spans")["Small"]["counts"]["instructions:k"]["total"]
                      for direct in range(2))
    check("reading the register keeps out of the kernel", register < read / 2, f"{register:,} against {read:,}")
    counts = by_name("spans-1", "spans")["Small"]["counts"]
    heap = counts["allocations"]["self"], counts["allocated_bytes"]["self"]
    check("a span's allocations and their bytes", heap == (10, 480), heap)
    reason = by_name("spans-1", "unavailable")["cache-misses of spans"]["reason"]
    check("an event that this PMU lacks is absent, with the reason", "cache-misses" not in counts, reason)


def check_gate() -> None:
    for name, metric in ("loop", "instructions"), ("spans", "Hot:instructions"):
        for suffix, what, wanted in ("same", "passes the same", "unchanged"), ("diff", "catches 2% more", "regressed"):
            status = int((RESULTS / f"{name}-{suffix}.status").read_text())
            judged = by_name(f"{name}-{suffix}", "metrics")[metric]
            check(f"diff {what} {metric} from one run a side",
                  judged["verdict"] == wanted and status == (wanted == "regressed"),
                  f"{judged['change']:+.3%}, exit status {status}")
    blame = report("spans-diff")["blame"]
    check("and blames that span alone", blame == ["Hot"], blame)


def check_stacks() -> None:
    settings = report("stacks")["runs"][0]["settings"]
    check("stacks are sampled on cycles", any("cycles" in value for key, value in settings.items() if "stack" in key),
          settings)
    functions = report("stacks")["functions"]
    samples = sum(row["self_samples"] for row in functions)
    # The emulated processor runs an instruction in each nanosecond.
    check_near("samples at 1,000 a second in 403 million instructions", samples, 403, 0.05)
    for name in "Hot", "main":
        inside = max((row["total_samples"] for row in functions if name in row["name"]), default=0)
        check(f"nearly all samples are inside {name}", inside > 0.95 * samples,
              f"{inside} of {samples}")


def check_traces() -> None:
    for trace in sorted(TRACES.iterdir()):
        here = subprocess.run([TOOL, "summarize", "--format", "json", trace], capture_output=True, check=True).stdout
        check(f"{trace.name} summarizes as it does here", (RESULTS / "traces" / trace.name).read_bytes() == here,
              f"{trace.stat().st_size:,} bytes")


for section in check_counters, check_spans, check_gate, check_stacks, check_traces:
    section()
sys.exit(f"{len(failures)} checks failed" if failures else 0)
