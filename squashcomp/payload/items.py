"""Arrays of items that are not numbers, such as strings: the distinct items, and their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer, FieldReader
from squashcomp.container.parts import Part
from squashcomp.models.plane import PlaneSpec
from squashcomp.payload.general import GENERAL_METHODS, HEADER_DICTIONARY, unpack
from squashcomp.payload.planes import decode_plane, describe_plane, with_overhead


def opaque(array: NDArray[Any]) -> NDArray[np.void]:
    return array.view(f"V{array.itemsize}")


def decode_items(payload: Buffer, out: NDArray[Any]) -> None:
    fields, target = FieldReader(payload), opaque(out)
    distinct = fields.uint(out.size, "a count of distinct items")
    method = GENERAL_METHODS[fields.choice(len(GENERAL_METHODS), "a method")]
    size = (distinct or out.size) * out.itemsize
    listed = np.frombuffer(unpack(method, fields.blob(), size, HEADER_DICTIONARY), target.dtype)
    if distinct:
        target[...] = listed.take(decode_plane(fields.rest(), PlaneSpec(out.shape)), mode="clip")
    else:
        target[...] = listed.reshape(out.shape)
    fields.finish()


def describe_items(payload: Buffer, column: str) -> list[Part]:
    fields = FieldReader(payload)
    distinct, method = (
        fields.uint(),
        GENERAL_METHODS[fields.choice(len(GENERAL_METHODS), "a method")],
    )
    parts = [Part(column, "items", method.name.lower(), 0, len(fields.blob()))]
    if distinct:
        parts += describe_plane(fields.rest(), column, "item numbers")
    return with_overhead(parts, len(payload))
