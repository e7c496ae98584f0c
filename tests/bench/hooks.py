"""What --hook-frames adds to a present, and to the start of each process."""

import statistics
import subprocess

from measure import PROGRAMS, TOOL, Command, Settings, in_turns, show

PRESENTS = 200_000
PROCESSES = 500


def run(settings: Settings) -> None:
    record: Command = [TOOL, "record", "-q", "-o", settings.scratch / "capture.sgpt"]
    # The stand-in's present does nothing but call GL's, as SDL's does. So two hooks are passed, and one records.
    timer: Command = [PROGRAMS / "stand-in-user", "time", str(PRESENTS)]
    added = [float(subprocess.check_output([*record, "--hook-frames", "--", *timer])) -
             float(subprocess.check_output([*record, "--", *timer])) for _ in range(settings.rounds)]
    show("a present", statistics.median(added), "ns more", 1000, f"{min(added):.0f} to {max(added):.0f} ns")

    script: Command = ["--", "sh", "-c", f"for each in $(seq {PROCESSES}); do /bin/true; done"]
    costs = in_turns({"plain": [*record, *script], "hooked": [*record, "--hook-frames", *script]}, settings.rounds)
    plain, hooked = (costs[name].seconds / PROCESSES * 1e6 for name in ("plain", "hooked"))
    show("a process that presents nothing", hooked - plain, "us more", 500, f"{hooked:.0f} us against {plain:.0f} us")
