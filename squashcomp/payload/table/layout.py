"""What a split table consists of, and the stored form of its layout."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.container.limits import MAX_BLOCK_BYTES, MAX_BLOCK_VALUES
from squashcomp.errors import require, require_known
from squashcomp.payload.table.decimals import (
    FORTRAN,
    MAX_DIGITS,
    MAX_EXPONENT,
    MAX_FIELD,
    MAX_GROUP_BYTES,
    NumberForm,
)
from squashcomp.payload.table.pool import Integers
from squashcomp.payload.table.rows import ENDINGS, RULES, Padding
from squashcomp.payload.table.scales import (
    DOUBLE,
    FIXED,
    MAX_RANKED_DIGITS,
    SIGNIFICANT,
    SINGLE,
    TIME,
    ColumnScale,
)
from squashcomp.payload.table.time_forms import MAX_TIME_BYTES
from squashcomp.payload.table.times import UNITS

Form = NumberForm | bytes

# Frozen: stored files depend on these constants.
MAX_FORMS = 32

MAX_COLUMNS = 4096
MAX_CELLS_PER_BYTE = 2  # a cell takes a byte or more, but a row may lack half of its cells
MAX_TIME_FORM_BYTES = 2 * MAX_TIME_BYTES

# A cell's code is the index of its form, or FREE, or its column's `first_word` less a word's index.
FREE = -1

# What a series holds.
SHAPES, CODES, VALUES, SPACES_BEFORE, SPACES_AFTER = range(5)

_CODED, _HAS_WORDS, _PADDED, _HAS_FREE, _FLAGS = 1, 2, 4, 8, 16
_SURPLUSES = 3  # the last line may lack none, one or both bytes of its end
_SCALE_BITS = 16
_USUAL_FORM = NumberForm()
_NO_PADDINGS = Padding(), Padding()
_DIGITS = {
    FIXED: range(-MAX_EXPONENT, MAX_EXPONENT + 1),
    SIGNIFICANT: range(1, MAX_RANKED_DIGITS + 1),
    DOUBLE: range(MAX_DIGITS + 1),
    SINGLE: range(MAX_DIGITS + 1),
    TIME: range(UNITS),
}


class ColumnLayout(NamedTuple):
    """How to print a column. With no codes, all cells take the first form or word, or are free."""

    scale: ColumnScale | None = None  # None if the column has no values
    forms: tuple[Form, ...] = ()
    words: int = 0
    coded: bool = False
    has_free: bool = False  # whether any code is FREE
    codes_from: int = 0  # how many columns back one with values has the very same codes
    paddings: tuple[Padding, Padding] = _NO_PADDINGS

    @property
    def first_word(self) -> int:
        return FREE - self.has_free


class Series(NamedTuple):
    """One array with an entry for each row."""

    column: int
    role: int
    dtype: np.dtype[Any]
    gate: int | None = None  # the series of codes that says where it has values


@dataclass(frozen=True)
class TableLayout:
    rows: int
    separator: int
    surplus: int  # bytes of a last line end that the text did not have
    shape: int | None  # of every row, or None if a series gives it
    columns: list[ColumnLayout]
    odd_gaps: Integers  # rows before each run of rows that is kept as text, since the last run
    odd_sizes: Integers  # bytes in each run

    def scale_kind(self, column: int) -> int | None:
        scale = self.columns[column].scale
        return None if scale is None else scale.kind

    @functools.cached_property
    def series(self) -> list[Series]:
        small = np.dtype(np.int32)
        found = [Series(0, SHAPES, small)] if self.shape is None else []
        gates: dict[int, int] = {}
        for index, column in enumerate(self.columns):
            if column.codes_from:
                require(index - column.codes_from in gates, "a column shares codes with none")
                gates[index] = gates[index - column.codes_from]
            elif column.coded:
                gates[index] = len(found)
                found.append(Series(index, CODES, small))
            if column.scale is not None:
                found.append(Series(index, VALUES, column.scale.dtype, gates.get(index)))
            for role, padding in zip((SPACES_BEFORE, SPACES_AFTER), column.paddings, strict=True):
                if padding.fixed_by_row:
                    found.append(Series(index, role, small))
        return found


@dataclass(frozen=True)
class Table:
    layout: TableLayout
    text: bytes  # the odd rows, then each column's words and free cells
    series: list[NDArray[Any]]  # as `layout.series` lists them


def max_leftover_bytes(size: int) -> int:
    """The most that the layout and leftovers of a text this long may take."""
    return 3 * size + 1024


def _write_form(out: FieldWriter, form: Form) -> None:
    if isinstance(form, bytes):
        out.blob(form)
        return
    unusual = [index for index, value in enumerate(form) if value != _USUAL_FORM[index]]
    out.uint(sum(1 << index for index in unusual))
    for value in (form[index] for index in unusual):
        if isinstance(value, bytes):
            out.blob(value)
        else:
            out.uint(value)


def _read_string(fields: FieldReader, limit: int) -> bytes:
    return bytes(fields.raw(fields.uint(limit, "a form's length")))


def _read_form(fields: FieldReader, scale: ColumnScale) -> Form:
    if scale.kind == TIME:
        return _read_string(fields, MAX_TIME_FORM_BYTES)
    values: list[Any] = list(_USUAL_FORM)
    unusual = fields.choice(1 << len(values), "a form's set of fields")
    for index in range(unusual.bit_length()):
        if unusual >> index & 1 and isinstance(values[index], bytes):
            values[index] = _read_string(fields, MAX_FIELD)
        elif unusual >> index & 1:
            values[index] = fields.uint(MAX_FIELD, "a form's field")
    form = NumberForm(*values)
    require_known(form.notation <= FORTRAN, "a number's notation")
    require(len(form.group) <= MAX_GROUP_BYTES, "a form's separator is too long")
    return form


def _write_column(out: FieldWriter, column: ColumnLayout) -> None:
    padded = column.paddings != _NO_PADDINGS
    flags = _CODED * column.coded | _HAS_WORDS * bool(column.words) | _PADDED * padded
    flags |= _HAS_FREE * column.has_free
    out.uint(flags + _FLAGS * (0 if column.scale is None else column.scale.kind + 1))
    if column.words:
        out.uint(column.words)
    if column.scale is not None:
        out.sint(column.scale.digits)
        if column.scale.kind == SIGNIFICANT:
            out.sint(column.scale.lowest)
        if column.coded:
            out.uint(column.codes_from)
            out.uint(len(column.forms))
        for form in column.forms:
            _write_form(out, form)
    for padding in column.paddings if padded else ():
        out.uint((padding.width * RULES + padding.rule) * 2 + padding.fixed_by_row)


def _read_padding(fields: FieldReader) -> Padding:
    rest, fixed_by_row = divmod(fields.uint(2 * RULES * MAX_BLOCK_BYTES, "a width"), 2)
    return Padding(rest % RULES, rest // RULES, bool(fixed_by_row))


def _read_scale(fields: FieldReader, kind: int) -> ColumnScale:
    digits = fields.sint(_SCALE_BITS, "a scale")
    require(digits in _DIGITS[kind], "a scale is out of range")
    return ColumnScale(
        kind, digits, fields.sint(_SCALE_BITS, "a scale") if kind == SIGNIFICANT else 0
    )


def _read_column(fields: FieldReader, rows: int) -> ColumnLayout:
    kind, flags = divmod(fields.choice(_FLAGS * (TIME + 2), "a column's kind"), _FLAGS)
    coded = bool(flags & _CODED)
    words = fields.uint(rows if coded else 1, "a word count") if flags & _HAS_WORDS else 0
    scale, forms, codes_from = None, [], 0
    if kind:
        scale = _read_scale(fields, kind - 1)
        codes_from = fields.uint(MAX_COLUMNS, "a column number") if coded else 0
        count = fields.uint(MAX_FORMS, "a form count") if coded else 1
        forms = [_read_form(fields, scale) for _ in range(count)]
    column = ColumnLayout(scale, tuple(forms), words, coded, bool(flags & _HAS_FREE), codes_from)
    if flags & _PADDED:
        return column._replace(paddings=(_read_padding(fields), _read_padding(fields)))
    return column


def _write_planes(out: FieldWriter, values: Integers) -> None:
    """Numbers as all their low bytes, then all their next ones, which compresses well."""
    width = (int(values.max()).bit_length() + 7) // 8
    out.uint(width)
    out.raw(values.astype("<u4").view(np.uint8).reshape(-1, 4).T[:width].tobytes())


def _read_planes(fields: FieldReader, count: int) -> Integers:
    width = fields.uint(4, "a width")
    planes = np.frombuffer(fields.raw(width * count), np.uint8).reshape(width, count)
    return 256 ** np.arange(width) @ planes


def write_layout(out: FieldWriter, layout: TableLayout) -> None:
    out.uint(layout.rows)
    out.uint(len(layout.columns))
    out.uint(layout.separator)
    shape = ENDINGS if layout.shape is None else layout.shape
    out.uint(_SURPLUSES * shape + layout.surplus)
    for column in layout.columns:
        _write_column(out, column)
    out.uint(len(layout.odd_gaps))
    if len(layout.odd_gaps):
        _write_planes(out, layout.odd_gaps)
        _write_planes(out, layout.odd_sizes)


def read_layout(fields: FieldReader, size: int) -> TableLayout:
    """Read the layout of a text of at most this size."""
    rows = fields.uint(min(size, MAX_BLOCK_VALUES), "a row count")
    count = fields.uint(MAX_COLUMNS, "a column count")
    require((rows == 0) == (count == 0), "a table lacks rows or columns")
    require(rows * count <= MAX_CELLS_PER_BYTE * (size + 1), "a table has too many cells")
    separator = fields.uint(255, "a separator")
    shape, surplus = divmod(fields.uint(_SURPLUSES * (ENDINGS + 1) - 1, "a line end"), _SURPLUSES)
    columns = [_read_column(fields, rows) for _ in range(count)]
    gaps = sizes = np.zeros(0, np.int64)
    if runs := fields.uint(min(rows + 1, fields.remaining), "a count of odd rows"):
        gaps, sizes = _read_planes(fields, runs), _read_planes(fields, runs)
    require(gaps.sum() <= rows and sizes.sum() <= fields.remaining, "odd rows are out of range")
    constant_shape = None if shape == ENDINGS else shape
    layout = TableLayout(rows, separator, surplus, constant_shape, columns, gaps, sizes)
    require(rows * len(layout.series) <= MAX_BLOCK_VALUES, "a table has too many values")
    return layout
