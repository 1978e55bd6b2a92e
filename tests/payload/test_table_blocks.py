"""A table's blocks: the names of their columns, and how many values one may hold."""

import numpy as np

import squashcomp
from squashcomp.pipeline.table_parts import describe_table
from squashcomp.search.levels import FAST
from squashcomp.search.table.encoding import encode_table
from tests import specimens as make

WALK = np.random.default_rng(0).integers(-9, 10, (3000, 2)).cumsum(axis=0)
ROWS = "".join(f"{depth},{speed}\n" for depth, speed in WALK).encode()


def columns(stream):
    return {part.column for part in stream.parts} - {"layout and text"}


def test_every_block_goes_by_the_header():
    with make.small_blocks(text_bytes=4096):
        stream = make.info(squashcomp.compress(b"depth,speed\n" + ROWS))
    assert stream.blocks > 2 and columns(stream) == {"depth", "speed"}


def test_later_blocks_that_start_oddly_or_have_other_columns():
    def names(text):
        return {part.column for part in describe_table(encode_table(text, FAST, None), earlier)}

    earlier = {}
    assert names(b"depth,speed\n" + ROWS) > {"depth", "speed"}
    assert names(b"no,reading\n" + ROWS) > {"depth", "speed"}
    wider = "".join(f"{depth},{speed},{depth * speed}\n" for depth, speed in WALK).encode()
    assert names(wider) > {"depth", "speed", "column 3"}
    assert names(b"a,b\n" + ROWS) > {"a", "b"}


def test_a_block_has_at_most_two_values_for_each_byte():
    rng = np.random.default_rng(0)
    cells = rng.choice([*[""] * 60, *"0123456789", " 1", "2 ", ".5", "-3"], (3000, 40))
    lines = [",".join(row[: 2 if number % 5 < 2 else None]) for number, row in enumerate(cells)]
    text = "\n".join(lines).encode()
    series = {part.column for part in describe_table(encode_table(text, FAST, None))}
    assert (len(series) - 1) * len(lines) <= 2 * len(text)
