import json
import random
import subprocess
from pathlib import Path

from support import FIXTURES, Case

MS = 1_000_000
NOON = 1_700_000_000_000  # Milliseconds.

Step = tuple[int, int, str]


def lines(steps: list[Step], began: int = NOON, version: int = 5) -> list[str]:
    """Version 5 stamps an output when its step ends, and later ones when it starts."""
    return [f"{start}\t{end}\t{(began + (end if version == 5 else start)) * MS}\t{output}\t{start + end:x}\n"
            for start, end, output in steps]


class NinjaLogTest(Case):
    def spans(self, path: Path) -> list[tuple[str, str, int, int]]:
        rows = map(json.loads, self.tool("convert", path, "--to", "ndjson").stdout.splitlines())
        return sorted((row["name"], row["thread"], row["begin_ns"] // MS, row["duration_ns"] // MS) for row in rows)

    def test_steps_get_lanes_and_only_the_latest_of_an_output_counts(self) -> None:
        self.assertEqual(self.spans(FIXTURES / "two-builds.ninja_log"), [
            ("game", "job 1", 2250, 300), ("main.o", "earlier job 1", 40, 900), ("shapes.h", "earlier job 1", 0, 40),
            ("util.o", "earlier job 2", 0, 500), ("world.o", "job 1", 940, 1310)])

    def test_compacting_a_log_changes_nothing(self) -> None:
        first = [(100 * (step // 2), 100 * (step // 2) + 90 + step % 2, f"old{step}.o") for step in range(20)]
        second = [(0, 70, "new.o"), (5, 400, "newer.o"), (400, 900, "game")]
        for version in 5, 6, 7:
            header = f"# ninja log v{version}\n"
            entries = lines(first, NOON, version) + lines(second, NOON + 5000, version)
            later = lines([(0, 10, "last.o")], NOON + 9000, version)
            expected = self.spans(self.write("".join([header, *entries, *later])))
            self.assertEqual(expected[:2], [("game", "earlier job 1", 1391, 500), ("last.o", "job 1", 1891, 10)])
            random.Random(version).shuffle(entries)
            self.assertEqual(self.spans(self.write("".join([header, *entries, *later]))), expected)

    def test_an_output_that_was_left_as_it_was_stays_in_its_build(self) -> None:
        entries = lines([(0, 5, "version.h")], NOON - 99999) + lines([(0, 50, "a.o")]) + ["6\t60\t0\tcheck\tab\n"]
        self.assertEqual(self.spans(self.write("".join(["# ninja log v5\n", *entries]))),
                         [("a.o", "job 2", 0, 50), ("check", "job 1", 6, 54), ("version.h", "job 1", 0, 5)])

    def test_damage_is_said(self) -> None:
        sound = "".join(["# ninja log v7\n", *lines([(0, 5, "a.o")])])
        self.assertEqual(self.defects(self.write(sound + "9\t7\t0\tb.o\tab\n")), ["bad-record"])
        self.assertEqual(self.defects(self.write(sound + "5\t7\t0\tb.")), ["truncated"])
        self.assertIn("version 8", self.refusal(sound.replace("v7", "v8")))

    def test_diff_blames_a_slower_step(self) -> None:
        def log(seed: int, slower: int) -> str:
            chance = random.Random(seed)
            steps = [(0, round(1000 * chance.uniform(0.98, 1.02)) + slower * (step == 3), f"{step}.o")
                     for step in range(12)]
            return "".join(["# ninja log v5\n", *lines(sorted(steps))])
        self.assertEqual(self.blame(log(1, 0), log(2, 0), status=0), [])
        self.assertEqual(self.blame(log(1, 0), log(2, 1000), status=1), ["3.o"])

    def test_a_log_that_ninja_wrote(self) -> None:
        self.write("rule make\n  command = sleep 0.05; touch $out\nbuild a b: make\nbuild c: make\nbuild d: make a c\n",
                   "build.ninja")
        subprocess.run(["ninja", "-j2"], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        entries = [line.split("\t") for line in (self.folder / ".ninja_log").read_text().splitlines()[1:]]
        self.assertEqual({row["name"]: row["self_ns"] for row in self.summary(".ninja_log")["spans"]},
                         {entry[3]: (int(entry[1]) - int(entry[0])) * MS for entry in entries if entry[3] != "b"})
