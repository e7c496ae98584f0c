"""perf_data.py PROGRAM: fills the current folder with a perf.data of each kind. They map the program."""

import platform
import sys
from pathlib import Path

import perf_files as perf
from perf_files import IN_KERNEL, IN_USER, ROUND, Event, words

program = Path(sys.argv[1])
start = 0xffffffff81000000
plain = Event()
group = Event("task-clock", 1, 2, perf.USUAL | perf.READ | perf.RAW, read_format=0b11111)
branches = Event("cycles:u", 2, 3, perf.USUAL | perf.BRANCH_STACK | perf.CPU, branches=1 << 11)
dwarf = Event("faults/period=1/", 3, 4, perf.USUAL | perf.REGS_USER | perf.STACK_USER, registers=0xff0fff)
events = [plain, group, branches, dwarf]
records = b"".join([
    plain.mapping(0, start, "[kernel.kallsyms]_text", -1, offset=start, misc=perf.KERNEL),
    plain.naming(1, "game", is_exec=True), plain.mapping(2, 0x1000, "/absent/a"), plain.mapping(2, 0x2000, "//anon"),
    plain.mapping(2, 0x3000, "[vdso]"),
    plain.mapping(2, 1 << 32, str(program), size=1 << 20, inode=program.stat().st_ino),
    plain.fork(3, 8, 7), plain.note(17, 3, words(start + 64, 16) + perf.text("bpf_prog")), ROUND,
    plain.sample(5, [IN_KERNEL, start + 70, IN_USER, 0x1010, 0x2010], mode=perf.KERNEL),
    group.sample(4, [IN_USER, 0x1020], pid=8, counts=words(2, 9, 9, 100, 2, 0, 7, 1, 0)), ROUND,
    branches.sample(6, [IN_USER, 0x1010], branches=words(1, 0x1030, 0x1000, 0)),
    dwarf.sample(7, [(1 << 32) + 0x1100], stack=words(2, *[(1 << 32) + 0x1100] * 20, 32, *[0x1040] * 4, 32)),
    plain.note(2, 8, words(1, 30)), plain.note(13, 0, words(34)), plain.note(5, 8, words(8, 1, 1)), plain.exit(9, 8)])
features = {perf.ARCH: perf.string(platform.machine()), perf.BUILD_IDS: perf.build_id("/absent/a", "ab" * 20),
            29: words(1, 10**18, 5)}
for name, body in (("plain", records), ("packed", perf.compressed(records, 99, False)),
                   ("padded", perf.compressed(records, 99, True))):
    Path(f"{name}-file").write_bytes(perf.as_file(events, body, features))
    Path(f"{name}-pipe").write_bytes(perf.as_pipe(events, body, features))
