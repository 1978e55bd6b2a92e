"""Saving the intact blocks of a damaged or unfinished file.

The file is read twice, since a header must state how many rows will follow it.
"""

from typing import BinaryIO

from squashcomp.container.blocks import unpack_block, unpack_whole
from squashcomp.container.frames import MIN_FRAME_BYTES, Role, read_frame, refuse_newer_version
from squashcomp.container.layout import Grid
from squashcomp.container.limits import MAX_BLOCK_BYTES
from squashcomp.container.source import READ_BYTES, Readable, Source, Writable, write_all
from squashcomp.errors import CorruptDataError, require
from squashcomp.formats import npy, wav
from squashcomp.pipeline.decoding import Allowance, decode_block
from squashcomp.pipeline.joining import joined_grid, part_sink
from squashcomp.salvage.losses import Gap, Recovery
from squashcomp.salvage.remains import Found, Remains
from squashcomp.salvage.repair import (
    Repair,
    adopt_rows,
    layout_in_header,
    repair_array,
    repair_file,
)
from squashcomp.salvage.survey import survey


def recover_stream(source: Readable, sink: Writable, *, max_bytes: int | None = None) -> Recovery:
    """Write what `decompress_stream` would have, as far as it survives."""
    allowance = Allowance(max_bytes)
    with Source(source).seekable() as file:
        origin = file.tell()
        streams, damaged_bytes, unexplained, size = survey(file)
        if not any(stream.blocks or stream.total_bytes == 0 for stream in streams):
            file.seek(origin)
            refuse_newer_version(Source(file))
            raise CorruptDataError("no intact block was found, so there is nothing to recover")
        report = Recovery(
            damaged_bytes=damaged_bytes,
            unfinished=any(stream.unfinished for stream in streams),
            unexplained=unexplained,
        )
        _Rescue(file, size, allowance, report).save(streams, sink)
    return report


class _Rescue:
    def __init__(self, file: BinaryIO, size: int, allowance: Allowance, report: Recovery) -> None:
        self._file, self._allowance, self._report = file, allowance, report
        # No file of this length can restore to more, so a nonsensical gap is never filled.
        self._plausible_bytes = size // MIN_FRAME_BYTES * MAX_BLOCK_BYTES

    def save(self, streams: list[Remains], sink: Writable) -> None:
        like = next(filter(None, (stream.array for stream in streams)), None)
        if like is not None:
            self._save_arrays(streams, like, sink)
            return
        for number, stream in enumerate(streams, 1):
            self._admit(stream.found_end)  # before the header is decoded
            if stream.layout is None:
                stream.layout = layout_in_header(self._opening(stream, 1))
            self._report.shape_lost |= stream.layout is None
            start = 0 if stream.layout is None else stream.layout.start
            header = self._opening(stream, min(start, wav.MAX_METADATA_BYTES))[:start]
            repair = repair_file(stream, header)
            self._admit(repair.end, spent=stream.found_end)
            self._report.new_header |= bool(repair.header)
            self._report.rate_assumed |= repair.rate_assumed
            write_all(sink, repair.header)
            self._write(number, stream, repair, sink)

    def _save_arrays(self, streams: list[Remains], like: Grid, sink: Writable) -> None:
        repairs: dict[int, Repair] = {}
        for number, stream in enumerate(streams, 1):
            if stream.layout is None:
                adopt_rows(stream, like)
            if stream.layout is None:  # its bare bytes would spoil the .npy file
                gap = Gap(number, 1, None, 0, None, filled=False)
                self._report.missing.append(gap)
            elif (grid := stream.array) is None:
                repairs[number] = Repair(0)  # a file, which cannot be joined
            else:
                # Later rows keep their places, and a cut in Fortran order would shorten each row.
                keep_shape = number < len(streams) or (grid.fortran and number > 1)
                repairs[number] = repair_array(stream, grid, keep_shape)
                self._admit(repairs[number].end)
        whole = joined_grid([repair.array for repair in repairs.values()])
        assert whole is not None
        write_all(sink, npy.write_header(whole))
        for number, repair in repairs.items():
            assert repair.array is not None
            with part_sink(sink, repair.array, whole) as rows:
                self._write(number, streams[number - 1], repair, rows)

    def _admit(self, size: int, spent: int = 0) -> None:
        require(size <= self._plausible_bytes, "the file is too short for the size that it states")
        self._allowance.spend(max(0, size - spent))

    def _opening(self, stream: Remains, size: int) -> bytes:
        """The blocks that hold the first `size` bytes, up to the first that is lost."""
        data = b""
        for found in stream.blocks:
            if len(data) >= size or found.offset != len(data):
                break
            data += self._decode(found) or b""
        return data

    def _write(self, number: int, stream: Remains, repair: Repair, sink: Writable) -> None:
        block, offset = 1, 0  # the next to be written

        def lose(last_block: int | None, stop: int) -> None:
            if offset >= stop:
                return
            # A table's blocks end with a line, so it stays a table without the lost ones.
            zeros = 0 if stream.is_table else min(stop, repair.end) - max(offset, repair.start)
            rows = _rows_touched(repair.array, offset, stop)
            self._report.missing.append(
                Gap(number, block, last_block, offset, stop, zeros > 0, rows)
            )
            for written in range(0, zeros, READ_BYTES):
                write_all(sink, bytes(min(READ_BYTES, zeros - written)))

        for found in stream.blocks:
            restored = self._decode(found)
            if restored is not None:
                lose(found.number - 1, found.offset)
                kept = slice(max(0, repair.start - found.offset), max(0, repair.end - found.offset))
                write_all(sink, memoryview(restored)[kept])
                self._report.saved_blocks += 1
                self._report.saved_bytes += found.size
                block, offset = found.number + 1, found.end
        total = stream.total_bytes
        if stream.index is not None:
            lose(len(stream.index), stream.index.offsets[-1])
            return
        lose(None, repair.end)
        if repair.end != total:
            self._report.missing.append(Gap(number, block, None, repair.end, total, filled=False))

    def _decode(self, found: Found) -> bytes | None:
        self._file.seek(found.place.start)
        try:
            frame = read_frame(Source(self._file))
            whole = frame.role == Role.WHOLE
            return b"".join(decode_block(unpack_whole(frame)[1] if whole else unpack_block(frame)))
        except CorruptDataError:
            return None


def _rows_touched(array: Grid | None, start: int, stop: int) -> range | None:
    if array is None or array.fortran:
        return None
    return range(start // array.row_bytes, -(-stop // array.row_bytes))
