"""Sorting the intact frames of a damaged file into the streams that they came from.

A hole may hide the end of one stream and the start of the next. So frames are first gathered into
runs, which have no hole. An index then claims the runs that it lists, and those that no index
claims are joined where one can continue the other.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import BinaryIO, NamedTuple

from squashcomp.container.blocks import unpack_block, unpack_whole
from squashcomp.container.frames import MIN_FRAME_BYTES, Frame, Role, find_frames
from squashcomp.container.index import Index, unpack_index
from squashcomp.container.layout import Kind, Layout
from squashcomp.container.source import Source
from squashcomp.container.stream import head_fits, head_frame, index_frame, unpack_head
from squashcomp.errors import CorruptDataError
from squashcomp.salvage.remains import Found, Remains

INDEX_LIKENESS = 0.75  # a damaged index is known by this share of its bytes; noise has 1 in 256


class Survey(NamedTuple):
    streams: list[Remains]
    damaged_bytes: int  # in no intact frame, and not padding
    unexplained: list[range]  # damage that is no part of these streams, and may have been another
    size: int


def survey(file: BinaryIO) -> Survey:
    """Of a seekable file from where it stands. Places are positions in the file."""
    origin, source = file.tell(), Source(file)
    runs: list[Remains] = []
    for position, frame in find_frames(source):
        with suppress(CorruptDataError):
            _place(frame, range(origin + position, origin + position + frame.size), runs)
    streams = _joined(runs)
    unexplained = [stream.place for stream in streams if _hides_a_seam(stream)]
    for stream in streams:
        _recognise_index(stream, file)
    holes = list(_holes(streams, file, range(origin, origin + source.position)))
    damaged = sum(len(hole) for hole, _, _ in holes)
    damaged += sum(len(stream.place) - stream.intact_bytes for stream in streams)
    unexplained += [hole for hole, before, after in holes if not _explains(hole, before, after)]
    return Survey(streams, damaged, unexplained, source.position)


def _place(frame: Frame, place: range, runs: list[Remains]) -> None:
    if frame.role == Role.WHOLE:
        layout, block = unpack_whole(frame)
        whole = Remains(place, layout, has_head=True, blocks=[Found.of(block, frame, place)])
        runs.append(replace(whole, index=whole.index_of_blocks(), intact_bytes=frame.size))
    elif frame.role == Role.BLOCK:
        _add_block(Found.of(unpack_block(frame), frame, place), runs)
    elif frame.role == Role.INDEX:
        layout, index = unpack_index(frame)
        stream = Remains(place, layout, index=index, intact_bytes=frame.size)
        _claim(stream, index, layout, runs)
        runs.append(stream)
    else:
        unfinished = frame.role == Role.UNFINISHED
        runs.append(Remains(place, unpack_head(frame), True, unfinished, intact_bytes=frame.size))


def _add_block(block: Found, runs: list[Remains]) -> None:
    adjoins = bool(runs) and runs[-1].index is None and runs[-1].place.stop == block.place.start
    repeats = adjoins and [last.checksum for last in runs[-1].blocks[-1:]] == [block.checksum]
    if not (repeats or (adjoins and runs[-1].has_room_for(block))):
        runs.append(Remains(block.place))
    runs[-1].extend_to(block.place, len(block.place))
    if not repeats:
        runs[-1].blocks.append(block)


def _claim(stream: Remains, index: Index, layout: Layout, runs: list[Remains]) -> None:
    """Move what belongs to an index from the last runs to its stream."""
    found: dict[int, Found] = {}
    while runs and runs[-1].index is None and not stream.has_head:
        run = runs[-1]
        # Another stream's blocks can only come first. Later ones are strays, and are dropped.
        theirs = list(takewhile(lambda block: not block.is_listed(index), run.blocks))
        ours = [block for block in run.blocks if block.is_listed(index)]
        other_head = run.layout and not run.unfinished and not head_fits(run.layout, layout)
        is_twin = any(block.number in found for block in ours)  # a stream of the same data
        if is_twin or (not ours and (theirs or other_head)):
            break
        found |= {block.number: block for block in ours}
        if theirs or other_head:
            moved = range(ours[0].place.start, run.place.stop)
            stream.extend_to(moved, len(moved))
            run.blocks, run.place = theirs, range(run.place.start, moved.start)
            run.intact_bytes -= len(moved)
            break
        stream.extend_to(run.place, run.intact_bytes)
        stream.has_head, stream.unfinished = run.has_head, run.unfinished
        runs.pop()
    stream.blocks = sorted(found.values(), key=lambda block: block.number)


def _joined(runs: list[Remains]) -> list[Remains]:
    streams: list[Remains] = []
    for run in runs:
        if streams and _continues(streams[-1], run):
            streams[-1].blocks += run.blocks
            streams[-1].extend_to(run.place, run.intact_bytes)
        else:
            streams.append(run)
    return streams


def _continues(stream: Remains, run: Remains) -> bool:
    if stream.index is not None or run.layout is not None:
        return False
    # No frame of this stream stood between neighbours, so a hole that could hold one is a seam.
    neighbours = run.blocks[0].offset == stream.found_end
    seam = neighbours and run.place.start - stream.place.stop >= MIN_FRAME_BYTES
    total = stream.total_bytes
    fits = total is None or run.found_end <= total
    return fits and not seam and stream.has_room_for(run.blocks[0])


def _recognise_index(stream: Remains, file: BinaryIO) -> None:
    """Only its index says where a file ends. A damaged one will do, if the blocks predict it."""
    layout, index = stream.layout, stream.index_of_blocks()
    if stream.index is not None or stream.total_bytes is not None or layout is None:
        return
    size, grid = index.offsets[-1], layout.grid
    if grid is not None and grid.shape and grid.row_bytes:
        rows = max(0, size - layout.start) // grid.row_bytes
        if layout.kind == Kind.RAW or not 0 < grid.shape[0] <= rows:
            layout = replace(layout, grid=grid.with_rows(rows))
    expected = index_frame(layout, index)
    file.seek(stream.place.stop)
    found = Source(file).take(len(expected))
    alike = sum(one == other for one, other in zip(found, expected, strict=False))
    if size == stream.found_end and alike >= INDEX_LIKENESS * len(expected):
        stream.layout, stream.index = layout, index
        stream.extend_to(range(stream.place.stop, stream.place.stop + len(found)), 0)


def _holes(
    streams: list[Remains], file: BinaryIO, extent: range
) -> Iterator[tuple[range, Remains | None, Remains | None]]:
    """The damage between streams, each with the stream before it and after it."""
    for before, after in zip([None, *streams], [*streams, None], strict=True):
        start = extent.start if before is None else before.place.stop
        hole = range(start, extent.stop if after is None else after.place.start)
        if hole and before and before.index is not None and (after is None or after.has_head):
            file.seek(start)
            source = Source(file)
            source.skip_zeros()
            hole = hole[source.position :]
        if hole:
            yield hole, before, after


def _explains(hole: range, before: Remains | None, after: Remains | None) -> bool:
    """Whether a hole is no more than the frames that the streams beside it lack."""
    lacking = 0
    if before is not None and before.index is None:
        if before.layout is None or before.found_end != before.total_bytes:
            return True  # it may have been of any length, and is reported as cut short
        lacking += len(index_frame(before.layout, before.index_of_blocks()))
    if after is not None and not after.has_head:
        if after.layout is None or after.index is None:
            return True
        first = after.blocks[0].number - 1 if after.blocks else len(after.index)
        lacking += after.index.positions[first]
        if len(hole) == lacking + len(head_frame(after.layout, fixed_size=True)):
            return True
        lacking += len(head_frame(after.layout))
    return lacking > 0 and len(hole) - lacking < MIN_FRAME_BYTES


def _hides_a_seam(stream: Remains) -> bool:
    """Whether its head may be that of a like stream, of which all the rest is lost."""
    if stream.index is None or len(stream.blocks) < len(stream.index):
        return False
    return len(stream.place) - stream.intact_bytes >= MIN_FRAME_BYTES
