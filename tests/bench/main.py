"""Runs the benchmark. Only ratios from one run mean anything: identical runs on a shared machine vary by a third."""

import argparse
import importlib
import tempfile
from pathlib import Path

from measure import Settings

# Each is a module here with a function run(settings).
SECTIONS = ["reading", "converting", "other_tools", "scale", "merge", "recording", "stacks", "heap", "soak", "probe",
            "hooks", "gate", "trend", "bisect_trials", "perf_data", "profiles", "limits"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--megabytes", type=int, default=1000,
                        help="size of the game trace; the other traces have a fifth of it (default: 1000)")
    parser.add_argument("--rounds", type=int, default=5, help="times that each command is timed (default: 5)")
    parser.add_argument("--trials", type=int, default=40,
                        help="comparisons in each row of the gate; trend makes twice as many (default: 40)")
    parser.add_argument("--row", action="append", default=[], help="only this row of the gate, such as duet+5")
    parser.add_argument("--minutes", type=float, default=float("inf"),
                        help="a time limit for the soak, and for all the gate's rows, which then have fewer trials")
    parser.add_argument("--no-busy-loops", action="store_true", help="add no load: the machine has its own")
    options = parser.parse_args()
    for section in options.sections:
        if section not in SECTIONS:
            parser.error(f"there is no section {section}")
    for section in options.sections or SECTIONS:
        print(section, flush=True)
        with tempfile.TemporaryDirectory(prefix="ludus-bench-") as scratch:
            settings = Settings(Path(scratch), options.megabytes, options.rounds, options.trials,
                                not options.no_busy_loops, options.row, options.minutes)
            importlib.import_module(section).run(settings)


if __name__ == "__main__":
    main()
