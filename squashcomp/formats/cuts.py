"""Where an array is cut into blocks. A block keeps whole slices of the slowest axis if it can."""

from collections.abc import Iterator
from itertools import pairwise
from math import prod
from typing import NamedTuple

from squashcomp.container.dtypes import values_per_item
from squashcomp.container.layout import Grid

# A block must stay within `container/limits.py`, or a reader refuses it.
USUAL_VALUES = 1 << 21
USUAL_BYTES = 1 << 24
GROWN_BYTES = 1 << 25


class Growth(NamedTuple):
    """How far a block grows past the usual size in order to hold enough slices."""

    slices: int
    values: int
    series: int | None = None  # the most columns that a named code may see in a block


# A channel stored as one long slice is predicted from the channels beside it.
MODEL_GROWTH = Growth(slices=16, values=1 << 25)
# A named code learns each column afresh in each block, so a wide matrix needs many rows.
# Fitting takes about 300 bytes a column, which limits their number.
CODE_GROWTH = Growth(slices=4096, values=1 << 22, series=1 << 19)


def can_cut(grid: Grid) -> bool:
    """False where a single item is too large for a block. Such an array is cut as plain bytes."""
    return 0 < grid.item_bytes <= USUAL_BYTES and values_per_item(grid.dtype) <= USUAL_BYTES


def slices_per_block(grid: Grid, growth: Growth, axis: int = 0) -> int:
    """How many slices along `axis` a full block holds: 0 if even one is too large."""
    items = prod(grid.shape[axis + 1 :])
    size = max(1, items * grid.dtype.itemsize)
    values = max(1, items * values_per_item(grid.dtype))
    usual = min(USUAL_BYTES // size, USUAL_VALUES // values)
    grown = min(GROWN_BYTES // size, growth.values // values, growth.slices)
    most = max(usual, grown, items == 1)
    if growth.series is None or not items:
        return most
    series_axis = len(grid.shape) - 1 if grid.fortran else 0
    if axis == series_axis:  # further slices make the series longer, and add none
        return most if items <= growth.series else 0
    series_in_slice = items // grid.shape[-1] if grid.fortran else items
    return min(most, growth.series // series_in_slice)


def block_boxes(grid: Grid, growth: Growth) -> Iterator[tuple[slice, ...]]:
    """Each block of a grid that is not empty, in the order of its bytes, as leading slices."""
    for axis, length in enumerate(grid.shape):
        if most := slices_per_block(grid, growth, axis):
            count = -(-length // most)
            for outer in _indices(grid.shape[:axis]):
                edges = (length * i // count for i in range(count + 1))
                yield from ((*outer, slice(start, stop)) for start, stop in pairwise(edges))
            return
    yield ()


def _indices(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    """Like `np.ndindex`, but lazy: a damaged header may state any length."""
    if not shape:
        yield ()
        return
    for outer in _indices(shape[:-1]):
        yield from ((*outer, slice(i, i + 1)) for i in range(shape[-1]))


def box_grid(grid: Grid, box: tuple[slice, ...]) -> Grid:
    return grid.with_shape(*(part.stop - part.start for part in box), *grid.shape[len(box) :])
