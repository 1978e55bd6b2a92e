"""Telling a matrix of unrelated columns from channels of one kind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.models.plane import Plane
from squashcomp.search.equal_columns import find_originals
from squashcomp.search.planner import price
from squashcomp.search.sampling import strips
from squashcomp.transforms.base import bits_of, ordered

_MAX_COLUMNS = 256
_MIN_ROWS, _MIN_ROWS_PER_COLUMN = 256, 4
_SAMPLE_ROWS, _STRIP_ROWS = 1024, 256
_PRICED_COLUMNS = 12
_MIN_GAPS = 12  # fewer say nothing about the grid that integers lie on
_OTHER_GRID = 1.01  # the ratio of two columns' finest gaps
_OTHER_KIND = 8  # the ratio of their counts of distinct values
_COLUMNS_PER_COPY = 16
_MARGIN = 0.97
_FIXED_BYTES = 4  # of a column's price, which the whole column pays only once


def _may_differ(sample: NDArray[Any]) -> bool:
    """Whether the rows of a sample seem to lie on different grids, or to be of different kinds."""
    values = np.sort(sample, axis=1)
    gaps = np.diff(values.astype(np.float64), axis=1)
    moved = (gaps > 0) & np.isfinite(gaps)
    varying = moved.sum(axis=1) >= (_MIN_GAPS if values.dtype.kind == "i" else 1)
    if not varying.any():
        return False
    finest = np.where(moved, gaps, np.inf).min(axis=1)[varying]
    distinct = np.count_nonzero(moved, axis=1) + 1
    sorted_already = (np.diff(ordered(sample)[varying], axis=1) >= 0).all(axis=1)
    on_other_grids = finest.max() > _OTHER_GRID * finest.min()
    fewest, most = distinct[distinct > 1].min(), distinct.max()
    of_other_kinds = most > _OTHER_KIND * fewest and most > values.shape[1] // 2
    return bool(on_other_grids or of_other_kinds or sorted_already.any())


def _has_long_columns(plane: Plane) -> bool:
    if plane.stored.ndim != 2:
        return False
    count, length = plane.spec.shape
    return count <= _MAX_COLUMNS and length >= max(_MIN_ROWS, _MIN_ROWS_PER_COLUMN * count)


def has_equal_columns(plane: Plane) -> bool:
    """Whether enough of a matrix's columns are copies for a trial. Constant ones cost little."""
    if not _has_long_columns(plane):
        return False
    copies = plane.stored[list(find_originals((column, None) for column in plane.stored))]
    varying = np.count_nonzero((bits_of(copies) != bits_of(copies[:, :1])).any(axis=1))
    return bool(_COLUMNS_PER_COPY * varying >= len(plane.stored))


def has_mixed_columns(plane: Plane) -> bool:
    """Whether a matrix, with its columns as rows, is shorter if each has transforms of its own."""
    if not _has_long_columns(plane):
        return False
    length = plane.spec.shape[1]
    sample = plane.widened(plane.stored.take(strips(length, _SAMPLE_ROWS, _STRIP_ROWS), axis=1))
    if not _may_differ(sample):
        return False
    sample = sample[:: -(-len(sample) // _PRICED_COLUMNS)].copy()
    apart = sum(price(Plane.of(column)) - _FIXED_BYTES for column in sample)
    together = price(Plane.of(sample), sample.size // 2 + 1)  # so large a crop is the whole
    return apart < _MARGIN * together
