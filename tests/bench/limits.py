"""Input past each limit should be refused in under a second, within 256 MiB."""

from measure import TOOL, Settings, cost_of, show
from past_limits import CASES

REFUSED = 2


def run(settings: Settings) -> None:
    for case in CASES:
        command = [str(TOOL), *case.prepare(settings.scratch / "input"), "-j2"]
        costs = sorted((cost_of(command, REFUSED) for _ in range(settings.rounds)), key=lambda cost: cost.seconds)
        show(f"time to refuse {case.name}", costs[len(costs) // 2].seconds, "s", 1)
        show(f"memory to refuse {case.name}", max(cost.peak_mib for cost in costs), "MiB", 256)
