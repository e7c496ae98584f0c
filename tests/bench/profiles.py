"""Summarizing other profilers' files, each of one made-up program with 20,000 call paths."""

import json
import random
import shutil
import subprocess
from pathlib import Path

from measure import MOST_MIB, TOOL, Settings, compare, in_turns, show
from traces import summarize

PATHS = 20_000


def call_tree(chance: random.Random) -> list[tuple[int, str]]:
    """Each node's parent and name. Node 0 is the root."""
    return [(0, "(root)")] + [(chance.randrange(node // 2, node), f"engine::Function{chance.randrange(3000)}")
                              for node in range(1, PATHS)]


def write_folded(path: Path, size: int, chance: random.Random) -> None:
    paths = ["main"]
    for parent, name in call_tree(chance)[1:]:
        paths.append(f"{paths[parent]};{name}")
    text = "".join(f"{each} {chance.randint(1, 9)}\n" for each in sorted(paths))
    with path.open("w") as file:
        file.writelines([text] * max(size // len(text), 1))


def write_cpuprofile(path: Path, size: int, chance: random.Random) -> None:
    nodes = [{"id": node, "parent": parent, "callFrame": {"functionName": name, "url": "app.js", "lineNumber": 1}}
             for node, (parent, name) in enumerate(call_tree(chance))]
    samples = ",".join(str(chance.randrange(1, PATHS)) for _ in range(100_000))
    deltas = ",".join(str(chance.randint(1000, 1200)) for _ in range(100_000))
    copies = max(size // (len(samples) + len(deltas)), 1)
    path.write_text(f'{{"nodes":{json.dumps(nodes)},"samples":[{",".join([samples] * copies)}],'
                    f'"timeDeltas":[{",".join([deltas] * copies)}]}}')


def write_ninja_log(path: Path, size: int, chance: random.Random) -> None:
    text = "".join(f"{100 * step}\t{100 * step + 750}\t0\tsrc/CMakeFiles/game.dir/{step}.cpp.o\t"
                   f"{chance.getrandbits(64):x}\n" for step in range(PATHS))
    with path.open("w") as file:
        file.writelines(["# ninja log v7\n", *[text] * max(size // len(text), 1)])


def run(settings: Settings) -> None:
    chance = random.Random(1)
    peaks = []
    for name, write in ("folded", write_folded), ("cpuprofile", write_cpuprofile), ("ninja-log", write_ninja_log):
        path = settings.scratch / name
        write(path, settings.megabytes * 1_000_000 // 20, chance)
        cost = in_turns({name: summarize(path)}, settings.rounds)[name]
        megabytes = path.stat().st_size / 1e6
        show(name, megabytes / cost.seconds, "MB/s", detail=f"{megabytes:.0f} MB, {cost.peak_mib:.0f} MiB")
        peaks.append(cost.peak_mib)
    show("highest peak memory of these", max(peaks), "MiB", MOST_MIB)
    if shutil.which("go") is None:
        print("  skipped: pprof beside go tool pprof, which tests/peers/install brings")
        return
    profile = settings.scratch / "profile.pb.gz"
    subprocess.run([TOOL, "convert", settings.scratch / "folded", "-o", profile], check=True)
    costs = in_turns({"ours": summarize(profile), "go": ["go", "tool", "pprof", "-top", profile]}, settings.rounds)
    compare("pprof", costs["ours"], costs["go"], "x go tool pprof", 1)
