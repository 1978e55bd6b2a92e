"""What to write of a damaged stream, so that the result opens as the array or file that it was."""

from dataclasses import dataclass

from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import Source
from squashcomp.errors import require
from squashcomp.formats import npy, wav
from squashcomp.salvage.remains import Remains

HEADER_READERS = {Kind.NPY: npy.read_header, Kind.WAV: wav.read_header}


@dataclass(frozen=True)
class Repair:
    end: int  # the restored bytes are written up to here, with zeros for those that are lost
    array: Grid | None = None  # what they are then, if the stream is an array
    header: bytes = b""  # takes the place of those before `start`
    start: int = 0
    rate_assumed: bool = False


def repair_array(stream: Remains, grid: Grid, keep_shape: bool) -> Repair:
    """Rows past a cut are left out, unless the shape must be kept."""
    total = stream.total_bytes
    if stream.index is None and stream.found_end != total and not (keep_shape and total):
        grid = _rows_that_hold(grid, stream.found_end)
    return Repair(grid.nbytes, grid)


def repair_file(stream: Remains, header: bytes) -> Repair:
    """`header` is as much of the bytes before the numbers as survives from the start."""
    layout, end = stream.layout, stream.total_bytes or stream.found_end
    if layout is None or layout.grid is None or layout.kind not in HEADER_READERS:
        return Repair(end)
    grid, start = layout.grid, layout.start
    stated = HEADER_READERS[layout.kind](Source(header))
    intact = stated is not None and stated.start == start
    if stream.index is None:
        present = max(0, end - start)
        if present < grid.nbytes or (layout.kind == Kind.WAV and not grid.nbytes):
            grid = _rows_that_hold(grid, present) if grid.shape else grid
        end = max(end, start + grid.nbytes)
    if layout.kind == Kind.NPY:
        fits = intact and grid == layout.grid
        return Repair(end) if fits else Repair(end, None, npy.write_header(grid), start)
    require(grid.shape, "the samples do not fit a WAV file")
    samples_end = start + grid.nbytes
    if _saved_bytes(stream, samples_end) < end - samples_end:
        end = samples_end  # zeros are no chunk
    elif intact and stream.index is not None:
        return Repair(end)
    if not intact:
        header = wav.plain_header(grid, layout.wav_format)
    header = wav.with_lengths(header, grid, end - start)
    return Repair(end, None, header, start, rate_assumed=not (intact or layout.wav_format))


def layout_in_header(first_block: bytes) -> Layout | None:
    """Without a head or an index, a file's own header still tells its shape."""
    layouts = (read(Source(first_block)) for read in HEADER_READERS.values())
    return next(filter(None, layouts), None)


def adopt_rows(stream: Remains, like: Grid) -> None:
    """Among arrays, a stream without head or index is more rows if its blocks say so."""
    grids = [block.grid for block in stream.blocks if block.grid is not None]
    rows = Grid(like.dtype, (0, *like.user_shape[1:]))
    if like.shape and grids and all(grid.shape and grid.with_rows(0) == rows for grid in grids):
        stream.layout = Layout(Kind.ARRAY, rows)
        stream.unfinished = True  # like a Writer's, its number of rows is open


def _rows_that_hold(grid: Grid, size: int) -> Grid:
    require(grid.shape and (grid.row_bytes or not size), "the blocks do not fit the array")
    return grid.with_rows(-(-size // max(1, grid.row_bytes)))


def _saved_bytes(stream: Remains, start: int) -> int:
    return sum(max(0, block.end - max(start, block.offset)) for block in stream.blocks)
