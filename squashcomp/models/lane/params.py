"""What the lane engine stores about a plane, as lists under the γ code, and its legal ranges."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from squashcomp.compiler.arena import Arena, fill, take
from squashcomp.compiler.jit import helper, inline, shared
from squashcomp.compiler.machine import get, to_int
from squashcomp.entropy.range_coder import RangeBuffer
from squashcomp.entropy.rans import MAX_PRECISION
from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.common.gamma_code import CONTEXTS, SHELLS, code_numbers
from squashcomp.models.plane import Ints

# Frozen: stored files depend on these constants.
QUAD = 4  # taps are counted and summed in fours
MAX_TAPS = 128
MAX_SCALE_TAPS = 32
MAX_REFERENCE_ROWS = 8
MAX_REFERENCE_LAG = 128
MAX_BEHIND, MAX_AHEAD = 1 << 13, 16  # columns that a tap may reach
CLASSES = 8  # of activity
MAX_CLASSED_PAGES = 32
MAX_CONTEXTS = 64
TOKEN_BITS = 8
TOKENS = 1 << TOKEN_BITS
OWN_TERMS = 5  # of the scale, before its taps
TALLIES = 2 * (CONTEXTS + 1) * SHELLS
MAX_COUNT = 1 << 25  # of anything that only the plane's size bounds
MAX_BOUND = 1 << 61
_MAX_CENTRE = (1 << 63) - 1


class Arrangement(IntEnum):
    STRETCHES = 0  # all lanes are in one row, and each starts from an anchor
    CHANNELS = 1  # a wavefront, in which each row starts from an anchor
    PICTURE = 2  # a wavefront, in which each row starts from the one before


class LaneParams(NamedTuple):
    """In stored order, in which numbers of like size stand together."""

    arrangement: int = 0
    fold: int = 0
    reference_rows: int = 0  # for each row; with none, a tap's slot is its number of rows back
    gauge: int = 0  # the taps whose variation picks a class of weights
    class_shift: int = 0
    class_floor: int = 0
    logarithmic: int = 0  # the sizes that the scale averages
    relative: int = 0  # earlier rows' sizes count in proportion to their own row's
    column_memory: int = 0  # log2 of rows; 0 if the scale has no means of columns
    scale_taps: int = 0
    cell_legs: int = 0  # 0 if a lane's whole stretch is one cell
    extra_pages: int = 0
    context_shift: int = 0
    quads: int = 0  # of taps; with none, every value is predicted as the centre
    anchor_shift: int = 0
    mantissa: int = 0  # bits of a folded residual that its token keeps, after the first
    coarseness: int = 0  # bits that probabilities have fewer than MAX_PRECISION
    contexts: int = 1
    first_context: int = 0
    amplitudes: int = 0  # stored, over all tables
    rows: int = 1
    steps: int = 1
    centre: int = 0
    below: int = 0  # how far a prediction may lie from the centre
    above: int = 0


FIELDS = len(LaneParams._fields)
_LEAST = np.array(LaneParams(centre=-_MAX_CENTRE - 1))
_MOST = np.array(
    LaneParams(
        arrangement=max(Arrangement),
        fold=max(SignFold),
        reference_rows=MAX_REFERENCE_ROWS,
        gauge=MAX_TAPS,
        class_shift=3,
        class_floor=127,
        logarithmic=1,
        relative=1,
        column_memory=12,
        scale_taps=MAX_SCALE_TAPS,
        cell_legs=MAX_COUNT,
        extra_pages=MAX_COUNT,
        context_shift=7,
        quads=MAX_TAPS // QUAD,
        anchor_shift=62,
        mantissa=7,
        coarseness=4,
        contexts=MAX_CONTEXTS,
        first_context=255,
        amplitudes=MAX_CONTEXTS * TOKENS,
        rows=MAX_COUNT,
        steps=MAX_COUNT,
        centre=_MAX_CENTRE,
        below=MAX_BOUND,
        above=MAX_BOUND,
    )
)


class Stencils(NamedTuple):
    """Taps as (slot, shift): the row itself if the slot is 0, and so many columns to the right."""

    predictor: Ints
    scale: Ints


class LaneLists(NamedTuple):
    lags: Ints  # of each row's reference rows
    anchors: Ints  # for each start, less the one before
    levels: Ints  # the same, for the scale
    page_cells: Ints  # without the last page's
    changes: Ints  # of the exponents of the weights' steps
    scores: Ints  # of the weights, in steps
    scale_weights: Ints
    spans: Ints  # for each table, its first token and its end, less those of the table before
    amplitudes: Ints


@shared
def precision_of(params: LaneParams) -> int:
    return MAX_PRECISION - params.coarseness


@shared
def class_count(params: LaneParams) -> int:
    return CLASSES if params.gauge else 1


@shared
def weight_count(params: LaneParams) -> int:
    """In one set: the bias, and one for each tap."""
    return 1 + QUAD * params.quads if params.quads else 0


@helper
def code_fresh_list(buffer: RangeBuffer, tallies: Ints, numbers: Ints, period: int) -> None:
    """Write a list, or fill it in. Entries `period` apart are of similar size."""
    if len(numbers):
        fill(tallies, 0, len(tallies), 0)
        code_numbers(buffer, numbers, period, tallies)


@inline
def code_params(buffer: RangeBuffer, tallies: Ints, numbers: Ints) -> tuple[LaneParams, bool]:
    """Also returns whether each is in range."""
    code_fresh_list(buffer, tallies, numbers, to_int(1))
    sound = True
    for field in range(FIELDS):
        sound &= _LEAST[field] <= get(numbers, field) <= _MOST[field]
    return LaneParams(*to_fixed_tuple(numbers, FIELDS)), sound


@helper
def code_stencil(buffer: RangeBuffer, tallies: Ints, taps: Ints) -> None:
    """Each tap is stored less the one before it, and plus one column: most lie in runs."""
    for at in range(len(taps) - 1, -1, -1):
        taps[at] += (at & 1) - (taps[at - 2] if at > 1 else 0)
    code_fresh_list(buffer, tallies, taps, to_int(2))
    for at in range(len(taps)):
        taps[at] -= (at & 1) - (taps[at - 2] if at > 1 else 0)


@inline
def take_lists(arena: Arena, params: LaneParams, starts: int) -> LaneLists:
    sets, weights = (params.extra_pages + 1) * class_count(params), weight_count(params)
    return LaneLists(
        take(arena, params.rows * params.reference_rows, np.int64),
        take(
            arena, starts if weights and params.arrangement != Arrangement.PICTURE else 0, np.int64
        ),
        take(arena, starts, np.int64),
        take(arena, params.extra_pages, np.int64),
        take(arena, sets * (weights + 1) if weights else 0, np.int64),
        take(arena, sets * weights, np.int64),
        take(arena, OWN_TERMS + params.scale_taps, np.int64),
        take(arena, 2 * params.contexts, np.int64),
        take(arena, params.amplitudes, np.int64),
    )


@inline
def code_lists(buffer: RangeBuffer, tallies: Ints, params: LaneParams, lists: LaneLists) -> None:
    weights = weight_count(params)
    periods = (params.reference_rows, 2, 2, 2, weights + 1, weights, 2, 2, 2)
    for index in range(len(lists)):
        code_fresh_list(buffer, tallies, lists[index], to_int(periods[index]))
