"""Makes pprof profiles from the schema, in the several ways that protobuf allows."""

from dataclasses import dataclass, field
from typing import Iterable


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def member(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values: int | bytes) -> bytes:
    """With the fields 1, 2 and so on."""
    return b"".join(member(number, value) for number, value in enumerate(values, 1))


@dataclass
class Profile:
    types: str  # As in "samples/count cpu/nanoseconds".
    packed: bool = True
    strings: list[str] = field(default_factory=lambda: [""])
    fields: list[bytes] = field(default_factory=list)
    locations: dict[str, int] = field(default_factory=dict)

    def string(self, text: str) -> int:
        if text not in self.strings:
            self.strings.append(text)
        return self.strings.index(text)

    def value_type(self, text: str) -> bytes:
        return message(*map(self.string, text.split("/")))

    def set(self, number: int, text: str) -> "Profile":
        self.fields.append(member(number, self.string(text)))
        return self

    def period(self, value_type: str, period: int) -> "Profile":
        self.fields += [member(11, self.value_type(value_type)), member(12, period)]
        return self

    def location(self, text: str) -> int:
        """A function; "outer>inner" if one is inlined in the other; or an address."""
        if text not in self.locations:
            self.locations[text] = number = 1000 - 7 * len(self.locations)
            lines = b""
            for name in [] if text.startswith("0x") else reversed(text.split(">")):
                function = 1 + len(self.fields)
                self.fields.append(member(5, message(function, self.string(name), 0, self.string("game.go"))))
                lines += member(4, message(function, 12))
            self.fields.append(member(4, message(number, 9, 0 if lines else int(text, 16)) + lines))
        return self.locations[text]

    def numbers(self, number: int, values: Iterable[int]) -> bytes:
        if self.packed:
            return member(number, b"".join(map(varint, values)))
        return b"".join(member(number, value) for value in values)

    def add(self, path: str, *values: int, **labels: str | int) -> "Profile":
        sample = self.numbers(1, [self.location(step) for step in reversed(path.split(";"))]) + self.numbers(2, values)
        for key, value in labels.items():
            label = (self.string(value),) if isinstance(value, str) else (0, value)
            sample += member(3, message(self.string(key), *label))
        self.fields.append(member(2, sample))
        return self

    def parts(self) -> list[list[bytes]]:
        """The sample types and the strings, whose order counts, and then all the other fields."""
        types = [member(1, self.value_type(text)) for text in self.types.split()]
        mapping = member(3, message(9, 0x400000, 0x500000, 0x1000, self.string("/opt/game/libfx.so"), 0, 1))
        return [types, [member(6, text.encode()) for text in self.strings], [mapping, *self.fields]]

    def encoded(self) -> bytes:
        types, strings, others = self.parts()
        return b"".join(types + others + strings)
