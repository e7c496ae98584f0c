"""perf_data_test.py PROGRAMS: perf.data files, made byte by byte and by the real perf, through the built tool."""

import gzip
import json
import os
import platform
import random
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from time import monotonic_ns, time_ns
from typing import Any

import perf_files as perf
import perf_report
from perf_files import IN_KERNEL, IN_USER, ROUND, Event, as_file, as_pipe, words

PROGRAMS = Path(sys.argv.pop(1)).resolve()
TOOL = PROGRAMS / "ludus-prof"
CLOCK = Event()
MAPPED = CLOCK.naming(1, "game") + CLOCK.mapping(2, 0x1000, "/absent/a")
# With no binary, a function is its module and offset.
TWO_SAMPLES = (MAPPED + CLOCK.sample(3, [IN_USER, 0x1010, 0x1021], 5) + ROUND
               + CLOCK.sample(4, [IN_USER, 0x1030], 2) + ROUND)
TWO_STACKS = {"a+0x20;a+0x10": 5, "a+0x30": 2}


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="ludus-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.file = self.folder / "perf.data"
        os.environ["HOME"] = str(self.folder)  # For perf's build-id cache and its settings.
        os.environ["LUDUS_PROF_DEBUG_PATH"] = str(self.folder / "debug")

    def tool(self, *arguments: Any, piped: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run([TOOL, *arguments], input=piped, capture_output=True, cwd=self.folder, timeout=120)

    def output(self, data: bytes, *arguments: str) -> str:
        self.file.write_bytes(data)
        done = self.tool(*arguments, self.file)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode()

    def summary(self, data: bytes, *options: str) -> Any:
        return json.loads(self.output(data, "summarize", "--format", "json", "--top", "100000", *options))

    def stacks(self, data: bytes, *options: str) -> dict[str, int]:
        lines = self.output(data, "convert", "--to", "folded", *options).splitlines()
        return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines}

    def defects(self, data: bytes) -> dict[str, int]:
        return {defect["code"]: defect["count"] for defect in self.summary(data)["defects"]}

    def reasons(self, data: bytes) -> str:
        return "\n".join(f"{entry['name']}: {entry['reason']}" for entry in self.summary(data)["unavailable"])


class Layouts(Case):
    def test_every_packaging_gives_the_same_stacks(self) -> None:
        packed = [perf.compressed(TWO_SAMPLES, piece, padded) for piece in (3, 60000) for padded in (False, True)]
        for records in (TWO_SAMPLES, *packed):
            for data in (as_file([CLOCK], records), as_pipe([CLOCK], records)):
                self.assertEqual(self.stacks(data), TWO_STACKS)
                self.assertEqual(self.defects(data), {})
                piped = self.tool("convert", "--to", "folded", "-", piped=gzip.compress(data))
                self.assertEqual(piped.stdout.decode(), self.output(data, "convert", "--to", "folded"))

    def test_records_span_compressed_blocks_and_buffers(self) -> None:
        records = MAPPED + b"".join(CLOCK.sample(3 + time, [IN_USER, 0x1010]) for time in range(20000))
        self.assertEqual(self.stacks(as_file([CLOCK], perf.compressed(records, 999, True))), {"a+0x10": 20000})

    def test_tracing_data_follows_its_record_in_a_pipe(self) -> None:
        tracing = perf.record(66, words(300000)) + b"\xff" * 300000
        self.assertEqual(self.stacks(as_pipe([CLOCK], tracing + TWO_SAMPLES)), TWO_STACKS)

    def test_any_choice_of_fields_before_the_stack_is_skipped(self) -> None:
        draw = random.Random(1)
        optional = [perf.ADDR, perf.ID, perf.STREAM_ID, perf.CPU, perf.RAW, perf.WEIGHT, perf.DATA_SRC, perf.CALLCHAIN]
        for _ in range(12):
            fields = perf.USUAL & ~perf.CALLCHAIN | sum(bit for bit in optional if draw.random() < 0.5)
            counters, index = draw.choice([0, 1 << 19]), draw.choice([0, 1 << 17])
            event = Event(fields=fields | perf.BRANCH_STACK | perf.REGS_USER | perf.STACK_USER,
                          branches=counters | index, registers=2**33 - 1)
            branches = words(2, *[9] * (6 + (2 if counters else 0) + (1 if index else 0)))
            in_program = words(1, *[0x1010] * 33, 8, 0, 8)  # A 32-bit process is not unwound.
            sample = event.sample(3, [IN_KERNEL, 2**63], 5, mode=perf.KERNEL, branches=branches, stack=in_program)
            data = as_file([event], sample + event.mapping(2, 0x1000, "/absent/a"),
                           {perf.ARCH: perf.string(platform.machine())})
            self.assertEqual(self.stacks(data), {"[caller unknown];a+0x10;[kernel]": 5}, hex(fields))

    def test_a_file_cut_anywhere_keeps_its_whole_samples_and_says_so(self) -> None:
        data = as_file([CLOCK], TWO_SAMPLES)
        first_sample_end = data.index(ROUND)
        for size in range(9, len(data), 29):
            self.file.write_bytes(data[:size])
            done = self.tool("summarize", "--format", "json", self.file)
            if size < data.index(MAPPED):
                self.assertEqual(done.returncode, 2)
                self.assertRegex(done.stderr.decode(), r"perf.data: byte \d+: it ends inside")
                continue
            summary = json.loads(done.stdout)
            self.assertEqual([defect["code"] for defect in summary["defects"]], ["truncated"])
            self.assertEqual(summary["stacks"] is not None, size >= first_sample_end)

    def test_a_killed_perf_leaves_no_size_and_no_names(self) -> None:
        data = as_file([CLOCK], TWO_SAMPLES)
        data = data[:48] + words(0) + data[56:data.rindex(ROUND)]
        self.assertEqual(self.stacks(data, "--weight", "cpu-clock"), TWO_STACKS)
        self.assertIn("perf was killed", self.summary(data)["defects"][0]["message"])

    def test_damage_ends_the_reading_and_is_reported(self) -> None:
        for damage in (bytes(64), b"\xff" * 64, perf.record(81, b"not zstd"), perf.record(83, words(99)),
                       as_pipe([CLOCK], TWO_SAMPLES), perf.record(9, words(1, 2))):
            data = as_pipe([CLOCK], TWO_SAMPLES + damage)
            self.assertEqual((self.stacks(data), self.defects(data)), (TWO_STACKS, {"bad-record": 1}))

    def test_what_cannot_be_read_is_refused_by_name(self) -> None:
        dwarf = Event(fields=perf.USUAL | perf.REGS_USER | perf.STACK_USER, registers=1)
        for data, words_of_refusal in (
                (b"2ELIFREP" + bytes(200), "big-endian"), (b"PERFFILE" + bytes(200), "first version"),
                (as_file([CLOCK], ROUND, {24: words(1)}), "--threads"),
                (as_file([CLOCK], ROUND, {18: words(0)}), "hardware trace"),
                (as_pipe([CLOCK], perf.record(71, bytes(40))), "hardware trace"),
                (as_file([CLOCK], ROUND, {19: b""}), "perf stat"),
                (as_file([dwarf], ROUND, {perf.ARCH: perf.string("riscv64")}), "DWARF stacks of riscv64"),
                (as_file([dwarf], ROUND), "another kind of processor"),
                (as_file([Event(fields=1 << 40)], ROUND), "fields that this version does not know"),
                (as_pipe([], b""), "before it lists any event")):
            done = self.tool("summarize", "-", piped=data)
            self.assertEqual((done.returncode, done.stdout), (2, b""))
            self.assertIn(words_of_refusal, done.stderr.decode())


class Meaning(Case):
    def test_samples_meet_the_mappings_of_their_moment_in_any_rounds(self) -> None:
        draw = random.Random(2)
        buffers: list[list[bytes]] = [[], [], []]
        records, module, emptied, expected = MAPPED, "a", 0, {"a+0x10": 0, "b+0x10": 0}
        for time in range(3, 20000):
            if draw.random() < 0.1:
                module = draw.choice("ab")
                draw.choice(buffers).append(CLOCK.mapping(time, 0x1000, f"/absent/{module}"))
            else:
                draw.choice(buffers).append(CLOCK.sample(time, [IN_USER, 0x1010], time))
                expected[f"{module}+0x10"] += time
            if draw.random() < 0.01:  # perf empties one buffer after another, while the others fill.
                emptied += 1
                records += b"".join(buffers.pop(0)) + (ROUND if emptied % 3 == 0 else b"")
                buffers.append([])
        data = as_file([CLOCK], records + b"".join(b"".join(buffer) for buffer in buffers))
        self.assertEqual(self.stacks(data), expected)
        self.assertEqual(self.stacks(data, "--memory", "4K"), expected)

    def test_fork_copies_mappings_and_exec_drops_them(self) -> None:
        data = as_file([CLOCK], MAPPED + CLOCK.fork(3, 8, 7) + CLOCK.sample(4, [IN_USER, 0x1010], 1, pid=8)
                       + CLOCK.naming(5, "child", 8, is_exec=True) + CLOCK.sample(6, [IN_USER, 0x1010], 2, pid=8)
                       + CLOCK.mapping(7, 0x1000, "/absent/data", misc=perf.USER | 1 << 13)
                       + CLOCK.exit(8, 7) + CLOCK.sample(9, [IN_USER, 0x1020], 4))
        self.assertEqual(self.stacks(data), {"a+0x10": 1, "[unknown]": 2, "a+0x20": 4})
        rows = self.summary(data, "--by", "process")["functions"]
        self.assertEqual([(row["name"].split()[0], row["self_weight"]) for row in rows], [("game", 4), ("child", 3)])

    def test_samples_outside_any_mapping_are_explained(self) -> None:
        self.assertNotIn("[unknown]", self.reasons(as_file([CLOCK], MAPPED + CLOCK.sample(3, [IN_USER, 0x1010, 9]))))
        self.assertIn("some names in [unknown]: the recording does not say what was mapped",
                      self.reasons(as_file([CLOCK], MAPPED + CLOCK.sample(3, [IN_USER, 9]))))

    def test_chains_of_the_kernel_alone_are_said_to_lack_the_programs_callers(self) -> None:
        for flags in (0, 1 << 22):
            reasons = self.reasons(as_file([Event(flags=flags)], TWO_SAMPLES))
            self.assertEqual("--kernel-callchains" in reasons, flags != 0)

    def test_convert_and_merge_warn_of_names_that_they_did_not_find(self) -> None:
        self.file.write_bytes(as_file([CLOCK], TWO_SAMPLES))
        for command in (["convert", self.file], ["merge", self.file, shutil.copy(self.file, self.folder / "copy")]):
            done = self.tool(*command, "--to", "folded")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertIn(b"perf.data: lacks some names in a: /absent/a is missing", done.stderr)

    def test_diff_says_that_the_sides_were_sampled_differently(self) -> None:
        for side, event in (("base", CLOCK), ("head", Event(fields=perf.USUAL & ~perf.CALLCHAIN))):
            (self.folder / side).write_bytes(as_file([event], MAPPED + event.sample(3, [0x1010])))
        done = self.tool("diff", "base", "head")
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"sampled with different settings", done.stderr)

    def test_diff_names_the_function_that_grew_and_merge_keeps_both(self) -> None:
        for side, slow_samples in (("base", 300), ("head", 900)):
            (self.folder / side).mkdir()
            for run in range(6):
                addresses = [0x1010] * 1000 + [0x1020] * (slow_samples + run)
                (self.folder / side / f"{run}.data").write_bytes(as_file([CLOCK], MAPPED + b"".join(
                    CLOCK.sample(10**6 * time, [address], 10**6) for time, address in enumerate(addresses, 1))))
        done = self.tool("diff", "base", "head")
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        self.assertIn(b"a+0x20", done.stdout)
        self.assertIn(b"its self cpu-clock time in a run", done.stdout)
        merged = self.tool("merge", "base/0.data", "head/0.data", "--to", "sgpt").stdout
        self.assertEqual(self.stacks(merged), {"a+0x10": 2000 * 10**6, "a+0x20": 1200 * 10**6})

    def test_each_event_is_a_sample_type(self) -> None:
        for fields in (perf.USUAL, perf.USUAL & ~perf.IDENTIFIER | perf.ID):
            events = [Event(name, config, id, fields) for id, (name, config) in enumerate(
                [("cpu-clock:ppp", 0), ("faults/period=1/u", 2), ("cs:u", 3), ("cs:k", 3)], 1)]
            data = as_file(events, events[0].mapping(2, 0x1000, "/absent/a") + b"".join(
                event.sample(3, [IN_USER, 0x1010], 10 * event.id) for event in reversed(events)))
            self.assertEqual(self.summary(data)["weight"],
                             {"type": "cpu-clock", "unit": "ns", "types": ["cpu-clock", "faults", "cs:u", "cs:k"]})
            self.assertEqual(self.stacks(data, "--weight", "cs:k"), {"a+0x10": 40})

    def test_a_group_is_weighed_by_what_each_member_counted_since(self) -> None:
        leader = Event(fields=perf.USUAL | perf.READ, read_format=0b11111)
        data = as_file([leader, Event("page-faults", 2, 2)], MAPPED + b"".join(
            leader.sample(time, [IN_USER, 0x1000 + time], counts=words(2, 9, 9, clock, 1, 0, faults, 2, 0))
            for time, clock, faults in ((3, 100, 7), (4, 250, 7), (5, 300, 9))))
        self.assertEqual(self.stacks(data), {"a+0x3": 100, "a+0x4": 150, "a+0x5": 50})
        self.assertEqual(self.stacks(data, "--weight", "page-faults"), {"a+0x3": 7, "a+0x5": 2})

    def test_branch_records_are_callers_only_if_they_are_a_call_stack(self) -> None:
        for kind, stack in ((1 << 11, "a+0x50;a+0x30;a+0x10"), (1 << 3, "a+0x10")):
            event = Event(fields=perf.USUAL | perf.BRANCH_STACK, branches=kind)
            sample = event.sample(3, [IN_USER, 0x1010], branches=words(2, 0x1030, 0x1000, 0, 0x1050, 0x1028, 0))
            self.assertEqual(self.stacks(as_file([event], MAPPED + sample)), {stack: 1})

    def test_a_chain_at_the_kernels_limit_is_marked(self) -> None:
        data = as_file([CLOCK], MAPPED + CLOCK.sample(3, [IN_USER, *[0x1010] * 127]) + CLOCK.sample(4, [0x1010] * 126))
        self.assertEqual(self.summary(data)["stacks"], {"samples": 2, "cut_short": 1, "caller_unknown": 0})

    def test_losses_are_counted_once(self) -> None:
        told, closing_total = CLOCK.note(2, 5, words(1, 30)), CLOCK.note(13, 0, words(34))
        by_hardware, filtered = CLOCK.note(13, 6, words(100)), CLOCK.note(13, 0, words(999), 1 << 15)
        data = as_file([CLOCK], TWO_SAMPLES + told + by_hardware + closing_total + filtered)
        self.assertEqual(self.defects(data), {"loss": 134})

    def test_another_boots_symbols_are_moved_and_another_kernels_are_not_used(self) -> None:
        start, digits = 0xffffffff90000000, "ab" * 20
        data = as_file([CLOCK], CLOCK.mapping(0, start, "[kernel.kallsyms]_text", -1, offset=start, misc=perf.KERNEL)
                       + MAPPED + CLOCK.sample(3, [IN_KERNEL, start + 0x20, start + 0x18, IN_USER, 0x1010],
                                               mode=perf.KERNEL),
                       {perf.BUILD_IDS: perf.build_id("[kernel.kallsyms]", digits, perf.KERNEL)})
        self.assertEqual(self.stacks(data), {"a+0x10;[kernel]": 1})
        self.assertIn(f"the kernel with the build id {digits} is neither", self.reasons(data))
        entry = self.folder / ".debug" / ".build-id" / digits[:2] / digits[2:]
        entry.mkdir(parents=True)
        (entry / "kallsyms").write_text("".join(f"{0xffffffff81000000 + 16 * index:x} T {name}\n" for index, name
                                                in enumerate(["_text", "outer", "inner", "_etext"])))
        self.assertEqual(self.stacks(data), {"a+0x10;[kernel];outer;inner": 1})

    def test_generated_code_is_named_by_its_map(self) -> None:
        pid = 2**30 + os.getpid()  # No process has it.
        data = as_file([CLOCK], CLOCK.mapping(2, 0x1000, "//anon", pid, inode=0)
                       + CLOCK.sample(3, [IN_USER, 0x1010], pid=pid))
        self.assertEqual(self.stacks(data), {"[jit]": 1})
        self.assertIn("perf-PID.map", self.reasons(data))
        listing = Path(f"/tmp/perf-{pid}.map")
        listing.write_text("1000 20 JS:*parse\n")
        self.addCleanup(listing.unlink)
        self.assertEqual(self.stacks(data), {"JS:*parse": 1})


class Binaries(Case):
    def setUp(self) -> None:
        super().setUp()
        self.program = Path(shutil.copy(PROGRAMS / "stacked", self.folder / "game"))
        notes = subprocess.check_output(["readelf", "-nlsW", self.program], text=True)
        self.digits = re.findall(r"Build ID: (\w+)", notes)[0]
        self.address = int(re.findall(r": (\w+) .* _ZN4work3HotEi$", notes, re.M)[0], 16)
        offset, address = re.findall(r"LOAD +(\w+) (\w+) .* R E", notes)[0]
        self.offset = self.address - int(address, 16) + int(offset, 16)

    def recording(self, paths: list[Path], with_ids: bool = True) -> bytes:
        records = b"".join(CLOCK.mapping(2 * index + 1, 1 << 32, str(path), size=1 << 30,
                                         inode=path.stat().st_ino if path.exists() else 5)
                           + CLOCK.sample(2 * index + 2, [IN_USER, (1 << 32) + self.offset])
                           for index, path in enumerate(paths))
        ids = b"".join(perf.build_id(str(path), self.digits) for path in paths)
        return as_file([CLOCK], records, {perf.BUILD_IDS: ids} if with_ids else {})

    def test_only_the_recorded_build_gives_names(self) -> None:
        data, named, unnamed = self.recording([self.program]), {"work::Hot": 1}, {f"game+{self.offset:#x}": 1}
        self.assertEqual(self.stacks(data, "--no-inline"), named)
        kept = self.program.rename(self.folder / "kept")
        self.assertEqual(self.stacks(data), unnamed)
        self.assertIn(f"may not be read; put the file with the build id {self.digits}", self.reasons(data))
        shutil.copy(PROGRAMS / "stacked-fp", self.program)
        self.assertEqual(self.stacks(data), unnamed)
        self.assertIn("game is of another build now", self.reasons(data))
        entry = f".build-id/{self.digits[:2]}/{self.digits[2:]}"
        for place in (f".debug/{entry}/elf", f"debug/{entry}.debug", "debug/game", f"debug/{self.program}"):
            (self.folder / place).parent.mkdir(parents=True, exist_ok=True)
            kept = kept.rename(self.folder / place)
            self.assertEqual(self.stacks(data, "--no-inline"), named, place)

    def test_without_a_build_id_the_file_must_be_the_same_and_unchanged(self) -> None:
        data = self.recording([self.program], with_ids=False)
        self.assertEqual(self.stacks(data, "--no-inline"), {"work::Hot": 1})
        os.utime(self.file, (1e9, 1e9))
        self.assertIn(b"game has changed since", self.tool("summarize", "--format", "json", self.file).stdout)
        Path(shutil.copy(self.program, self.folder / "copy")).rename(self.program)
        self.assertIn("game is another file now", self.reasons(data))

    def test_a_file_written_after_its_samples_is_doubted_whatever_the_recordings_date(self) -> None:
        sampled = monotonic_ns() // 2
        data = as_pipe([CLOCK], CLOCK.mapping(1, 0, str(self.program), size=1 << 30, inode=self.program.stat().st_ino)
                       + CLOCK.sample(sampled, [IN_USER, self.offset]))
        self.assertRegex(self.reasons(data), "sure names in game: .* written after it ran")
        just_before = time_ns() - monotonic_ns() + sampled
        os.utime(self.program, ns=(just_before, just_before))
        self.assertEqual(self.reasons(data), "")

    def test_a_binary_that_is_missing_on_one_side_is_no_regression(self) -> None:
        def record(side: str, path: Path) -> None:
            (self.folder / side).mkdir()
            for run in range(6):
                records = CLOCK.mapping(0, 0, str(path), size=1 << 30, inode=self.program.stat().st_ino)
                records += CLOCK.mapping(0, 1 << 32, "/absent/libc")
                records += b"".join(CLOCK.sample(0, [IN_USER, self.offset, (1 << 32) + 0x11], 10**6)
                                    + CLOCK.sample(0, [IN_USER, (1 << 32) + 0x20, self.offset + 1], 10**6)
                                    for _ in range(500 + run))
                (self.folder / side / f"{run}.data").write_bytes(as_file([CLOCK], records))

        record("unnamed", self.folder / "gone" / "game")
        record("named", self.program)
        for sides in (["unnamed", "named"], ["named", "unnamed"]):
            done = self.tool("diff", *sides)
            self.assertRegex(done.stdout, b"^inconclusive")
            self.assertIn(b"lacks some names in game, so the functions", done.stdout + done.stderr)
        for side in ("named", "unnamed"):
            self.assertNotIn(b"cannot be matched", self.tool("diff", side, side).stdout)

    def test_an_assemblers_label_names_code_outside_any_function(self) -> None:
        (self.folder / "code.s").write_text(".text\n.type whole,%function\nwhole: .zero 16\ninside: .zero 16\n"
                                            ".size whole,32\nbare: .zero 16\n")
        subprocess.run("as code.s -o code.o && ld -shared -Ttext=0x1000 -z max-page-size=0x1000 code.o -o code.so",
                       shell=True, check=True, cwd=self.folder)
        library = self.folder / "code.so"
        data = as_file([CLOCK], CLOCK.mapping(1, 0, str(library), size=0x2000, inode=library.stat().st_ino)
                       + CLOCK.sample(2, [0x1018], 1) + CLOCK.sample(3, [0x1028], 2))
        self.assertEqual(self.stacks(data), {"whole": 1, "bare": 2})

    def test_a_path_to_anything_else_is_not_waited_for(self) -> None:
        os.mkfifo(self.folder / "fifo")
        paths = [self.folder / "fifo", self.folder, Path("/dev/null"), Path("/proc/self/status"), Path("\udcff")]
        for with_ids in (True, False):
            self.assertEqual(self.reasons(self.recording(paths, with_ids)).count("some names in"), len(paths))

    def test_more_modules_than_descriptors_are_all_named(self) -> None:
        subprocess.run(["strip", "--strip-debug", self.program], check=True)
        links = [self.folder / f"link{number}" for number in range(300)]
        for link in links:
            link.symlink_to(self.program)
        self.file.write_bytes(self.recording(links))
        script = 'ulimit -n 200; "$0" convert --to folded "$1"'
        self.assertEqual(subprocess.check_output(["bash", "-c", script, TOOL, self.file]), b"work::Hot 300\n")


def can_record() -> bool:
    probe = ["perf", "record", "-N", "-e", "cpu-clock", "-o", "-", "true"]
    if shutil.which("perf") and subprocess.run(probe, capture_output=True).returncode == 0:
        return True
    print("Skipped: the comparison with perf report: it needs linux-perf, and leave to sample a program.")
    return False


@unittest.skipUnless(can_record(), "perf cannot run")
class RealPerf(Case):
    def record(self, program: str, options: str) -> None:
        job = [str(PROGRAMS / program), "family", str(PROGRAMS / "stacked-plugin.so")]
        piped = subprocess.run(["perf", "record", "-q", "-N", "-o", self.file, *options.split(), "--", *job],
                               stdout=subprocess.PIPE, check=True).stdout
        if piped:
            self.file.write_bytes(piped)

    def test_each_function_has_the_figures_of_perf_report(self) -> None:
        for program, options in (("stacked", "-e cpu-clock -F 999 --call-graph dwarf"),
                                 ("stacked-fp", "-e task-clock,page-faults -F 999 -g -z"),
                                 ("stacked-fp", "-e cpu-clock -c 500000 -d --sample-cpu -o -")):
            with self.subTest(options):
                self.record(program, options)
                agreement = perf_report.compare(TOOL, self.file, callers_in={program, "stacked-plugin.so"},
                                                is_dwarf="dwarf" in options)
                self.assertEqual(agreement.differences, [])
                self.assertGreater(agreement.samples, 100)

    def test_a_comparison_collects_it(self) -> None:
        base, head = (f"perf record -q -N --no-bpf-event -e cpu-clock:u -F 2000 -o {{trace}} {PROGRAMS / 'stacked'} "
                      f"shares {microseconds}" for microseconds in (1000, 5000))
        done = self.tool("diff", "--run", "--runs", "2", "--warmup", "0", "--save", "runs", base, head)
        self.assertIn(done.returncode, (0, 1, 3), done.stderr)  # So few runs need not settle it.
        self.assertIn(b"work::Hot", self.tool("summarize", "runs/head.sgpt").stdout)


if __name__ == "__main__":
    unittest.main()
