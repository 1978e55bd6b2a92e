"""Columns of equal length ⇄ a payload. Each column may be predicted from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.parts import Part
from squashcomp.pipeline.arrays import decode_array, describe_array, encode_array


@dataclass(frozen=True)
class Column:
    """What both sides know about a column before its values are coded."""

    name: str  # for accounts only; it is not stored
    dtype: np.dtype[Any]
    # An earlier, ungated integer column. Where that is negative, this one has no value: whatever
    # stands there costs nothing, and what it decodes to is unspecified.
    gate: int | None = None


def encode_columns(columns: Sequence[Column], values: Sequence[NDArray[Any]], level: str) -> bytes:
    out = FieldWriter()
    for array in values:
        out.blob(encode_array(array, level))
    return out.getvalue()


def decode_columns(payload: Buffer, columns: Sequence[Column], rows: int) -> list[NDArray[Any]]:
    fields = FieldReader(payload)
    return [decode_array(fields.blob(), column.dtype, (rows,)) for column in columns]


def describe_columns(payload: Buffer, columns: Sequence[Column], rows: int) -> list[Part]:
    fields = FieldReader(payload)
    parts = []
    for column in columns:
        start = fields.position
        (part,) = describe_array(fields.blob(), column.dtype, (rows,))
        framing = fields.position - start - part.size
        parts.append(Part(column.name, part.transform, part.model, framing, part.size))
    return parts
