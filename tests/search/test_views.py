"""Records of many like fields are coded as one plane."""

import numpy as np
import pytest

from squashcomp.search.views import plainer_dtype
from tests import specimens as make


def as_records(matrix, before=(), after=()):
    names = [f"f{index}" for index in range(matrix.shape[1])]
    records = np.zeros(len(matrix), [*before, *((name, matrix.dtype) for name in names), *after])
    for name, column in zip(names, matrix.T, strict=True):
        records[name] = column
    return records


def readings(rows=30, fields=600):
    return np.random.default_rng(0).normal(size=(rows, fields)).round(2)


@pytest.mark.parametrize("level", ["fast", "default"])
def test_they_take_little_more_than_their_matrix(level):
    matrix = readings()
    packed = make.round_trip(as_records(matrix), level=level)
    assert len(packed) < len(make.pack(matrix, level=level)) + 3 * matrix.shape[1]


def test_other_fields_stay_apart():
    records = as_records(readings(fields=100).astype(">f4"), [("id", "i2")], [("tag", "S3")])
    records["id"], records["tag"] = np.arange(30), b"abc"
    expected = [("id", "i2"), ("f0", ">f4", 100), ("tag", "S3")]
    assert plainer_dtype(records) == np.dtype(expected)
    for form in records, records.reshape(5, 6).T, make.npy_bytes(records):
        make.round_trip(form)


@pytest.mark.parametrize(
    "offsets",
    [np.arange(100) * 16, np.arange(100)[::-1] * 8, np.arange(100) * 4],
    ids=["padded", "reversed", "overlapping"],
)
def test_fields_that_do_not_follow_each_other_stay_apart(offsets):
    spec = {"names": list(map(str, range(100))), "formats": ["f8"] * 100, "itemsize": 1600}
    records = readings(fields=200).view({**spec, "offsets": offsets.tolist()})
    assert plainer_dtype(records) is None


def test_fields_on_different_grids_stay_apart():
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 20, (500, 80)) * rng.integers(1, 10**6, 80)
    assert plainer_dtype(as_records(matrix)) is None
