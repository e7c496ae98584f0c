"""Prints the events of a capture as JSON. It follows man/sgpt.5.md and shares no code with the real reader."""

import io
import json
import struct
import subprocess
import sys
import zlib


def varint(stream):
    value, shift = 0, 0
    while True:
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


def varints(stream, count):
    return [varint(stream) for _ in range(count)]


def after(previous, stream):
    code = varint(stream)
    return (previous + ((code >> 1) ^ -(code & 1))) % 2**64


def string(stream):
    return stream.read(varint(stream)).decode()


def unpack(payload):
    """The contents of the first zstd frame, and of the second if there is one."""
    def zstd(data):
        return subprocess.run(["zstd", "-dc"], input=data, capture_output=True)

    # The second frame starts at the first magic number before which there is a whole frame.
    starts = [at for at in range(1, len(payload)) if payload.startswith(payload[:4], at)] + [len(payload)]
    second = next(at for at in starts if zstd(payload[:at]).returncode == 0)
    return zstd(payload[:second]).stdout, zstd(payload[second:]).stdout


def measures_of_events(stream):
    """Yields a dictionary from names to values for each event that has measures."""
    names = ["", "cpu_ns", "frame", "gpu_frame", "graph", "cpu"]
    for _ in range(varint(stream)):
        _, name, _ = varint(stream), string(stream), string(stream)  # Between its kind and its unit.
        names.append(name)
    columns = [io.BytesIO(stream.read(size)) for size in varints(stream, len(names))]
    while True:
        yield {names[number]: varint(columns[number]) for number in iter(lambda: varint(columns[0]), 0)}


def decode(payload):
    columns, text = unpack(payload)
    head = io.BytesIO(columns)
    _, _, count = varints(head, 3)
    (start,) = struct.unpack("<q", head.read(8))
    tables, order, steps, after_open, after_other, values, ids = (
        io.BytesIO(head.read(size)) for size in varints(head, 7))
    measures = measures_of_events(head)
    texts = iter(text.decode().split("\n"))
    strings = [""] + [string(tables) for _ in range(varint(tables))]
    tracks = [None] + [varints(tables, 11) for _ in range(varint(tables))]
    varints(tables, 7 * varint(tables))
    shapes = [varints(tables, 8) for _ in range(varint(tables))]
    turns = varints(order, count)
    by_track = {track: [] for track in sorted(turns)}
    for track, events in by_track.items():
        time, value, identity, opened, stack, wanted = start, 0, 0, False, [], turns.count(track)
        while len(events) < wanted or stack:
            step = varint(steps)
            time = after(time, after_open if opened else after_other)
            opened = False
            if step == 0:
                span = stack.pop()
                span["value"] = time - span["time"]
                continue
            kind, has, *_, name = shapes[step - 1]
            event = {"kind": kind, "name": strings[name], "track": strings[tracks[track][6]], "time": time}
            if has & 1:
                event["value"] = value = after(value, values)
            if has & 2:
                event["id"] = identity = after(identity, ids)
            if has & 4:
                event["text"] = next(texts)
            if has & 8:
                event["measures"] = next(measures)
            opened = kind in (1, 3)
            stack += [event] * opened
            events.append(event)
    return [by_track[track].pop(0) for track in turns]


def main():
    with open(sys.argv[1], "rb") as file:
        magic, version, _, flags, checksum, directory, _ = struct.unpack("<4sHHIIQQ", file.read(32))
        assert (magic, version, flags, checksum) == (b"SGPT", 2, 1, zlib.crc32(b"SGPT\2\0\1\0"))
        events, kind = [], b""
        while kind != b"dire":
            offset, header = file.tell(), file.read(16)
            sync, kind, size, checksum = struct.unpack("<4s4sII", header)
            payload = file.read(size)
            assert (sync, checksum) == (b"SREC", zlib.crc32(header[4:12] + payload))
            events += decode(payload) if kind == b"evts" else []
        assert offset == directory == struct.unpack_from("<Q", payload)[0]
    print(json.dumps(events))


main()
