"""Saving the intact blocks of a damaged or unfinished file.

The file is read twice, since a .npy header must state how many rows will follow it.
"""

import shutil
import tempfile
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from squashcomp.container.blocks import unpack_block, unpack_whole
from squashcomp.container.fields import Buffer
from squashcomp.container.frames import MIN_FRAME_BYTES, Role, read_frame, refuse_newer_version
from squashcomp.container.layout import Grid, array_grid
from squashcomp.container.limits import MAX_BLOCK_BYTES
from squashcomp.container.salvage import Found, Remains, survey
from squashcomp.container.source import READ_BYTES, Readable, Source, Writable, write_all
from squashcomp.errors import CorruptDataError, require
from squashcomp.formats import npy
from squashcomp.pipeline.decoding import Allowance
from squashcomp.pipeline.methods import decode_block


@dataclass(frozen=True)
class Gap:
    """Bytes of the original that are lost. An array's are counted from its first value."""

    stream: int  # counted from 1, like the blocks
    first_block: int
    last_block: int | None  # None: the end is lost too, so there is no telling
    start: int
    stop: int | None
    filled: bool  # zeros stand in for it, so that what follows keeps its place
    rows: range | None = None  # the rows that it touches, in an array of known shape

    def __str__(self) -> str:
        if self.last_block is None:
            blocks = f"everything from block {self.first_block} on"
        elif self.last_block == self.first_block:
            blocks = f"block {self.first_block}"
        else:
            blocks = f"blocks {self.first_block} to {self.last_block}"
        if self.rows is not None:
            place = f"rows {self.rows.start} to {self.rows.stop - 1}"
        elif self.stop is not None:
            place = f"bytes {self.start} to {self.stop - 1}"
        else:
            place = f"whatever followed the first {self.start} bytes"
        stream = f" of stream {self.stream}" if self.stream > 1 else ""
        return f"{blocks}{stream}: {place}, {'filled with zeros' if self.filled else 'left out'}"


@dataclass
class Recovery:
    saved_blocks: int = 0
    saved_bytes: int = 0  # restored from those blocks
    missing: list[Gap] = field(default_factory=list)
    damaged_bytes: int = 0  # of the compressed file, in no intact frame
    unfinished: bool = False  # a Writer was never closed
    shape_lost: bool = False  # both head and index are gone, so an array comes back as bare bytes

    @property
    def complete(self) -> bool:
        """Whether nothing is known to be lost. Damaged bytes may still have held a whole stream."""
        return not self.missing and not self.shape_lost


def recover_stream(source: Readable, sink: Writable, *, max_bytes: int | None = None) -> Recovery:
    """Write what `decompress_stream` would have, as far as it survives."""
    file = cast(BinaryIO, source)
    if not (hasattr(file, "seekable") and file.seekable()):
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            return recover_stream(copy, sink, max_bytes=max_bytes)
    origin = file.tell()
    streams, damaged_bytes = survey(Source(file))
    if not any(stream.blocks() for stream in streams):
        file.seek(origin)
        refuse_newer_version(Source(file))
        raise CorruptDataError("no intact block was found, so there is nothing to recover")
    rescue = _Rescue(file, origin, sink, Allowance(max_bytes))
    rescue.report.damaged_bytes = damaged_bytes
    for stream in streams:
        rescue.save(stream)
    return rescue.report


class _Rescue:
    def __init__(self, file: BinaryIO, origin: int, sink: Writable, allowance: Allowance) -> None:
        self.report = Recovery()
        self._file, self._origin, self._sink, self._allowance = file, origin, sink, allowance
        # No file of this length can restore to more, so a nonsensical gap is never filled.
        self._plausible_bytes = (file.tell() - origin) // MIN_FRAME_BYTES * MAX_BLOCK_BYTES
        self._stream = 0

    def save(self, stream: Remains) -> None:
        self._stream += 1
        self.report.unfinished |= stream.unfinished
        self.report.shape_lost |= stream.layout is None
        grid = None if stream.layout is None else array_grid(stream.layout)
        total = _total_bytes(stream, grid)
        blocks = [b for b in stream.blocks() if total is None or b.end <= total]
        end = blocks[-1].end if blocks else 0
        if stream.index is not None:
            end = stream.index.offsets[-1]
        elif grid is not None and end != total:
            require(grid.shape and grid.row_bytes, "the blocks do not fit the array")
            grid = grid.with_rows(-(-end // grid.row_bytes))
            end = grid.nbytes
        require(end <= self._plausible_bytes, "the file is too short for the size that it states")
        self._allowance.spend(end)
        if grid is not None:
            write_all(self._sink, npy.write_header(grid))

        number, offset = 1, 0  # the next to be written
        for found in blocks:
            restored = self._decode(found)
            if restored is not None:
                self._lose(stream, grid, number, found.number - 1, offset, found.offset)
                for data in restored:
                    write_all(self._sink, data)
                self.report.saved_blocks += 1
                self.report.saved_bytes += found.size
                number, offset = found.number + 1, found.end
        last = None if stream.index is None else len(stream.index)
        self._lose(stream, grid, number, last, offset, end)
        if end != total:
            self.report.missing.append(Gap(self._stream, number, None, end, total, filled=False))

    def _decode(self, found: Found) -> list[Buffer] | None:
        self._file.seek(self._origin + found.position)
        try:
            frame = read_frame(Source(self._file))
            whole = frame.role == Role.WHOLE
            return decode_block(unpack_whole(frame)[1] if whole else unpack_block(frame))
        except CorruptDataError:
            return None

    def _lose(
        self,
        stream: Remains,
        grid: Grid | None,
        first_block: int,
        last_block: int | None,
        start: int,
        stop: int,
    ) -> None:
        if start == stop:
            return
        rows = None
        if grid is not None and not grid.fortran:
            rows = range(start // grid.row_bytes, -(-stop // grid.row_bytes))
        # A table's blocks end with a line, so it stays a table without the lost ones.
        filled = not stream.is_table
        gap = Gap(self._stream, first_block, last_block, start, stop, filled, rows)
        self.report.missing.append(gap)
        if filled:
            for position in range(start, stop, READ_BYTES):
                write_all(self._sink, bytes(min(READ_BYTES, stop - position)))


def _total_bytes(stream: Remains, grid: Grid | None) -> int | None:
    if stream.index is not None:
        return stream.index.offsets[-1]
    return None if grid is None or stream.unfinished else grid.nbytes
