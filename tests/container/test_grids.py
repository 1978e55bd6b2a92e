import numpy as np
import pytest

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.container.layout import Grid, read_grid, write_grid


@pytest.mark.parametrize(
    ("dtype", "narrow_bytes", "fields"),
    [("<i4", 0, [4, 9]), ("<i4", 3, [6, 9]), ("<i8", 5, [6, 5, 9]), ("<i8", 7, [6, 7, 9])],
)
def test_only_a_narrow_int64_states_its_width(dtype, narrow_bytes, fields):
    grid, out = Grid(np.dtype(dtype), (9,), narrow_bytes=narrow_bytes), FieldWriter()
    write_grid(out, grid)
    assert list(out.getvalue()[1:]) == fields
    assert read_grid(FieldReader(out.getvalue())) == grid
    assert grid.nbytes == 9 * (narrow_bytes or 4)
