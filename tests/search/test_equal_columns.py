"""A column that equals an earlier one costs two bytes."""

import numpy as np
import pytest

from squashcomp import CorruptDataError
from squashcomp.payload.columns import Column, decode_columns, describe_columns
from squashcomp.search.arrays import encode_array, encode_columns
from squashcomp.search.equal_columns import find_originals
from squashcomp.search.levels import FAST
from tests import specimens as make

ROWS = 3000
KINDS = {
    "floats": lambda rng: np.where(rng.random(ROWS) < 0.01, np.nan, rng.normal(size=ROWS)),
    "large integers": lambda rng: rng.integers(0, 2**62, ROWS),
    "ids": lambda rng: rng.integers(0, 2**31, 50)[rng.integers(0, 50, ROWS)],
}
FORMS = {
    "records": lambda columns: np.rec.fromarrays(columns).view(np.ndarray),
    "columns": np.column_stack,
    "rows": np.stack,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_copies_are_nearly_free_in_arrays(kind, form):
    x, y = (KINDS[kind](np.random.default_rng(seed)) for seed in range(2))
    array = FORMS[form]([x, y, x, y, x])
    assert len(encode_array(array, FAST)) < len(encode_array(FORMS["records"]([x, y]), FAST)) + 10
    make.round_trip(array, level="fast")


def test_copies_are_nearly_free_in_a_table_with_gaps():
    cells = [
        repr(x).replace("nan", "NA") for x in KINDS["floats"](np.random.default_rng(0)).tolist()
    ]
    once, twice = (
        "".join(f"{row},{','.join([cell] * times)}\n" for row, cell in enumerate(cells)).encode()
        for times in (1, 2)
    )
    assert len(make.round_trip(twice)) < 1.02 * len(make.pack(once))


def test_columns_must_agree_in_every_bit():
    first = np.zeros(ROWS)
    second, third = first.copy(), first.copy()
    second[1], third[2] = -0.0, 1
    columns = [first, second, third, first.view("i8"), second, first]
    assert find_originals((values, None) for values in columns) == {4: 1, 5: 0}


def test_a_column_with_gaps_is_no_original_for_one_without():
    values, gate = make.walk((ROWS,), "i8"), -(np.arange(ROWS) % 2)
    columns = [Column("", gate.dtype), Column("", values.dtype, 0), Column("", values.dtype)]
    payload = encode_columns(columns, [gate, values, values], FAST)
    assert np.array_equal(decode_columns(payload, columns, ROWS)[2], values)


def test_a_copy_is_accounted_for_and_must_make_sense():
    values = make.walk((50,), "i8")
    columns = [Column("a", values.dtype), Column("b", values.dtype)]
    payload = encode_columns(columns, [values, values], FAST)
    last = describe_columns(payload, columns)[-1]
    assert (last.column, last.model, last.size) == ("b", "copy", 2)
    for stored, its_columns, message in [
        (payload, [columns[0], Column("b", np.dtype("f8"))], "another type"),
        (payload[:-1] + b"\1", columns, "out of range"),
        (payload[-2:], columns[:1], "out of range"),
    ]:
        with pytest.raises(CorruptDataError, match=message):
            decode_columns(stored, its_columns, 50)
