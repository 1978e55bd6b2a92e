"""A format may yield any sequence of segments."""

from itertools import product

import numpy as np
import pytest

import squashcomp
from squashcomp.container.blocks import Segment
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.limits import MAX_PIECES
from squashcomp.formats import detection
from squashcomp.formats.segments import Located, into_blocks
from tests import specimens as make

ROWS = Grid(np.dtype("<i2"), (300,))
HEADER = b"a header"


@pytest.mark.parametrize("count", range(1, 7))
def test_a_block_has_few_pieces_and_one_run_of_numbers(count):
    for grids in product([None, ROWS], repeat=count):
        segments = [Segment(memoryview(bytes([i])), grid) for i, grid in enumerate(grids)]
        blocks = list(into_blocks(segments))
        assert [segment for block in blocks for segment in block] == segments
        assert max(map(len, blocks)) <= MAX_PIECES
        assert all(sum(each.grid is not None for each in block) <= 1 for block in blocks)


def test_a_new_format_of_alternating_headers_and_arrays(monkeypatch):
    def segments(source):
        while not source.at_end():
            yield Segment(source.take(len(HEADER)))
            yield Segment(source.take(ROWS.nbytes), ROWS)

    def locate(source, hints):
        return Located(Layout(Kind.BYTES), segments(source))

    monkeypatch.setattr(detection, "LOCATORS", (locate,))
    data = (HEADER + make.walk(300).tobytes()) * 5
    packed = squashcomp.compress(data)
    assert squashcomp.decompress(packed) == data
    assert {part.model for part in make.info(packed).parts} == {"stored", "short"}
