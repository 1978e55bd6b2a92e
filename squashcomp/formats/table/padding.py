"""The rule behind the spaces on one side of a column. `grid.join_rows` applies it."""

from typing import NamedTuple

import numpy as np

from squashcomp.formats.table.cells import Spans, indices_of, spread
from squashcomp.formats.table.grid import COUNTS_CELL, COUNTS_LINE

RULES = (COUNTS_CELL | COUNTS_LINE) + 1

_SAMPLE_ROWS = 256


class Padding(NamedTuple):
    """Spaces fill a width, towards which the cell and the line so far may count."""

    rule: int = 0
    width: int = 0
    fixed_by_row: bool = False  # whether a series says how many spaces to add to that


def _counted(rule: int, lengths: Spans, positions: Spans) -> Spans:
    return lengths * bool(rule & COUNTS_CELL) + positions * bool(rule & COUNTS_LINE)


def fit_padding(spaces: Spans, lengths: Spans, positions: Spans) -> tuple[Padding, Spans]:
    """The rule that explains most rows, and what each row has beyond it.

    `positions` is how much of its line precedes each run of spaces.
    """
    if not spaces.any():
        return Padding(), spaces
    best = Padding(0, 0, True), spaces
    padded = indices_of(spaces)
    sample = padded[spread(len(padded), _SAMPLE_ROWS)]
    for rule in range(RULES):
        counted = _counted(rule, lengths, positions)
        widths, votes = np.unique(spaces[sample] + counted[sample], return_counts=True)
        width = int(widths[votes.argmax()])
        fixes = spaces - np.maximum(width - counted, 0)
        if not fixes.any():
            return Padding(rule, width), fixes
        if np.count_nonzero(fixes) < np.count_nonzero(best[1]):
            best = Padding(rule, width, True), fixes
    return best
