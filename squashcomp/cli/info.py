"""The command `info`: what a compressed file holds, and where its bytes went."""

import dataclasses
import json
import math
import shutil
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from squashcomp.cli import flags
from squashcomp.cli.inputs import only_source
from squashcomp.cli.messages import plain
from squashcomp.container.parts import Part

if TYPE_CHECKING:
    from squashcomp.pipeline.describe import StreamInfo

MIN_LABEL_COLUMNS = 20
NAME_ENDS = 32  # a longer heading shows so many characters of its start and its end
MINOR_SHARE = 0.01  # a column below this gets one row, however many series it became
KINDS = {
    "array": "an array",
    "npy": "a .npy file",
    "wav": "a WAV file",
    "raw": "headerless binary",
    "table": "delimited text",
    "bytes": "unrecognised bytes",
}


class _Row(NamedTuple):
    label: str
    size: int
    parameter_bytes: int | None = None
    is_detail: bool = False  # of the row above


def info(file: flags.File, as_json: flags.Json = False) -> None:
    """Show what FILE holds, and where its bytes went."""
    from squashcomp.pipeline.describe import describe_stream

    with only_source(file) as source:
        streams = describe_stream(source)
    if as_json:
        whole = {"file": source.name, "packed_bytes": source.size}
        print(json.dumps(whole | {"streams": list(map(_fields, streams))}, indent=2))
        return

    print(plain(source.name))
    for number, stream in enumerate(streams, 1):
        if len(streams) > 1:
            print(f"\nstream {number} of {len(streams)}")
        print(_overview(stream), *_ledger(stream), sep="\n")


def _fields(stream: "StreamInfo") -> dict[str, Any]:
    dtype = None if stream.dtype is None else str(stream.dtype)
    return dataclasses.asdict(stream) | {"dtype": dtype}


def _overview(stream: "StreamInfo") -> str:
    content = KINDS[stream.kind]
    packed = f"{stream.packed_bytes:,} bytes ({stream.original_bytes / stream.packed_bytes:.2f}x)"
    if stream.shape is not None:
        dtype = "int24" if stream.int24 else stream.dtype
        content += plain(f": {dtype}, shape {stream.shape}")
        if values := math.prod(stream.shape):
            packed += f", {8 * stream.packed_bytes / values:.3f} bits a value"
    return (
        f"content     {content}\n"
        f"original    {stream.original_bytes:,} bytes\n"
        f"compressed  {packed}\n"
        f"blocks      {stream.blocks:,}\n"
    )


def _route(part: Part) -> str:
    return part.model if part.transform in ("", "none") else f"{part.transform} > {part.model}"


def _short(name: str) -> str:
    return name if len(name) <= 2 * NAME_ENDS + 3 else f"{name[:NAME_ENDS]}...{name[-NAME_ENDS:]}"


def _ledger_rows(stream: "StreamInfo") -> Iterator[_Row]:
    columns: dict[str, list[Part]] = {}
    for part in stream.parts:
        columns.setdefault(part.column, []).append(part)
    for column, parts in columns.items():
        name, parameters = _short(column), sum(part.parameter_bytes for part in parts)
        parts.sort(key=lambda part: -part.size)
        size = sum(part.size for part in parts)
        if not name:
            yield from (_Row(_route(part), part.size, part.parameter_bytes) for part in parts)
        elif len(parts) == 1:
            yield _Row(f"{name}: {_route(parts[0])}", size, parameters)
        elif size < MINOR_SHARE * stream.packed_bytes:
            yield _Row(f"{name}: {len(parts)} small parts", size, parameters)
        else:
            yield _Row(name, size, parameters)
            for part in parts:
                yield _Row(_route(part), part.size, part.parameter_bytes, is_detail=True)
    yield _Row("container", stream.container_bytes)
    yield _Row("total", stream.packed_bytes)


def _ledger(stream: "StreamInfo") -> Iterator[str]:
    """Figures come first, so that long names and chains of transforms cannot push them aside."""
    digits = max(len(f"{stream.packed_bytes:,}"), len("bytes"))
    heading = f"{'bytes':>{digits}}   share  parameters  "
    room = max(shutil.get_terminal_size().columns - len(heading), MIN_LABEL_COLUMNS)
    yield f"{heading}transforms > model"
    for label, size, parameters, detail in _ledger_rows(stream):
        share = "" if detail else f"{size / stream.packed_bytes:.1%}"
        stored = "" if parameters is None else f"{parameters:,}"
        figures = f"{size:{digits},}  {share:>6}  {stored:>10}  "
        indent = "  " * detail
        for line in textwrap.wrap(indent + plain(label), room, subsequent_indent="    ") or [""]:
            yield figures + line
            figures = " " * len(figures)
