"""What the probe costs a program beside the least that any tracer could, and the rate that the recorder keeps up."""

import re
import subprocess
import time
from pathlib import Path

from measure import PROGRAMS, TOOL, Command, Settings, show

HELPER = PROGRAMS / "probe_cost"
SUSTAINED_SECONDS = 60


def numbers_from(command: Command) -> list[float]:
    return [float(word) for word in subprocess.check_output(command).split()]


def private_mib(pid: int) -> float:
    """Without the buffer, which is bounded by --buffer and shared with the target."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon:")) / 1024


def sustain(capture: Path) -> None:
    command: Command = [TOOL, "record", "-o", capture, "--", HELPER, str(SUSTAINED_SECONDS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as recorder:
        sizes = []
        for _ in range(SUSTAINED_SECONDS - 1):
            time.sleep(1)
            sizes.append(private_mib(recorder.pid))
        printed, closing_lines = recorder.communicate()
    made, seconds = map(float, printed.split())
    written = int(re.findall(r"([\d,]+) spans", closing_lines)[-1].replace(",", ""))
    show("spans missing after a minute", made - written, "spans", 0,
         f"of {made:,.0f}, at {made / seconds / 1e6:.2f} million a second; {capture.stat().st_size / made:.2f} B each")
    early, late = max(sizes[:15]), max(sizes[-15:])
    show("recorder's memory, last quarter", late / early, "x first quarter", 1.1, f"{early:.1f} to {late:.1f} MiB")


def tracy_macros(capture: Path) -> None:
    helper = PROGRAMS / "tracy_cost"
    floor, *costs = numbers_from([TOOL, "record", "-q", "-o", capture, "--", helper])
    targets = {"a Tracy zone": 1.4, "a Tracy zone in C": 1.4, "a zone and its ZoneName": 3,
               "a zone and two switches of fiber": 5, "a TracyAlloc and its TracyFree": 6}
    for (name, target), cost in zip(targets.items(), costs, strict=True):
        show(name, cost / floor, "x floor", target, f"{cost:.1f} ns; the floor is {floor:.1f} ns")


def run(settings: Settings) -> None:
    capture = settings.scratch / "capture.sgpt"
    floor, span, snapshot = numbers_from([TOOL, "record", "-q", "-o", capture, "--", HELPER])
    show("a span", span / floor, "x floor", 1.3, f"{span:.1f} ns; the floor is {floor:.1f} ns")
    show("a snapshot of 20 gauges", snapshot / floor, "x floor", 8, f"{snapshot:.1f} ns")
    floor, span, _ = numbers_from([HELPER])
    show("a span when nothing records", span / floor, "x floor", 1 / 20, f"{span:.2f} ns")
    tracy_macros(capture)
    sustain(capture)
