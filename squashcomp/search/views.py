"""Another dtype for a block's bytes, under which they are coded better. A piece stores its own."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.limits import MAX_DIMENSIONS
from squashcomp.payload.arrays import oriented
from squashcomp.payload.dtypes import is_number, to_plane
from squashcomp.search.planner import price
from squashcomp.search.sampling import central

_SHORT_VOID_BYTES = (1, 2)  # as which a .npy file holds float8 and bfloat16

_MANY_FIELDS = 64  # fewer take little time one by one, and `info` can name each
_PRICED_FIELDS, _PRICED_ROWS = 24, 512
_MARGIN = 1.02  # one plane is much quicker than many


class _Field(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    offset: int


def plainer_dtype(block: NDArray[Any]) -> np.dtype[Any] | None:
    """Of the same item size, or None if the block's own is best."""
    dtype = block.dtype
    if dtype.type is np.void and dtype.names is None and dtype.itemsize in _SHORT_VOID_BYTES:
        return np.dtype(f"<u{dtype.itemsize}")
    if len(dtype.names or ()) >= _MANY_FIELDS and block.ndim < MAX_DIMENSIONS:
        return _with_like_fields_joined(block)
    return None


@np.errstate(all="ignore")
def _with_like_fields_joined(block: NDArray[Any]) -> np.dtype[Any] | None:
    """Each long run of adjacent fields of one type becomes a subarray, and so one plane."""
    names, members = block.dtype.names, block.dtype.fields
    assert names is not None and members is not None
    fields = [_Field(name, *members[name][:2]) for name in names]
    kept: list[_Field] = []
    for run in _runs(fields):
        first = run[0]
        if len(run) >= _MANY_FIELDS and is_number(first.dtype) and _are_alike(block, run):
            kept.append(first._replace(dtype=np.dtype((first.dtype, len(run)))))
        else:
            kept += run
    if len(kept) == len(fields):
        return None
    names, formats, offsets = zip(*kept, strict=True)
    record: Any = {
        "names": names,
        "formats": formats,
        "offsets": offsets,
        "itemsize": block.itemsize,
    }
    joined: np.dtype[Any] = np.dtype(record)
    return joined


def _runs(fields: list[_Field]) -> list[list[_Field]]:
    """Of fields of one type, each of which starts where the last one ends."""
    runs = [fields[:1]]
    for last, field in pairwise(fields):
        if field.dtype != last.dtype or field.offset != last.offset + last.dtype.itemsize:
            runs.append([])
        runs[-1].append(field)
    return runs


def _are_alike(block: NDArray[Any], run: list[_Field]) -> bool:
    """Whether a few fields, from all along the run, take no more as one plane than apart."""
    rows = central(block.reshape(-1), _PRICED_ROWS)
    # An odd step meets each kind where two kinds of field alternate.
    picked = run[:: len(run) // _PRICED_FIELDS | 1]
    matrix = np.stack([rows[field.name] for field in picked])
    apart = sum(price(to_plane(column)) for column in matrix)
    return price(to_plane(oriented(matrix)), matrix.size) <= _MARGIN * apart
