"""The command `info`: what a compressed file holds, and where its bytes went."""

import dataclasses
import json
import math
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from squashcomp.cli import flags
from squashcomp.cli.inputs import only_source
from squashcomp.cli.messages import plain

if TYPE_CHECKING:
    from rich.table import Table

    from squashcomp.pipeline.describe import StreamInfo

KINDS = {
    "array": "an array",
    "npy": "a .npy file",
    "wav": "a WAV file",
    "raw": "headerless binary",
    "table": "delimited text",
    "bytes": "unrecognised bytes",
}


def info(
    file: flags.File,
    as_json: Annotated[bool, Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Show what FILE holds, and where its bytes went."""
    from squashcomp.pipeline.describe import describe_stream

    with only_source(file) as source:
        streams = describe_stream(source)
    if as_json:
        whole = {"file": source.name, "packed_bytes": source.size}
        print(json.dumps(whole | {"streams": list(map(_fields, streams))}, indent=2))
        return

    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    print(plain(source.name))
    for number, stream in enumerate(streams, 1):
        if len(streams) > 1:
            print(f"\nstream {number} of {len(streams)}")
        print(_overview(stream))
        console.print(_ledger(stream))


def _fields(stream: "StreamInfo") -> dict[str, Any]:
    dtype = None if stream.dtype is None else str(stream.dtype)
    return dataclasses.asdict(stream) | {"dtype": dtype}


def _overview(stream: "StreamInfo") -> str:
    content = KINDS[stream.kind]
    packed = f"{stream.packed_bytes:,} bytes ({stream.original_bytes / stream.packed_bytes:.2f}x)"
    if stream.shape is not None:
        content += plain(f": {stream.dtype}, shape {stream.shape}")
        if values := math.prod(stream.shape):
            packed += f", {8 * stream.packed_bytes / values:.3f} bits a value"
    return (
        f"content     {content}\n"
        f"original    {stream.original_bytes:,} bytes\n"
        f"compressed  {packed}\n"
        f"blocks      {stream.blocks:,}\n"
    )


def _ledger(stream: "StreamInfo") -> "Table":
    from rich.table import Table

    def share(size: int) -> tuple[str, str]:
        return f"{size:,}", f"{size / stream.packed_bytes:.1%}"

    labels = [
        label
        for label in ("column", "transform", "model")
        if label == "model" or any(getattr(part, label) for part in stream.parts)
    ]
    table = Table(box=None, pad_edge=False)
    for label in labels:
        table.add_column(label, overflow="fold")
    for figure in ("parameters", "coded", "bytes", "share"):
        table.add_column(figure, justify="right", no_wrap=True)
    for part in stream.parts:
        names = (plain(getattr(part, label)) for label in labels)
        table.add_row(
            *names, f"{part.parameter_bytes:,}", f"{part.coded_bytes:,}", *share(part.size)
        )
    blanks = [""] * (len(labels) + 1)
    table.add_row("container", *blanks, *share(stream.container_bytes))
    table.add_row("total", *blanks, *share(stream.packed_bytes), style="bold")
    return table
