"""Payloads whose checksums would be valid and whose content is not.

Run these with NUMBA_BOUNDSCHECK=1 after changing a printer.
"""

import contextlib
import itertools
from dataclasses import replace

import numpy as np
import pytest

from squashcomp.codes.request import code_request
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import CorruptDataError
from squashcomp.payload.table.codec import decode_table
from squashcomp.payload.table.decimals import (
    FORTRAN,
    MAX_EXPONENT,
    MAX_FIELD,
    Decimals,
    NumberForm,
    print_decimals,
)
from squashcomp.payload.table.layout import MAX_TIME_FORM_BYTES, Table, read_layout, write_layout
from squashcomp.payload.table.pool import PRINT_SLACK, Pool
from squashcomp.payload.table.printing import join_table
from squashcomp.payload.table.times import UNITS, from_counts, print_moments
from squashcomp.pipeline.table_parts import describe_table
from squashcomp.search.levels import FAST
from squashcomp.search.table.encoding import encode_table, write_leftovers
from squashcomp.search.table.splitting import split_table

TEXT = b"title\nwhen,x,y,z,word\n" + b"".join(
    b"Mar %d 2020 %02d:30:00.5,%s,%r,%.3e,%s%s"
    % (
        n % 28 + 1,
        n % 24,
        b"NA" if n % 9 == 0 else b"%7.2f" % (n * 1.25),
        (n + 1) ** 0.5,
        3.0 ** (n - 20),
        b" " * (n % 3) + (b"on", b"off")[n % 2],
        b"\r\n" if n % 5 else b"\n",
    )
    for n in range(40)
)
EXTREMES = [0, 1, -1, -2, 255, 2**31 - 1, -(2**31), 2**62, 2**63 - 1, -(2**63)]


def test_every_changed_byte_of_a_layout_is_refused_or_harmless():
    table, out = split_table(TEXT), FieldWriter()
    write_layout(out, table.layout)
    stored = out.getvalue() + table.text
    refused = 0
    for at in range(len(out)):
        for byte in {0, 1, 13, 127, 255, stored[at] ^ 1, stored[at] ^ 8} - {stored[at]}:
            fields = FieldReader(stored[:at] + bytes([byte]) + stored[at + 1 :])
            try:
                layout = read_layout(fields, len(TEXT))
                arrays = zip(itertools.cycle(table.series), layout.series)
                series = [
                    np.resize(array, layout.rows).astype(kind.dtype) for array, kind in arrays
                ]
                text = join_table(Table(layout, bytes(fields.rest()), series), len(TEXT))
                assert len(text) == len(TEXT)
            except CorruptDataError:
                refused += 1
    assert refused > 4 * len(out)


@pytest.mark.parametrize("value", EXTREMES)
def test_absurd_values_are_refused_or_harmless(value):
    table = split_table(TEXT)
    for index, array in enumerate(table.series):
        bits = np.full(len(array), value).astype(f"i{array.itemsize}").view(array.dtype)
        series = [*table.series[:index], bits, *table.series[index + 1 :]]
        with contextlib.suppress(CorruptDataError):
            assert len(join_table(replace(table, series=series), len(TEXT))) == len(TEXT)


def test_no_form_prints_more_than_the_slack():
    longest = NumberForm(*[MAX_FIELD] * 12, *[b"x" * MAX_FIELD] * 5)._replace(group=b"xxx")
    exponents = np.array([-MAX_EXPONENT, MAX_EXPONENT])
    numbers = Decimals(np.ones(2, np.bool_), np.full(2, 2**64 - 1, np.uint64), exponents)
    for notation in range(FORTRAN + 1):
        spans = print_decimals(numbers, longest._replace(notation=notation), Pool(PRINT_SLACK))
        assert 0 < np.diff(spans).max() < PRINT_SLACK - 1
    counts = np.array([*EXTREMES, 2**38, -(2**38)])
    for field in range(32):
        for unit in range(UNITS):
            form, pool = bytes([field]) * MAX_TIME_FORM_BYTES, Pool(len(counts) * PRINT_SLACK)
            assert np.diff(print_moments(from_counts(counts, unit), form, pool)).max() < PRINT_SLACK


@pytest.mark.parametrize(
    "head",
    [
        [0, 2**40, 1, 44, 0],  # rows
        [0, 1, 2**20, 44, 0],  # columns
        [0, 100, 100, 44, 0],  # more cells than bytes
        [0, 1, 1, 44, 0, 3, 2**30],  # words
        [0, 1, 1, 44, 0, 17, 0, 0, 2**20],  # forms
        [0, 1, 1, 44, 0, 17, 0, 1, 0, 0],  # codes shared with no column
        [0, 1, 1, 44, 0, 4, 2**50, 0],  # spaces
        [0, 0, 0, 10, 0, 1, 1, 5, 1, 0],  # an odd row after the end
        [0, 0, 0, 10, 0, 1, 0, 1, 100],  # an odd row without its text
    ],
)
def test_absurd_counts_are_refused(head):
    fields, out = FieldWriter(), FieldWriter()
    for value in head:
        fields.uint(value)
    write_leftovers(out, fields.getvalue(), FAST)
    with pytest.raises(CorruptDataError):
        decode_table(out.getvalue(), 100)


def test_leftovers_that_unpack_to_too_much_are_refused():
    out = FieldWriter()
    write_leftovers(out, bytes(1 << 20), FAST)
    with pytest.raises(CorruptDataError, match="too long"):
        decode_table(out.getvalue(), 100)


@pytest.mark.parametrize("change", [-100, -1, 1, 100, 2**40])
def test_a_wrong_length_is_refused(change):
    with pytest.raises(CorruptDataError):
        decode_table(encode_table(TEXT, FAST, None), len(TEXT) + change)


@pytest.mark.parametrize("request_", [None, code_request("bayes", {})])
def test_cut_and_flipped_payloads_are_refused_or_harmless(request_):
    text = b"n,m\n" + b"".join(b"%d,%s\n" % (n, b"%d" % n if n % 4 else b"") for n in range(30))
    payload = encode_table(text, FAST, request_)
    for at in range(len(payload)):
        flipped = payload[:at] + bytes([payload[at] ^ 1 << at % 8]) + payload[at + 1 :]
        for damaged in (payload[:at], flipped):
            with contextlib.suppress(CorruptDataError):
                assert sum(part.size for part in describe_table(damaged)) == len(damaged)
            with contextlib.suppress(CorruptDataError):
                assert len(decode_table(damaged, len(text))) == len(text)
