"""A plane ⇄ a tree of transforms with models at its leaves.

A node is a tag, its parameters, and its parts: each but the last with its length in front.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.parts import Part
from squashcomp.errors import require, require_known
from squashcomp.models import listing, short
from squashcomp.models.frame import INTEGER, Frame
from squashcomp.models.linear import codec as linear
from squashcomp.pipeline.budget import spend_on_plane
from squashcomp.transforms.base import Transform
from squashcomp.transforms.dictionary import Dictionary
from squashcomp.transforms.digits import Significant, Widened
from squashcomp.transforms.float_bits import RAW, FixedPoint, Ordered
from squashcomp.transforms.masks import Constant, Masked
from squashcomp.transforms.printed import PrintedSingles
from squashcomp.transforms.repeats import Repeats
from squashcomp.transforms.runs import Runs, Sparse
from squashcomp.transforms.scaled import Scaled
from squashcomp.transforms.steps import Difference, Step

MAX_DEPTH = 13
SIDE_DEPTH = 3  # what a side part adds to the depth, which keeps a whole tree small


class Model(IntEnum):
    RAW = 0
    LIST = 1
    SHORT = 2
    LINEAR = 3
    MIXTURE = 4


_DECODERS = {Model.LIST: listing.decode, Model.SHORT: short.decode, Model.LINEAR: linear.decode}

FIRST_TRANSFORM = 8
# A transform's tag is FIRST_TRANSFORM plus its place here, so new ones go at the end.
TRANSFORMS: tuple[type[Transform], ...] = (
    Constant,
    Sparse,
    Runs,
    Masked,
    Dictionary,
    Repeats,
    Step,
    Difference,
    Scaled,
    Widened,
    Significant,
    Ordered,
    FixedPoint,
    PrintedSingles,
)
_CONSTANT_TAG = bytes([FIRST_TRANSFORM + TRANSFORMS.index(Constant)])


def part_depths(kind: type[Transform], depth: int) -> list[int]:
    return [depth + (SIDE_DEPTH if name else 1) for name in kind.PARTS]


def leaf(model: Model, payload: Buffer) -> bytes:
    return b"".join([bytes([model]), payload])


def branch(transform: Transform, parts: list[bytes]) -> bytes:
    out = FieldWriter()
    out.uint(FIRST_TRANSFORM + TRANSFORMS.index(type(transform)))
    transform.write(out)
    for part in parts[:-1]:
        out.blob(part)
    return b"".join([out.getvalue(), *parts[-1:]])


def _read_node(
    fields: FieldReader, depth: int
) -> tuple[Model | Transform, Iterator[tuple[memoryview, int]]]:
    """What a node is, and its parts with their depths."""
    tag = fields.choice(FIRST_TRANSFORM + len(TRANSFORMS), "a transform")
    if tag < FIRST_TRANSFORM:
        require_known(tag <= max(Model), "a model")
        return Model(tag), iter(())
    kind = TRANSFORMS[tag - FIRST_TRANSFORM]
    require(depth <= MAX_DEPTH or kind in (Constant, Ordered), "transforms are nested too deeply")
    transform = kind.read(fields)
    parts = [fields.blob() for _ in kind.PARTS[:-1]] + [fields.rest() for _ in kind.PARTS[-1:]]
    fields.finish()
    return transform, zip(parts, part_depths(kind, depth), strict=True)


def _decode_leaf(model: Model, fields: FieldReader, frame: Frame) -> NDArray[Any]:
    if model == Model.RAW:
        require(frame.dtype == RAW and fields.remaining == frame.size, "raw bits of the wrong size")
        return np.frombuffer(fields.rest(), RAW)
    require(frame.dtype == INTEGER and frame.size > 0, "a model cannot code this plane")
    if model == Model.MIXTURE:
        from squashcomp.models.mixing import codec as mixing  # most jobs need not load it

        return mixing.decode(fields, frame)
    return _DECODERS[model](fields, frame)


def decode_plane(payload: Buffer, frame: Frame, depth: int = 0) -> NDArray[Any]:
    """The values, contiguous. Floating-point warnings are the caller's to silence."""
    fields = FieldReader(payload)
    node, parts = _read_node(fields, depth)
    if node is not Model.RAW:  # which is a view of the stream's own bytes
        spend_on_plane(frame.size)
    if isinstance(node, Model):
        return _decode_leaf(node, fields, frame)
    require(frame.dtype.kind in node.KINDS, "a transform does not fit its plane")
    require(frame.size > 0 or isinstance(node, Constant), "an empty plane is transformed")

    def next_plane(part_frame: Frame) -> NDArray[Any]:
        part, part_depth = next(parts)
        return decode_plane(part, part_frame, part_depth)

    return node.join(frame, next_plane)


def describe_plane(payload: Buffer, column: str, path: str = "", depth: int = 0) -> list[Part]:
    """A `Part` for each leaf. A transform's own bytes count with the part that carries on."""
    fields = FieldReader(payload)
    node, parts = _read_node(fields, depth)
    if isinstance(node, Model):
        parameters = fields.uint() if node in (Model.LINEAR, Model.MIXTURE) else 0
        stored = min(parameters + fields.position, len(payload))
        return [Part(column, path or "none", node.name.lower(), stored, len(payload) - stored)]
    if isinstance(node, Constant):
        return [Part(column, path or "none", "constant", len(payload), 0)]
    path = f"{path} > {node.NAME}" if path else node.NAME
    main, sides = [], []
    for name, (part, part_depth) in zip(node.PARTS, parts, strict=True):
        if not name:
            main += describe_plane(part, column, path, part_depth)
        elif part[:1] != _CONSTANT_TAG:  # a constant side part is just a parameter
            sides += describe_plane(part, column, f"{path} ({name})", part_depth)
    return with_overhead(main + sides, len(payload))


def with_overhead(parts: list[Part], size: int) -> list[Part]:
    """The parts, with whatever they leave of `size` added to the first one's parameters."""
    first, rest = parts[0], size - sum(part.size for part in parts)
    stored = first.parameter_bytes + rest
    return [Part(first.column, first.transform, first.model, stored, first.coded_bytes), *parts[1:]]
