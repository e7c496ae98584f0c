"""An input just past each limit of ludus-prof(1), for the benchmark and for tests/limits_test.py."""

import gzip
import struct
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator

import perf_files

MIB = 1 << 20

Pieces = Iterable[bytes]


@dataclass(frozen=True)
class Case:
    name: str
    message: str  # A part of the refusal.
    content: Callable[[], Pieces]
    command: str = "summarize {}"

    def prepare(self, path: Path) -> list[str]:
        """Writes the input, and gives the tool's arguments."""
        with path.open("wb") as file:
            file.writelines(self.content())
        return [str(path) if word == "{}" else word for word in self.command.split()]


def each(count: int, line: bytes, before: bytes = b"[", after: bytes = b"]") -> Iterator[bytes]:
    """The line, with each of its %d filled in, for every number up to `count`."""
    yield before
    fields = line.count(b"%d")
    for start in range(0, count, 10_000):
        numbers = range(start, min(start + 10_000, count))
        yield (b"," if start else b"") + b",".join([line] * len(numbers)) % tuple(sorted([*numbers] * fields))
    yield after


def long_text(before: bytes, after: bytes) -> Pieces:
    return [before, *[b"x" * MIB] * 129, after]


def zstd(content: Pieces, *options: str) -> bytes:
    return subprocess.check_output(["zstd", "-1", *options], input=b"".join(content))


def sgpt_record(kind: bytes, payload: bytes) -> Pieces:
    start = b"SGPT" + struct.pack("<HH", 2, 1)
    head = kind + struct.pack("<I", len(payload))
    return [start, struct.pack("<IIQQ", 0, zlib.crc32(start), 0, 0),
            b"SREC", head, struct.pack("<I", zlib.crc32(head + payload)), payload]


def typhon_stacks(count: int, depth: int) -> Pieces:
    """A capture with no events, and stacks that share no frame."""
    head = b"TYTR" + struct.pack("<HHq", 11, 0, 1000) + bytes(75 + 23)
    stacks = [struct.pack("<H", depth) + struct.pack("<H", stack) * depth for stack in range(count)]
    frames = [struct.pack("<HHIB", stack, 0, 0, 4) + b"%04d" % stack for stack in range(count)]
    return [head, b"CPUS", struct.pack("<II", 0, count), *stacks, struct.pack("<I", count), *frames]


def paths(count: int) -> Pieces:
    """Few names, and every ordered pair of them as a call path."""
    side = int(count ** 0.5) + 1
    for outer in range(side):
        yield b'{"ph":"B","name":"%d","ts":%d}' % (outer, outer * side)
        line = b'{"ph":"X","name":"%d","ts":%d,"dur":1}'
        yield b"".join([line % (inner, outer * side + inner) for inner in range(side)])
        yield b'{"ph":"E","ts":%d}' % ((outer + 1) * side)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def packet(content: bytes) -> bytes:
    """Of Perfetto's, on sequence 1."""
    return field(1, b"\x50\x01" + content)


def wide_numbers(count: int, before: bytes) -> Pieces:
    """The bytes, then a varint of three bytes, for every number up to `count`."""
    tails = [bytes([low | 128, middle | 128]) for low in range(128) for middle in range(128)]
    for high in range(count // len(tails) + 1):
        yield before + (bytes([high]) + before).join(tails) + bytes([high])


EVENT = "134217728 bytes in one event"
SPAN = b'{"ph":"X","name":"a","ts":1,"dur":1'
PPROF = field(1, b"\x08\x00") + field(6, b"")
CASES = [
    Case("an event", EVENT, lambda: long_text(b'[{"ph":"i","name":"', b'"}]')),
    Case("an event on a line of its own", EVENT, lambda: long_text(b'{"ph":"i","name":"', b'"}')),
    Case("an event, compressed", EVENT, lambda: [zstd(long_text(b'[{"ph":"i","name":"', b'"}]'))]),
    Case("metadata", EVENT, lambda: long_text(b'{"traceEvents":[],"other":"', b'"}')),
    Case("metadata of small values", EVENT, lambda: [b'{"traceEvents":[],"other":[', *[b"1," * MIB] * 65, b"1]}"]),
    Case("metadata, in many parts", EVENT,
         lambda: each(129, b'"%d":"' + b"x" * MIB + b'"', b'{"traceEvents":[],', b"}")),
    Case("a frame of shade-json", EVENT, lambda: long_text(b'{"meta":{},"frames":[{"spans":[],"a":"', b'"}]}')),
    Case("nesting", "1000 levels", lambda: [b"[", SPAN, b',"args":{"a":', b"[" * 1001, b"]" * 1001, b"}}]"]),
    Case("nesting that never ends", "1000 levels", lambda: [b"[", SPAN, b',"args":', b"[" * (16 * MIB)]),
    Case("distinct names", "8388608 distinct names", lambda: each(8 * MIB + 1, b'{"ph":"i","name":"%d","ts":1}')),
    Case("bytes of names", "bytes of distinct names",
         lambda: each(132_000, b'{"ph":"i","ts":1,"name":"' + b"x" * 4096 + b'%d"}')),
    Case("threads", "4000000 processes, threads", lambda: each(4_000_001, b'{"ph":"i","tid":%d,"ts":1}')),
    Case("counter series", "4000000 processes, threads",
         lambda: each(4_000_001, b'{"ph":"C","name":"a","ts":1,"args":{"%d":1}}')),
    Case("types of measure", "1024 kinds of count, GPU work",
         lambda: each(1025, SPAN + b',"ludus_flags":64,"args":{"counts":{"%d":1}}}'), "convert {} -o /dev/null"),
    Case("stack frames", "2097152 distinct stack frames", lambda: typhon_stacks(2098, 1000)),
    Case("open spans", "1000000 spans open", lambda: each(1_000_001, b'{"ph":"B","name":"a","ts":%d}')),
    Case("open spans, written whole", "1000000 spans open",
         lambda: each(1_005_000, b'{"ph":"X","name":"a","ts":-%d,"dur":%d}')),
    Case("unfinished spans", "1000000 unfinished spans",
         lambda: [*each(500_001, b'{"ph":"B","ts":%d}', after=b',{"ph":"M","name":"ludus_run","args":{"run":{}}},'),
                  *each(500_001, b'{"ph":"B","ts":%d}', before=b"")]),
    Case("GPU passes at once", "4096 GPU passes",
         lambda: each(4097, b'{"label":"a","t_begin_ns":%d,"duration_ns":9999}', b'{"frames":[{"spans":[', b"]}]}"),
         "summarize --from shade-json {}"),
    Case("frame graphs", "bytes of distinct frame graphs",
         lambda: each(101, b'{"spans":[],"topology":{"%d":"' + b"x" * MIB + b'"}}', b'{"frames":[', b"]}"),
         "summarize --from shade-json {}"),
    Case("rows of a summary", "1048576 rows", lambda: paths(MIB), "summarize --by path {}"),
    Case("call paths in a comparison", "200000 call paths", lambda: paths(200_000), "diff {} {}"),
    Case("a rules file", "at most 1 MiB", lambda: [b"#" * (MIB + 1)], "diff --rules {} {} {}"),
    Case("runs", "100000 runs", lambda: each(100_001, b'{"ph":"M","name":"ludus_run","args":{"run":{}},"ts":%d}')),
    Case("expansion of an .sgpt record", "167772160 bytes in one .sgpt record",
         lambda: sgpt_record(b"evts", zstd([bytes(161 * MIB)], f"--stream-size={161 * MIB}"))),
    Case("expansion of a Perfetto packet", "bytes in one compressed packet",
         lambda: [packet(field(133, zstd([bytes(129 * MIB)])))]),
    Case("Perfetto's interned data", "interned",
         lambda: (packet(field(12, field(2, b"\x08" + varint(iid) + field(2, b"x" * MIB)))) for iid in range(1, 130))),
    Case("Perfetto's tracks", "Perfetto tracks", lambda: wide_numbers(2_000_000, packet(field(60, b"\x08..."))[:-3])),
    Case("Perfetto's sequences", "sequences", lambda: wide_numbers(100_000, b"\x0a\x06\x68\x01\x50")),
    Case("a line of callgrind", "16777216 bytes in one line", lambda: [b"events: Ir\nfn=", b"x" * (17 * MIB)]),
    Case("callgrind's events", "64 events", lambda: each(65, b" e%d", b"events:", b"\n")),
    Case("callgrind's graph", "1000000 functions, lines and calls",
         lambda: (b"%d 1\n" % line if line else b"events: Ir\nfn=f\n" for line in range(1_000_002))),
    Case("callgrind's numbered names", "4000000 numbered names",
         lambda: (b"fl=(%d) a\n" % name if name else b"events: Ir\n" for name in range(4_000_002))),
    Case("perf.data's events", "1000 events", lambda: [perf_files.as_file([perf_files.Event()] * 1001, b"")]),
    Case("perf.data's files", "250000 files of code",
         lambda: [perf_files.as_pipe([perf_files.Event()], b"".join(
             perf_files.build_id(f"/{file}", "ab") for file in range(250_001)))]),
    Case("a string of pprof", "16777216 bytes in one sample", lambda: [PPROF, field(6, bytes(17 * MIB))]),
    Case("pprof's tables", "8000000 strings, functions", lambda: [PPROF, field(6, b"") * 8_000_000]),
    Case("pprof's labels", "1048576 bytes in the labels",
         lambda: [PPROF, field(6, b"x" * MIB), field(2, b"\x10\x01" + field(3, b"\x08\x01"))]),
    Case("pprof's sums", "8000000 distinct stacks",
         lambda: [PPROF, field(1, b"") * 99, *(field(2, field(2, b"\x01" * 100) + field(3, b"\x18" + varint(label)))
                                               for label in range(80_001))]),
    Case("a line of folded stacks", "16777216 bytes in one line", lambda: [b"a;" * (9 * MIB)]),
    Case("a .cpuprofile's nodes", "2097152 distinct stack frames",
         lambda: each(2 * MIB + 1, b"%d", b'{"nodes":[{"id":0,"callFrame":{"functionName":""},"children":[', b"]}]}")),
    Case("a Ninja log's outputs", "2000000 distinct outputs",
         lambda: (b"0\t1\t0\t%d\ta\n" % name if name else b"# ninja log v7\n" for name in range(2_000_002))),
    Case("repetitions of benchmarks", "2000000 repetitions",
         lambda: [b'{"results":[{"command":"a","times":[', b"1," * 2_000_000, b"1]}]}"]),
    Case("failed benchmarks", "10000 failed or skipped",
         lambda: each(10_001, b'{"name":"%d","skipped":true,"real_time":0}', b'{"benchmarks":[', b"]}")),
    Case("layers of compression", "more than four times",
         lambda: [gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"[]")))))]),
    Case("a zstd window", "window over 128 MiB", lambda: [zstd([b"[]"], "--long=28")]),
]
