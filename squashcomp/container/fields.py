"""The small fields that headers and stored parameters are made of.

Integers are LEB128 varints. Every read is checked, and counts are read against a stated limit, so
that nonsense is refused before anything is allocated for it.
"""

import struct

from squashcomp.errors import corrupt, require, require_known

Buffer = bytes | bytearray | memoryview

# Frozen: stored files depend on these constants.
MAX_VARINT_BYTES = 19  # holds the exact sum of any block of 64-bit values
_SHIFTS = tuple(range(0, 7 * MAX_VARINT_BYTES, 7))


class FieldWriter:
    """Appends fields to a growing byte string."""

    def __init__(self) -> None:
        self._data = bytearray()

    def __len__(self) -> int:
        return len(self._data)

    def getvalue(self) -> bytes:
        return bytes(self._data)

    def uint(self, value: int) -> None:
        while value > 0x7F:
            self._data.append(value & 0x7F | 0x80)
            value >>= 7
        self._data.append(value)

    def sint(self, value: int) -> None:
        self.uint(2 * value if value >= 0 else -2 * value - 1)

    def float64(self, value: float) -> None:
        self._data += struct.pack("<d", value)

    def raw(self, data: Buffer) -> None:
        self._data += data

    def blob(self, data: Buffer) -> None:
        """Bytes with their length in front."""
        self.uint(len(data))
        self._data += data


class FieldReader:
    """Reads back what a `FieldWriter` wrote, raising `CorruptDataError` on anything else."""

    def __init__(self, data: Buffer) -> None:
        self._data = memoryview(data)
        self.position = 0

    @property
    def remaining(self) -> int:
        return len(self._data) - self.position

    def uint(self, limit: int | None = None, what: str = "a number") -> int:
        """An unsigned integer, which may be at most `limit`."""
        data, position, value = self._data, self.position, 0
        for shift in _SHIFTS:
            if position == len(data):
                raise corrupt("a field is cut short")
            byte, position = data[position], position + 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        self.position = position
        if byte >= 0x80 or (limit is not None and value > limit):
            raise corrupt(f"{what} is out of range")
        return value

    def choice(self, count: int, what: str) -> int:
        """The id of one of `count` things, to which a later release may add."""
        value = self.uint(None, what)
        require_known(value < count, what)
        return value

    def sint(self, bits: int = 64, what: str = "a number") -> int:
        """A signed integer that fits two's complement of the given width."""
        folded = self.uint((1 << bits) - 1, what)
        return folded >> 1 if folded % 2 == 0 else -(folded >> 1) - 1

    def float64(self) -> float:
        return float(struct.unpack("<d", self.raw(8))[0])

    def raw(self, size: int) -> memoryview:
        start, end = self.position, self.position + size
        if not start <= end <= len(self._data):
            raise corrupt("a field is cut short")
        self.position = end
        return self._data[start:end]

    def blob(self) -> memoryview:
        return self.raw(self.uint())

    def rest(self) -> memoryview:
        return self.raw(len(self._data) - self.position)

    def finish(self) -> None:
        require(self.remaining == 0, "unexpected bytes after the last field")
