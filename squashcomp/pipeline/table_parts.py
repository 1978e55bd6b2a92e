"""Where the bytes of a table's payload went, for `info` and the bit ledger."""

from dataclasses import replace

from squashcomp.container.fields import Buffer, FieldReader
from squashcomp.container.limits import MAX_BLOCK_BYTES
from squashcomp.container.parts import Part
from squashcomp.payload.columns import describe_columns
from squashcomp.payload.table.codec import find_routes, read_groups, read_head
from squashcomp.search.table.names import Headings, series_names


def describe_table(payload: Buffer, earlier: Headings | None = None) -> list[Part]:
    """Where a payload's bytes went, without decoding its columns."""
    fields = FieldReader(payload)
    head = read_head(fields, MAX_BLOCK_BYTES)
    names = series_names(head.layout, head.text, earlier)
    routes = find_routes(head.layout, head.named, names)
    parts = [Part("layout and text", "none", head.method, 0, fields.position)]
    for group, coded, shape in read_groups(fields, head.layout, routes):
        from squashcomp.codes.blocks import describe_matrix

        first, *others = describe_matrix(coded, shape)
        framing = fields.position - len(coded) - sum(part.size for part in parts)
        first = replace(first, parameter_bytes=first.parameter_bytes + framing)
        name = ", ".join(names[index] for index in group)
        parts += [replace(part, column=name) for part in (first, *others)]
    if routes.modelled:
        parts += describe_columns(fields.rest(), routes.columns)
    fields.finish()
    return parts


def named_payloads(payload: Buffer) -> list[tuple[Buffer, tuple[int, int]]]:
    """What a payload holds under a named code: int64 matrices, each with its shape."""
    fields = FieldReader(payload)
    head = read_head(fields, MAX_BLOCK_BYTES)
    groups = read_groups(fields, head.layout, find_routes(head.layout, head.named))
    return [(coded, shape) for _, coded, shape in groups]
