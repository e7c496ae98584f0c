import gzip
import json
import random
from collections import Counter

from support import Case


class FoldedTest(Case):
    def test_dialects(self) -> None:
        for text, expected in [
            ("# note\n\na;b 1\r\n// more\n  a;b\t2 \na 4", ["a 4", "a;b 3"]),
            ("BZhash;step 5\n", ["BZhash;step 5"]),
            ("<module> (app.py:9);run (app.py:3) 5\n", ["<module> (app.py:9);run (app.py:3) 5"]),
            ("java;Map.get_[j];read_[k] 1\njava;Map.get_[i];read_[k] 2\n", ["java;Map.get;read 3"]),
            ("[unknown];a 1\n{main};b 2\n#private;c 3\n", ["#private;c 3", "[unknown];a 1", "{main};b 2"]),
            ("a;b 1e+06\na;c 007\na;d 0\na;e 2.0\n", ["a;b 1000000", "a;c 7", "a;e 2"]),
            ("a;Level 2 40\na;b 1\n", ["a;Level_2 40", "a;b 1"]),
            ("a;b 9223372036854775807\n", ["a;b 9223372036854775807"]),
            ("a;b; 1\na;b;  2\n", ["a;b 1", "a;b;[Unknown] 2"]),
            ("draw 3\nstep 4\n", ["draw 3", "step 4"]),
            ("a;b 1\n 6\n", ["[Unknown] 6", "a;b 1"]),
            (";".join(["a" * 99] * 300) + " 1\n", [";".join(["a" * 99] * 300) + " 1"]),
        ]:
            path = self.write(text)
            self.assertEqual(self.stacks(path), expected)
            self.assertEqual(self.defects(path), [])

    def test_fractions_are_not_rounded_away(self) -> None:
        path = self.write("a;b 0.4\na;b .4\na;c 2\n")
        self.assertEqual(self.stacks(path), ["a;b 800", "a;c 2000"])
        self.assertEqual(self.summary(path)["weight"]["unit"], "thousandths")
        self.assertIn("'cpu/thousandths' beside those of 'cpu/count'",
                      self.tool("merge", self.write("a;b 1\n", "whole"), path, "-o", "both.folded").stderr)
        self.assertIn("rounds to 0 are left out (1)", self.tool("summarize", self.write("a;b 0.0001\na;c 1\n")).stderr)

    def test_two_columns_are_before_and_after(self) -> None:
        path = self.write("a;b 10 30\na;Level 2 5 0\n")
        self.assertEqual(self.stacks(path), ["a;b 30"])
        self.assertEqual(self.stacks(path, "--weight", "before"), ["a;Level_2 5", "a;b 10"])

    def test_lines_in_any_order_are_summed(self) -> None:
        chance = random.Random(1)
        lines = [(";".join(chance.choices(["a", "ab", "abc"], k=chance.randint(1, 5))), chance.randint(1, 9))
                 for _ in range(3000)]
        sums: Counter[str] = Counter()
        for path, count in lines:
            sums[path] += count
        for order in lines, sorted(lines):
            text = "".join(f"{path} {count}\n" for path, count in order)
            self.assertEqual(self.stacks(self.write(text)), sorted(f"{path} {count}" for path, count in sums.items()))

    def test_damage_is_said(self) -> None:
        sound = "a;b 1\n" * 9
        self.assertEqual(self.defects(self.write(sound + "a;b -3\n")), ["bad-record"])
        self.assertEqual(self.defects(self.write(sound + "a;")), ["truncated"])
        torn = self.write(gzip.compress((sound + "a;c 12345\n").encode(), compresslevel=0)[:-11])
        self.assertEqual((self.stacks(torn), self.defects(torn)), (["a;b 9"], ["truncated"]))
        self.assertIn("more than 2^63", self.refusal("a;b 9223372036854775807\na;b 1\n"))

    def test_lines_that_end_in_carriage_returns_are_not_taken_for_one(self) -> None:
        self.assertIn("its lines end in carriage returns", self.refusal("main;a 1\rmain;b 2\r"))

    def test_other_text_is_not_taken_for_stacks(self) -> None:
        for text in ["hello", "error code 5\n", "1 2 3\n4 5 6\n", "x = 1\ny = 2\n", "width: 3\n", "a;b;1\nc;d;2\n",
                     "Dear all;\nthe build of May 4\nis broken.\n", "# only a comment\n"]:
            self.assertIn("is not a trace", self.refusal(text), text)
        self.assertIn("has no line that is a folded stack", self.refusal("hello", "--from", "folded"))
        self.assertEqual(self.stacks(self.write("Load level 5\n", "spans.folded")), ["Load level 5"])

    def test_diff_blames_a_slower_function_and_not_chance(self) -> None:
        for period in 1, 10101010:  # stackcollapse-perf gives each sample the weight of its period.
            def text(draw: int, step: int) -> str:
                return f"main;draw {draw * period}\nmain;step {step * period}\n"
            self.assertEqual(self.blame(text(11, 30), text(20, 27), status=0), [])
            self.assertEqual(self.blame(text(1101, 3001), text(2000, 2971), status=1), ["draw"])

    def test_counts_of_cycles_are_not_taken_for_as_many_samples(self) -> None:
        def text(draw: int) -> str:
            return "".join(f"main;f{name} {100_003 + 17 * name}\n" for name in range(20)) + f"main;draw {draw}\n"
        self.assertEqual(self.summary(self.write(text(300_000)))["stacks"]["samples"], 23)
        self.assertEqual(self.blame(text(300_000), text(700_000), status=0), [])

    def test_it_serves_as_the_trace_of_a_run_and_merges(self) -> None:
        self.write("main;draw 1000\nmain;step 3000\n", "base")
        self.write("main;draw 2000\nmain;step 3000\n", "head")
        report = self.tool("diff", "--run", "--format", "json", "cp base {trace}", "cp head {trace}", "--runs", "6",
                           status=1)
        self.assertRegex(report.stdout, r'"blame":\s*\[\s*"draw"')
        self.tool("merge", "base", "head", "-o", "both.sgpt")
        self.assertEqual(self.stacks("both.sgpt"), ["main;draw 3000", "main;step 6000"])

    def test_a_name_that_looks_like_syntax_keeps_its_weight_when_it_is_read_back(self) -> None:
        for name, written in (("#", "#_"), ("//", "//_"), ("Scale 1e3", "Scale_1e3"), ("#private", "#private"),
                              ("Id " + "9" * 30, "Id_" + "9" * 30)):
            self.write(json.dumps([{"ph": "X", "name": name, "ts": 0, "dur": 7, "pid": 1, "tid": 1}]), "in.json")
            self.tool("convert", "in.json", "-o", "out.folded")
            self.assertEqual(self.figures("out.folded"), {written: (7000, 7000)})

    def test_a_weight_that_could_not_be_read_back_is_lowered_and_reported(self) -> None:
        self.write(f"main;draw {2**63 - 1}\nmain;step 3\n", "half")
        done = self.tool("merge", "half", "half", "-o", "out.folded")
        self.assertIn("weights above 2^63 - 1; they were lowered to that (1)", done.stderr)
        self.assertEqual(self.stacks("out.folded"), [f"main;draw {2**63 - 1}", "main;step 6"])
