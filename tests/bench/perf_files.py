"""Makes perf.data files byte by byte, for what this machine's perf and processor cannot write."""

import struct
import subprocess
from dataclasses import dataclass
from typing import Optional, Sequence

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER) = (1 << bit for bit in range(17))
USUAL = IP | TID | TIME | PERIOD | CALLCHAIN | IDENTIFIER
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
BUILD_IDS, RELEASE, ARCH, EVENT_NAMES = 2, 4, 6, 12


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def text(value: str) -> bytes:
    data = value.encode(errors="surrogateescape")
    return data + bytes(8 - len(data) % 8)


def string(value: str) -> bytes:
    return struct.pack("<I", len(text(value))) + text(value)


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


def build_id(path: str, digits: str, mode: int = USER) -> bytes:
    raw = bytes.fromhex(digits)
    return record(67, struct.pack("<i20sB3x", -1, raw, len(raw)) + text(path), mode | 1 << 15)


@dataclass
class Event:
    name: str = "cpu-clock"
    config: int = 0
    id: int = 1
    fields: int = USUAL
    read_format: int = 0
    branches: int = 0
    registers: int = 0
    flags: int = 0

    def attr(self) -> bytes:
        sample_id_all = 1 << 18
        return struct.pack("<IIQQQQQ24xQQ40x", 1, 128, self.config, 1000, self.fields, self.read_format,
                           sample_id_all | self.flags, self.branches, self.registers)

    def pack(self, values: Sequence[tuple[int, bytes]]) -> bytes:
        return b"".join(value for bit, value in values if self.fields & bit)

    def sample(self, time: int, chain: Sequence[int], period: int = 1, pid: int = 7, mode: int = USER,
               counts: bytes = b"", branches: bytes = b"", stack: bytes = b"") -> bytes:
        address = next(address for address in chain if address < 2**64 - 4095)
        return record(9, self.pack([
            (IDENTIFIER, words(self.id)), (IP, words(address)), (TID, struct.pack("<ii", pid, pid)),
            (TIME, words(time)), (ADDR, words(0xbad)), (ID, words(self.id)), (STREAM_ID, words(0xbad)),
            (CPU, words(1)), (PERIOD, words(period)), (READ, counts), (CALLCHAIN, words(len(chain), *chain)),
            (RAW, struct.pack("<I12s", 12, b"\xff" * 12)), (BRANCH_STACK, branches), (STACK_USER, stack),
            (WEIGHT, words(0xbad)), (DATA_SRC, words(0xbad))]), mode)

    def note(self, kind: int, time: int, body: bytes, misc: int = USER) -> bytes:
        """Any other record of the kernel's."""
        return record(kind, body + self.pack([
            (TID, words(0)), (TIME, words(time)), (ID, words(self.id)), (STREAM_ID, words(0xbad)), (CPU, words(1)),
            (IDENTIFIER, words(self.id))]), misc)

    def mapping(self, time: int, start: int, path: str, pid: int = 7, size: int = 0x1000, offset: int = 0,
                inode: int = 5, misc: int = USER) -> bytes:
        return self.note(10, time, struct.pack("<iiQQQQQQII", pid, pid, start, size, offset, 0, inode, 0, 5, 2)
                         + text(path), misc)

    def naming(self, time: int, name: str, pid: int = 7, is_exec: bool = False) -> bytes:
        return self.note(3, time, struct.pack("<ii", pid, pid) + text(name), is_exec << 13)

    def fork(self, time: int, pid: int, parent: int) -> bytes:
        return self.note(7, time, struct.pack("<iiiiQ", pid, parent, pid, parent, time))

    def exit(self, time: int, pid: int) -> bytes:
        return self.note(4, time, struct.pack("<iiiiQ", pid, 1, pid, 1, time))


def names_of(events: Sequence[Event]) -> bytes:
    return struct.pack("<II", len(events), 128) + b"".join(
        event.attr() + struct.pack("<I", 1) + string(event.name) + words(event.id) for event in events)


def as_pipe(events: Sequence[Event], records: bytes, features: Optional[dict[int, bytes]] = None) -> bytes:
    features = {EVENT_NAMES: names_of(events), **(features or {})}
    return (b"PERFILE2" + words(16) + b"".join(record(64, event.attr() + words(event.id)) for event in events)
            + features.pop(BUILD_IDS, b"")
            + b"".join(record(80, words(number) + body) for number, body in features.items()) + records)


def as_file(events: Sequence[Event], records: bytes, features: Optional[dict[int, bytes]] = None) -> bytes:
    features = dict(sorted({EVENT_NAMES: names_of(events), **(features or {})}.items()))
    ids = words(*(event.id for event in events))
    table = b"".join(event.attr() + words(104 + 8 * index, 8) for index, event in enumerate(events))
    start = 104 + len(ids) + len(table)
    place, sections = start + len(records) + 16 * len(features), b""
    for body in features.values():
        sections += words(place, len(body))
        place += len(body)
    header = words(104, 144, 104 + len(ids), len(table), start, len(records), 0, 0,
                   sum(1 << number for number in features), 0, 0, 0)
    return b"PERFILE2" + header + ids + table + records + sections + b"".join(features.values())


def compressed(records: bytes, piece: int, padded: bool) -> bytes:
    """As perf record -z has them, in pieces of so many bytes. Since Linux 6.16 those are padded."""
    packed = subprocess.run(["zstd", "-c"], input=records, capture_output=True, check=True).stdout
    pieces = [packed[start:start + piece] for start in range(0, len(packed), piece)]
    return b"".join(record(83, words(len(part)) + part + bytes(-len(part) % 8)) if padded else record(81, part)
                    for part in pieces)
