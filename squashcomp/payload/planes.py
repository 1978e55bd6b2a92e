"""A plane ⇄ a tree of transforms with models at its leaves.

A node is an id, its parameters, and its parts: each but the last with its length in front.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.parts import Part
from squashcomp.errors import require, require_known
from squashcomp.models import raw
from squashcomp.models.plane import INTEGER, PlaneSpec
from squashcomp.payload.budget import spend_on_plane
from squashcomp.payload.ids import MODELS, TRANSFORMS, Model, id_of, load_model
from squashcomp.transforms.base import Transform
from squashcomp.transforms.float_bits import Ordered
from squashcomp.transforms.masks import Constant

# Frozen: stored files depend on these constants.
MAX_DEPTH = 13
SIDE_DEPTH = 3  # what a side part adds to the depth, which keeps a whole tree small


def part_depths(kind: type[Transform], depth: int) -> list[int]:
    return [depth + (SIDE_DEPTH if name else 1) for name in kind.PARTS]


def leaf(model: Model, payload: Buffer) -> bytes:
    out = FieldWriter()
    out.uint(id_of(model.__name__))
    return b"".join([out.getvalue(), payload])


def branch(transform: Transform, parts: list[bytes]) -> bytes:
    out = FieldWriter()
    out.uint(id_of(type(transform)))
    transform.write(out)
    for part in parts[:-1]:
        out.blob(part)
    return b"".join([out.getvalue(), *parts[-1:]])


def _read_node(
    fields: FieldReader, depth: int
) -> tuple[Model | Transform, Iterator[tuple[memoryview, int]]]:
    """What a node is, and its parts with their depths."""
    node_id = fields.uint()
    if node_id in MODELS:
        return load_model(node_id), iter(())
    require_known(node_id in TRANSFORMS, "a model or transform")
    kind = TRANSFORMS[node_id]
    require(depth <= MAX_DEPTH or kind in (Constant, Ordered), "transforms are nested too deeply")
    transform = kind.read(fields)
    parts = [fields.blob() for _ in kind.PARTS[:-1]] + [fields.rest() for _ in kind.PARTS[-1:]]
    fields.finish()
    return transform, zip(parts, part_depths(kind, depth), strict=True)


def decode_plane(payload: Buffer, spec: PlaneSpec, depth: int = 0) -> NDArray[Any]:
    """The values, contiguous. Floating-point warnings are the caller's to silence."""
    fields = FieldReader(payload)
    node, parts = _read_node(fields, depth)
    if node is raw:  # a view of the stream's own bytes, which takes no work
        return raw.decode(fields, spec)
    if spec.dtype.kind == "i" and spec.dtype != INTEGER and not node.WRAPS:
        return decode_plane(payload, replace(spec, dtype=INTEGER), depth).astype(spec.dtype)
    spend_on_plane(spec.size)
    if not isinstance(node, Transform):
        require(spec.dtype.kind == "i" and spec.size > 0, "a model cannot code this plane")
        return node.decode(fields, spec)
    require(spec.dtype.kind in node.KINDS, "a transform does not fit its plane")
    require(spec.size > 0 or isinstance(node, Constant), "an empty plane is transformed")

    def next_plane(part_spec: PlaneSpec) -> NDArray[Any]:
        part, part_depth = next(parts)
        return decode_plane(part, part_spec, part_depth)

    return node.join(spec, next_plane)


def uses_links(payload: Buffer, depth: int = 0) -> bool:
    """Whether any of a plane's models looks at earlier columns."""
    node, parts = _read_node(FieldReader(payload), depth)
    if isinstance(node, Transform):
        return any(uses_links(*part) for part in parts)
    return node.USES_LINKS


def describe_plane(payload: Buffer, column: str, path: str = "", depth: int = 0) -> list[Part]:
    """A `Part` for each leaf. A transform's own bytes count with the part that carries on."""
    fields = FieldReader(payload)
    node, parts = _read_node(fields, depth)
    if not isinstance(node, Transform):
        stored = min(node.describe(fields) + fields.position, len(payload))
        return [Part(column, path or "none", node.NAME, stored, len(payload) - stored)]
    if isinstance(node, Constant):
        return [Part(column, path or "none", "constant", len(payload), 0)]
    path = f"{path} > {node.NAME}" if path else node.NAME
    main, sides = [], []
    for name, (part, part_depth) in zip(node.PARTS, parts, strict=True):
        if not name:
            main += describe_plane(part, column, path, part_depth)
        elif part[:1] != bytes([id_of(Constant)]):  # a constant side part is just a parameter
            sides += describe_plane(part, column, f"{path} ({name})", part_depth)
    return with_overhead(main + sides, len(payload))


def with_overhead(parts: list[Part], size: int) -> list[Part]:
    """The parts, with whatever they leave of `size` added to the first one's parameters."""
    first, rest = parts[0], size - sum(part.size for part in parts)
    stored = first.parameter_bytes + rest
    return [Part(first.column, first.transform, first.model, stored, first.coded_bytes), *parts[1:]]
