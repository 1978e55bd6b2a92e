"""The cells of a column, and bulk operations on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import bit_length, get, get_word, to_int
from squashcomp.container.fields import Buffer
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.payload.table.pool import (
    TERMINATOR,
    Bytes,
    Integers,
    Mask,
    Spans,
    copy_bytes,
    indices_of,
    widen,
)

_ZERO, _NINE, _NEWLINE, _RETURN = b"09\n\r"
_WORD_BYTES = 8


@inline
def _same(text: Bytes, start: int, end: int, other: Bytes, other_start: int, size: int) -> bool:
    if end - start != size:
        return False
    index = 0
    while index < size and text[start + index] == other[other_start + index]:
        index += 1
    return index == size


@inline
def is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@inline
def _hash(text: Bytes, start: int, end: int) -> int:
    code, words_end = 0, end - (end - start) % _WORD_BYTES
    for at in range(start, words_end, _WORD_BYTES):
        code = chain(code, to_int(get_word(text, at)))
    rest = 1
    for at in range(words_end, end):
        rest = rest << 8 | get(text, at)
    return chain(code, rest)


@kernel
def _intern(
    text: Bytes, spans: Spans, slots: Spans, ids: Spans, distinct: Spans, counts: Integers
) -> int:
    found, bits = 0, bit_length(len(slots) - 1)
    for row in range(len(spans)):
        start, end = spans[row, 0], spans[row, 1]
        slot = hash_bits(_hash(text, widen(start), widen(end)), bits)
        while slots[slot]:
            known = slots[slot] - 1
            if _same(text, distinct[known, 0], distinct[known, 1], text, start, end - start):
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            distinct[found, 0], distinct[found, 1] = start, end
            counts[found] = 0
            found += 1
            slots[slot] = found
        ids[row] = slots[slot] - 1
        counts[slots[slot] - 1] += 1
    return found


@kernel
def _compare(text: Bytes, spans: Spans, other: Bytes, other_spans: Spans, equal: Mask) -> None:
    for row in range(len(spans)):
        start, end = other_spans[row, 0], other_spans[row, 1]
        equal[row] = _same(text, spans[row, 0], spans[row, 1], other, start, end - start)


@kernel
def _gather(text: Bytes, spans: Spans, terminated: bool, out: Bytes) -> None:
    at = 0
    for row in range(len(spans)):
        at = copy_bytes(text, spans[row, 0], spans[row, 1], out, at)
        if terminated:
            out[at] = TERMINATOR
            at += 1


@dataclass(frozen=True)
class Cells:
    """Pieces of one text."""

    text: Bytes
    spans: Spans

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: int) -> bytes:
        start, end = self.spans[index].tolist()
        return self.text[start:end].tobytes()

    @property
    def lengths(self) -> Spans:
        return self.spans[:, 1] - self.spans[:, 0]

    def take(self, indices: NDArray[Any]) -> "Cells":
        return Cells(self.text, self.spans.take(indices, axis=0))

    def sample(self, most: int) -> "Cells":
        return self if len(self.spans) <= most else self.take(evenly_spaced(len(self.spans), most))

    def intern(self) -> tuple["Cells", Spans, Integers]:
        """The distinct cells in order of appearance, each cell's index in them, their counts."""
        rows = len(self.spans)
        slots, distinct = np.zeros(2 << rows.bit_length(), np.int32), np.empty((rows, 2), np.int32)
        ids, counts = np.empty(rows, np.int32), np.empty(rows, np.int64)
        found = _intern(self.text, self.spans, slots, ids, distinct, counts)
        return Cells(self.text, distinct[:found].copy()), ids, counts[:found].copy()

    def equal(self, other: "Cells") -> Mask:
        equal = np.empty(len(self.spans), np.bool_)
        _compare(self.text, self.spans, other.text, other.spans, equal)
        return equal

    def gather(self, *, terminated: bool = True) -> bytes:
        """All the cells, one after another."""
        out = np.empty(int(self.lengths.sum()) + terminated * len(self.spans), np.uint8)
        _gather(self.text, self.spans, terminated, out)
        return out.tobytes()


def distinct_share(data: Buffer) -> float:
    """The share of a text that is left if each line is kept only once."""
    text = np.frombuffer(data, np.uint8).copy()
    edges = np.append(0, np.append(indices_of((text == _NEWLINE) | (text == _RETURN)), len(text)))
    lines = Cells(text, np.column_stack([edges[:-1], edges[1:]]).astype(np.int32))
    return int(lines.intern()[0].lengths.sum()) / len(text)


def evenly_spaced(count: int, most: int) -> Integers:
    """At most so many indices, evenly spaced below a count."""
    if count <= most:
        return np.arange(count)
    return np.arange(1, 2 * most, 2) * count // (2 * most)
