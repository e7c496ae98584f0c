import itertools
import json
import subprocess
from collections import Counter
from typing import Any

from support import FIXTURES, Case

STACKS = ["(garbage collector) 1", "(idle) 1", "main;(anonymous) app.js:8 1", "main;draw 3"]


def fixture() -> Any:
    return json.loads((FIXTURES / "late-sample.cpuprofile").read_text())


def flat_profile(*calls: tuple[str, str, int, int, int]) -> str:
    """Each is a name, a URL, a line, a column and a number of samples."""
    keys = "functionName", "url", "lineNumber", "columnNumber"
    return json.dumps({"nodes": [{"id": number, "callFrame": dict(zip(keys, call)), "hitCount": call[4]}
                                 for number, call in enumerate(calls)]})


class CpuprofileTest(Case):
    def test_a_sample_lasts_until_the_next_in_time(self) -> None:
        self.assertEqual(self.stacks(FIXTURES / "late-sample.cpuprofile", "--weight", "wall"),
                         ["(garbage collector) 1000000", "(idle) 500000", "main;(anonymous) app.js:8 200000",
                          "main;draw 2800000"])

    def test_members_come_in_any_order(self) -> None:
        profile = fixture()
        for order in itertools.permutations(["nodes", "samples", "timeDeltas"]):
            text = json.dumps({key: profile[key] for key in [*order, "endTime", "startTime"]}, indent=1)
            self.assertEqual(self.stacks(self.write(text), "--start", "0", "--end", "1s"), STACKS)
        for first in "samples", "timeDeltas":  # Either may fill all that is looked at to recognise a file.
            long = {first: None, **profile, "samples": [3] * 20000, "timeDeltas": [100] * 20000}
            self.assertEqual(self.stacks(self.write(json.dumps(long, separators=(",", ":")))), ["main;draw 20000"])

    def test_other_layouts_give_the_same_stacks(self) -> None:
        by_parent, nested = fixture(), fixture()
        for node in by_parent["nodes"]:
            for child in node.pop("children", []):
                by_parent["nodes"][child - 1]["parent"] = node["id"]
        by_parent["nodes"].reverse()
        for node in nested["nodes"]:
            node.update(node.pop("callFrame"), children=[nested["nodes"][id - 1] for id in node.get("children", [])])
            node["lineNumber"] += 1
        older = {"head": nested["nodes"][0], "samples": nested["samples"], "timestamps": [1, 2, 3, 4, 5, 6]}
        for profile in by_parent, older, {"nodes": fixture()["nodes"]}, {"profile": fixture()}:
            path = self.write(json.dumps(profile))
            self.assertEqual((self.stacks(path), self.defects(path)), (STACKS, []))

    def test_anonymous_functions_are_kept_apart_by_place(self) -> None:
        text = flat_profile(("", "/a/min.js", 0, 5, 1), ("", "/a/min.js", 0, 70, 2), ("", "/a/x/index.js", 2, 0, 3),
                            ("", "/a/y/index.js", 2, 0, 4), ("", "/a/min.js", 0, 5, 10))
        self.assertEqual(self.stacks(self.write(text)),
                         ["(anonymous) min.js:1:6 11", "(anonymous) min.js:1:71 2", "(anonymous) x/index.js:3:1 3",
                          "(anonymous) y/index.js:3:1 4"])

    def test_damage_is_said(self) -> None:
        text = json.dumps(fixture())
        for end in text.index('"samples"'), text.index('"timeDeltas"') - 6, len(text) - 9:
            path = self.write(text[:end])
            self.assertEqual((self.stacks(path), self.defects(path)), (STACKS, ["truncated"]))
        profile = fixture()
        profile["samples"][0] = 99
        profile["nodes"][2]["children"] = [2]  # A cycle.
        self.assertEqual(self.defects(self.write(json.dumps(profile))), ["bad-event"])

    def test_diff_blames_a_slower_function_and_never_idleness(self) -> None:
        def text(draw: int, idle: int) -> str:
            return flat_profile(("draw", "a.js", 1, 1, draw), ("step", "a.js", 9, 1, 900), ("(idle)", "", -1, -1, idle))
        self.assertEqual(self.blame(text(500, 500), text(1000, 500), status=1), ["draw"])
        self.assertEqual(self.blame(text(500, 500), text(510, 1500), status=0), [])

    def test_a_profile_that_node_wrote(self) -> None:
        script = "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) } [1, 2].map(() => fib(32))"
        subprocess.run(["node", "--cpu-prof", "--cpu-prof-name=out", "-e", script], cwd=self.folder, check=True)
        profile = json.loads((self.folder / "out").read_text())
        names = {node["id"]: node["callFrame"]["functionName"] for node in profile["nodes"]}
        counts = Counter(names[sample] for sample in profile["samples"])
        self.assertEqual(self.summary("out")["stacks"]["samples"], len(profile["samples"]))
        self.assertEqual(self.figures("out")["fib"][0], counts["fib"])
