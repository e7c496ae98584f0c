import gzip
import json
import random
import re
import subprocess
from pathlib import Path

from pprof_files import Profile, member, message
from support import FIXTURES, ROOT, Case, Figures

MS = 1_000_000


def cpu_profile(packed: bool = True, **samples: int) -> Profile:
    profile = Profile("samples/count cpu/nanoseconds", packed).period("cpu/nanoseconds", 10 * MS)
    for name, count in samples.items():
        profile.add(f"main;{name}", count, count * 10 * MS)
    return profile


def top_of_go(path: Path, sample_type: str, unit: str) -> Figures:
    text = subprocess.check_output(
        ["go", "tool", "pprof", "-top", "-symbolize=none", "-nodefraction=0", f"-sample_index={sample_type}",
         f"-unit={unit}", path], text=True, stderr=subprocess.DEVNULL)
    rows = re.findall(r"^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", text, re.M)
    return {name: (int(flat), int(total)) for flat, total, name in rows}


class PprofTest(Case):
    def test_fields_come_in_any_order_packed_or_not(self) -> None:
        for seed in range(8):
            chance = random.Random(seed)
            parts = cpu_profile(seed % 2 == 0, draw=3, step=5).add("main;step>hash;step", 1, 10 * MS).parts()
            chance.shuffle(parts[2])
            turns = [part for part in parts for _ in part]
            chance.shuffle(turns)
            content = b"".join(part.pop(0) for part in turns)
            self.assertEqual(self.figures(self.write(gzip.compress(content) if seed < 4 else content)),
                             {"main": (0, 90 * MS), "draw": (30 * MS, 30 * MS), "step": (60 * MS, 60 * MS),
                              "hash": (0, 10 * MS)}, seed)

    def test_a_sum_counts_as_its_samples_in_every_format(self) -> None:
        path = self.write(cpu_profile(draw=300, step=500).encoded())
        for name in "input", "copy.sgpt", "copy.json", "copy.pftrace":
            if name != "input":
                self.tool("convert", path, "-o", name)
            self.assertEqual([row["self_samples"] for row in self.summary(name)["functions"]], [500, 300, 0], name)

    def test_the_default_type_is_the_named_one_or_the_last(self) -> None:
        profile = Profile("objects/count space/kilobytes wait/milliseconds").add("a", 0, 2, 0).add("b", 1, 4, 3)
        self.assertEqual(self.figures(self.write(profile.encoded())), {"b": (3 * MS, 3 * MS)})
        path = self.write(profile.set(14, "space").encoded())
        self.assertEqual(self.summary(path)["weight"],
                         {"type": "space", "unit": "bytes", "types": ["space", "objects", "wait"]})
        self.assertEqual(self.stacks(path), ["a 2048", "b 4096"])
        self.assertEqual(self.stacks(path, "--weight", "objects"), ["b 1"])

    def test_names_of_inlined_mangled_and_unnamed_code(self) -> None:
        path = self.write(Profile("samples/count").add("main>step;_ZN5World4drawEv;0x400a10", 7).encoded())
        self.assertEqual(self.stacks(path, "--weight", "samples"), ["main;step;World::draw;libfx.so+0x1a10 7"])
        self.assertEqual(self.stacks(path, "--no-inline"), ["main;World::draw;libfx.so+0x1a10 7"])

    def test_labels_become_threads_and_arguments(self) -> None:
        path = self.write(Profile("samples/count").add("a", 1, thread="io", stage="load", size=64)
                          .add("b", 2, thread="render").encoded())
        self.assertEqual(self.stacks(path, "--thread", "render"), ["b 2"])
        events = json.loads(self.tool("convert", path, "--to", "json").stdout)["traceEvents"]
        self.assertEqual([event.get("args") for event in events if event["ph"] == "P"],
                         [{"size": 64, "stage": "load"}, None])

    def test_what_fell_in_a_difference_is_kept_apart(self) -> None:
        profile = Profile("cpu/nanoseconds").add("a", 9).add("b", 2)
        path = self.write(profile.add("a", -4, **{"pprof::base": "true"}).add("b", -5).encoded())
        self.assertEqual(self.stacks(path), ["a 5"])
        self.assertEqual(self.stacks(path, "--weight", "cpu_decrease"), ["b 3"])
        self.assertIn("_decrease", self.tool("summarize", path).stderr)

    def test_dropped_frames_hide_what_they_call(self) -> None:
        profile = Profile("samples/count").set(7, "malloc|tc_.*").set(8, "tc_keep")
        profile.add("main;malloc;brk", 1).add("main;load>tc_new>fill;brk", 2).add("main;tc_keep;brk", 4)
        path = self.write(profile.add("malloc;main;xmalloc", 8).encoded())
        self.assertEqual(self.stacks(path), ["main 1", "main;load 2", "main;tc_keep;brk 4", "malloc;main;xmalloc 8"])
        slow = self.write(Profile("samples/count").set(7, "(a*)*b").add("main;" + "a" * 5000, 1).encoded())
        self.assertEqual(len(self.figures(slow)), 2)
        huge = self.write(Profile("samples/count").set(7, "(a{999}){999}").add("main", 1).encoded())
        self.assertIn("every frame is kept", self.tool("summarize", huge).stderr)
        self.write(profile.encoded())
        self.need("go")
        self.assertEqual(self.figures(path), top_of_go(path, "samples", "count"))

    def test_damage_is_said(self) -> None:
        whole = cpu_profile(draw=3, step=5).encoded()
        self.assertIn("cut short", self.refusal(whole[:-3]))
        self.assertIn("cut short", self.refusal(gzip.compress(whole)[:-20]))
        self.assertIn("used twice", self.refusal(whole + whole))
        for sample in message(77, 1) + member(2, 1), message(1000, 1):  # No such location; one value too few.
            path = self.write(whole + member(2, sample))
            self.assertEqual(self.defects(path), ["bad-record"])
            self.assertEqual(self.figures(path)["main"], (0, 80 * MS))

    def test_diff_blames_a_slower_function_and_not_chance(self) -> None:
        base = cpu_profile(draw=300, step=500, rare=3).encoded()
        self.assertEqual(self.blame(base, cpu_profile(draw=310, step=490, rare=9).encoded(), status=0), [])
        self.assertEqual(self.blame(base, cpu_profile(draw=600, step=490, rare=9).encoded(), status=1), ["draw"])

    def test_diff_knows_how_few_samples_a_heap_profile_has(self) -> None:
        def heap(megabytes: int) -> bytes:
            profile = Profile("alloc_objects/count alloc_space/bytes").period("space/bytes", 1 << 19)
            return profile.add("main;load", megabytes << 14, megabytes << 20).encoded()
        self.assertEqual(self.blame(heap(1), heap(2), status=0), [])
        self.assertEqual(self.blame(heap(100), heap(200), status=1), ["load"])

    def test_a_heap_profile_grows_in_bytes_and_not_in_time(self) -> None:
        def heap(megabytes: int) -> bytes:
            profile = Profile("alloc_objects/count alloc_space/bytes").period("space/bytes", 1 << 19)
            return profile.add("main;load", megabytes << 14, megabytes << 20).encoded()
        self.write(heap(100), "base")
        self.write(heap(300), "head")
        for name, things in ("alloc_space", "bytes"), ("alloc_objects", "alloc_objects"):
            done = self.tool("diff", "--run", "cp base {trace}", "cp head {trace}", "--runs", "6", "--weight", name,
                             "--ignore", "process.*", status=1)
            self.assertIn(f"3.0 times as many {things} in all", done.stdout)
        # Unlike a time, bytes do not follow the machine's load, so one file a side is enough.
        self.assertIn("3.0 times as many bytes in all",
                      self.tool("diff", "base", "head", "--weight", "alloc_space", status=1).stdout)

    def test_diff_and_trend_take_cuts_that_leave_only_samples(self) -> None:
        def profile(io: int) -> bytes:
            return Profile("samples/count").add("a", io, thread="io").add("b", 500, thread="render").encoded()
        self.assertEqual(self.blame(profile(300), profile(900), "--weight", "samples", status=1), ["a"])
        self.assertEqual(self.blame(profile(300), profile(900), "--thread", "io", status=1), ["a"])
        self.assertEqual(self.blame(profile(300), profile(900), "--thread", "render", status=0), [])
        self.assertIn("2 captures", self.tool("trend", "base", "head", "--weight", "samples").stdout)
        self.assertIn("nothing to compare", self.tool("diff", "base", "head", "--thread", "none", status=2).stderr)

    def test_diff_says_why_profiles_have_nothing_in_common(self) -> None:
        self.write(cpu_profile(draw=3).encoded(), "base")
        self.write("main;draw 3\n", "folded")
        self.write(cpu_profile(draw=0).encoded(), "empty")
        self.assertRegex(self.tool("diff", "base", "folded", status=2).stderr, "cpu/ns .* cpu/count")
        self.assertIn("empty: has no samples", self.tool("diff", "base", "empty", status=2).stderr)

    def test_an_export_keeps_the_number_of_samples(self) -> None:
        heap = Profile("alloc_objects/count alloc_space/bytes").period("space/bytes", 1 << 19)
        for profile in cpu_profile(draw=300, step=500), heap.add("main;load", 100 << 14, 100 << 20):
            path = self.write(profile.encoded())
            self.tool("convert", path, "-o", "copy.pb.gz")
            for name in self.summary(path)["weight"]["types"]:
                self.assertEqual(self.summary("copy.pb.gz", "--weight", name)["functions"],
                                 self.summary(path, "--weight", name)["functions"], name)
            self.assertNotIn("one sample", self.tool("convert", "copy.pb.gz", "--to", "json").stdout)
        self.need("go")
        self.assertNotIn("one sample", subprocess.check_output(["go", "tool", "pprof", "-top", "copy.pb.gz"],
                                                               cwd=self.folder, text=True))

    def test_our_own_exports_read_back(self) -> None:
        source = FIXTURES / "measures-and-weights.json"
        self.tool("convert", source, "-o", "all.pb.gz")
        types = self.summary(source)["weight"]["types"]
        self.assertEqual(self.summary("all.pb.gz")["weight"]["types"], types)
        for name in types:
            self.tool("convert", source, "--weight", name, "-o", "one.folded")
            expected = {key: row for key, row in self.figures(source, "--weight", name).items() if row != (0, 0)}
            self.assertEqual(self.figures("all.pb.gz", "--weight", name), expected)
            self.assertEqual(self.figures("one.folded"), expected)

    def test_a_weight_that_could_not_be_read_back_is_lowered_and_reported(self) -> None:
        self.write(json.dumps([{"ph": "X", "name": "a", "ts": ts, "dur": 5e15} for ts in (-6e15, 0)]), "long.json")
        done = self.tool("convert", "long.json", "-o", "out.pprof")
        self.assertIn("weights above 2^63 - 1; they were lowered to that (1)", done.stderr)

    def test_profiles_that_go_wrote_have_the_figures_that_go_shows(self) -> None:
        self.need("go")
        subprocess.run(["go", "run", ROOT / "tests" / "peers" / "profiled.go"], cwd=self.folder, check=True)
        for kind in "cpu", "heap", "allocs", "block", "mutex", "goroutine":
            path = self.folder / f"{kind}.pprof"
            weight = self.summary(path)["weight"]
            self.assertEqual(self.figures(path), top_of_go(path, "", weight["unit"]), kind)
            for name in weight["types"][1:]:
                ours = self.figures(path, "--weight", name)
                self.assertGreater(len(ours), 1)
                self.assertEqual(ours, top_of_go(path, name, "bytes" if "space" in name else "count"), name)
