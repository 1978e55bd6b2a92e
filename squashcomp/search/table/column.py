"""One column's cells → its layout, its series and its leftover text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.payload.table.layout import FREE, ColumnLayout
from squashcomp.payload.table.pool import Integers, Mask, Spans, indices_of
from squashcomp.search.table.cells import Cells
from squashcomp.search.table.fitting import ColumnFit, fit_cells

# With so few distinct cells, one series of ranks beats a series of codes and another of values.
_MAX_RANKED_WORDS = 16
RARE = 50  # what fewer than one row in so many has is an exception rather than a kind


class Stored(NamedTuple):
    layout: ColumnLayout
    text: bytes  # its words and free cells
    series: list[NDArray[Any]]


@dataclass(frozen=True)
class ParsedColumn:
    distinct: Cells
    ids: Spans  # each row's index in the distinct cells
    counts: Integers  # of each distinct cell
    fit: ColumnFit | None

    def usual(self) -> Mask:
        """Which distinct cells have a form or a text that is common in the column."""
        counts = self.counts
        if self.fit is not None and not self.fit.codes.any():  # one form prints them all
            counts = np.full(len(counts), len(self.ids))
        elif self.fit is not None:
            by_form = np.bincount(self.fit.codes + 1, self.counts)
            counts = np.where(self.fit.codes < 0, counts, by_form[self.fit.codes + 1])
        return counts > max(1, len(self.ids) // RARE)

    def traits(self) -> list[NDArray[Any]]:
        """What would spare the column a series if it were the same in every row."""
        traits: list[NDArray[Any]] = [self.ids] if 2 * self.counts.max() > len(self.ids) else []
        if self.fit is not None and self.fit.codes[1:].any():
            traits.append(self.fit.codes.take(self.ids))
        return traits

    def is_label(self, row: int) -> bool:
        """Whether a cell is text that stands alone among numbers or categories, like a heading."""
        cell = self.ids[row]
        if self.counts[cell] > 1:
            return False
        if self.fit is None:
            return len(self.ids) > RARE * int((self.counts == 1).sum())
        return self.fit.codes[cell] < 0 and self.distinct[cell].strip(b'"+-.,0123456789') != b""


def parse_column(cells: Cells, *, integers: bool) -> ParsedColumn:
    distinct, ids, counts = cells.intern()
    return ParsedColumn(distinct, ids, counts, fit_cells(distinct, counts, integers=integers))


def _leftovers(column: ParsedColumn, words: Integers, free_ids: Spans) -> bytes:
    return column.distinct.take(np.concatenate([words, free_ids])).gather()


def _store_codes(
    column: ParsedColumn, ids: Spans, codes: Integers, words: Integers
) -> tuple[ColumnLayout, bytes, Spans]:
    """Give the words their codes, among those of the distinct cells, and then code each row."""
    free = codes == FREE
    free[words] = False
    free_ids = ids[free.take(ids)]
    layout = ColumnLayout(words=len(words), coded=True, has_free=len(free_ids) > 0)
    codes[words] = layout.first_word - np.arange(len(words))
    return layout, _leftovers(column, words, free_ids), codes.astype(np.int32).take(ids)


def _word_order(column: ParsedColumn, ids: Spans, counts: Integers) -> Integers:
    """The cells that go in a dictionary, in the order that should make their codes cheapest."""
    seen = indices_of(counts)
    if column.fit is not None:
        fitted = column.fit.codes[seen] >= 0
        return seen[np.lexsort((np.where(fitted, column.fit.values[seen], 0), fitted))]
    words = indices_of(counts > 1)
    if len(ids) > 1 and 2 * counts[words].sum() < len(ids):
        return words[:0]
    # Grouped or cycling words step through the order of their appearance.
    steps = np.diff(ids)
    if 2 * np.count_nonzero(steps == 1) >= np.count_nonzero(steps):
        return seen if 2 * len(words) > len(seen) else words
    return words[np.argsort(-counts[words], kind="stable")]


def _store_words(column: ParsedColumn, ids: Spans, counts: Integers) -> Stored:
    words = _word_order(column, ids, counts)
    if not len(words):
        return Stored(ColumnLayout(), _leftovers(column, words, ids), [])
    if len(words) == 1 and counts[words[0]] == len(ids):
        return Stored(ColumnLayout(words=1), _leftovers(column, words, ids[:0]), [])
    layout, text, codes = _store_codes(column, ids, np.full(len(counts), FREE), words)
    return Stored(layout, text, [FREE - codes])  # counting up from zero suits the models


def store_column(column: ParsedColumn, data: Mask, *, keep_numbers: bool) -> Stored:
    """Lay out the rows of data. With `keep_numbers`, no column of numbers becomes a dictionary."""
    ids = column.ids[data]
    counts = column.counts - np.bincount(column.ids[~data], minlength=len(column.counts))
    fit = column.fit
    if fit is None:
        return _store_words(column, ids, counts)
    used = indices_of(np.bincount(fit.codes[counts > 0] + 1)) - 1
    coded = len(used) > 1
    few = np.count_nonzero(counts) <= (_MAX_RANKED_WORDS if coded else 1)
    if used[-1] < 0 or (few and not keep_numbers):
        return _store_words(column, ids, counts)
    forms = used[used >= 0]
    spellings = tuple(fit.forms[form] for form in forms.tolist())
    if not coded:
        return Stored(ColumnLayout(fit.scale, spellings), b"", [fit.values.take(ids)])
    words = indices_of((fit.codes < 0) & (counts > 1))
    words = words[np.argsort(-counts[words], kind="stable")]
    codes = np.where(fit.codes < 0, FREE, forms.searchsorted(fit.codes))
    layout, text, by_row = _store_codes(column, ids, codes, words)
    values = np.where(fit.codes < 0, 0, fit.values).take(ids)
    return Stored(layout._replace(scale=fit.scale, forms=spellings), text, [by_row, values])
