"""Columns of equal length ⇄ a payload. Each column may be predicted from earlier ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer, FieldReader
from squashcomp.container.parts import Part
from squashcomp.errors import require
from squashcomp.models.plane import Floats, Mask, PlaneSpec, held_over
from squashcomp.payload.budget import spend_on_plane
from squashcomp.payload.dtypes import from_plane, plane_dtype
from squashcomp.payload.planes import decode_plane, describe_plane, with_overhead
from squashcomp.transforms.base import bits_of, safe_numbers

# Frozen: stored files depend on these constants.
MAX_REFERENCES = 6
MAX_CONTEXTS = 3
COPY = 0  # in place of a column's size; no plane is empty

_LINK_KINDS = (MAX_REFERENCES + 1) * (MAX_CONTEXTS + 1)
_LARGEST = 2.0**64  # a larger reference counts as absent, so that products of them stay finite


@dataclass(frozen=True)
class Links:
    """Indices of earlier columns, the most useful first."""

    references: tuple[int, ...] = ()
    contexts: tuple[int, ...] = ()


@dataclass(frozen=True)
class Column:
    """What both sides know about a column before its values are coded."""

    name: str  # for accounts only; it is not stored
    dtype: np.dtype[Any]  # any that `plane_dtype` accepts
    # An earlier, ungated integer column. Where that is negative, this one has no value: whatever
    # stands there costs nothing, and what it decodes to is unspecified.
    gate: int | None = None


class KnownColumns:
    """The columns so far, as later ones see them."""

    def __init__(self, columns: Sequence[Column], rows: int) -> None:
        self._columns, self._rows = columns, rows
        self.values: list[NDArray[Any]] = []
        self._numbers: dict[int, Floats] = {}

    def absent(self, index: int) -> Mask | None:
        gate = self._columns[index].gate
        absent = None if gate is None else self.values[gate] < 0
        return absent if absent is not None and absent.any() else None

    def numbers(self, index: int) -> Floats:
        """Finite everywhere, and the same whatever stands in the absent places."""
        if index not in self._numbers:
            numbers, absent = safe_numbers(self.values[index]), self.absent(index)
            if self.values[index].dtype.kind == "f":
                wild = ~(np.abs(numbers) < _LARGEST)
                if wild.any():
                    absent = wild if absent is None else absent | wild
            self._numbers[index] = held_over(numbers, absent)
        return self._numbers[index]

    def spec(self, index: int, links: Links) -> PlaneSpec:
        return PlaneSpec(
            (self._rows,),
            plane_dtype(self._columns[index].dtype),
            self.absent(index),
            tuple(self.numbers(other) for other in links.references),
            tuple(bits_of(self.numbers(other)) for other in links.contexts),
        )


def _read_columns(payload: Buffer, count: int) -> Iterator[tuple[Links | int, memoryview, int]]:
    """Each column's links or the column that it copies, its plane, and all the bytes it takes."""
    fields = FieldReader(payload)
    for index in range(count):
        start = fields.position
        if (head := fields.uint()) == COPY:
            original = index - 1 - fields.uint(index - 1, "a copied column")
            yield original, fields.raw(0), fields.position - start
            continue
        size, linked = divmod(head, 2)
        kinds = fields.uint(_LINK_KINDS - 1, "a count of links") if linked else 0
        require(index > 0 or not kinds, "the first column is linked")
        references, contexts = (
            tuple(index - 1 - fields.uint(index - 1, "a link") for _ in range(number))
            for number in divmod(kinds, MAX_CONTEXTS + 1)
        )
        yield Links(references, contexts), fields.raw(size), fields.position - start
    fields.finish()


@np.errstate(all="ignore")
def decode_columns(payload: Buffer, columns: Sequence[Column], rows: int) -> list[NDArray[Any]]:
    known = KnownColumns(columns, rows)
    for index, (links, plane, _) in enumerate(_read_columns(payload, len(columns))):
        if isinstance(links, Links):
            known.values.append(decode_plane(plane, known.spec(index, links)))
        else:
            alike = known.values[links].dtype == plane_dtype(columns[index].dtype)
            require(alike, "a column copies one of another type")
            spend_on_plane(rows)
            known.values.append(known.values[links].copy())
    return [
        values if values.dtype == column.dtype else from_plane(values, np.empty(rows, column.dtype))
        for values, column in zip(known.values, columns, strict=True)
    ]


def describe_columns(payload: Buffer, columns: Sequence[Column]) -> list[Part]:
    parts = []
    for column, (links, plane, size) in zip(
        columns, _read_columns(payload, len(columns)), strict=True
    ):
        if isinstance(links, Links):
            parts += with_overhead(describe_plane(plane, column.name), size)
        else:
            parts.append(Part(column.name, "none", "copy", size, 0))
    return parts
