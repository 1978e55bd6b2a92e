"""A plane on its way through the lane engine's encoder, under one arrangement."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import run_in_arena
from squashcomp.compiler.memory import aligned_empty
from squashcomp.compiler.shuffles import LANES
from squashcomp.entropy.rans import MAX_PRECISION, WORD_BITS
from squashcomp.models.lane import encoding
from squashcomp.models.lane.codec import PRECISIONS, given_rows, mask_items
from squashcomp.models.lane.history import whole_extent
from squashcomp.models.lane.params import OWN_TERMS, LaneLists, LaneParams, Stencils
from squashcomp.models.lane.scale import COLUMN
from squashcomp.models.lane.tiling import items_of, tiling_of
from squashcomp.models.plane import Ints, Plane, Singles
from squashcomp.search.lane.histograms import best_mantissa, choose_tables, longest_mantissa
from squashcomp.search.lane.sampling import Drawn
from squashcomp.search.lane.scale_fit import find_levels, fit_weights

NOTHING = np.zeros(0, np.int64)
NO_LISTS = LaneLists(*[NOTHING] * len(LaneLists._fields))

_NO_RECORD = np.zeros((0, 1, LANES), np.float32)
_LONGEST_MANTISSA = 7
_SPARE_WORDS = 4 * LANES
STATE_BITS = 24  # that a lane wastes
_BITS_PER_NUMBER = 2.0  # of the predictor's, about


class TiledPlane:
    """A plane that is drawn for some taps, and so for any that reach no further."""

    def __init__(
        self, plane: Plane, params: LaneParams, taps: Ints, lags: Ints, wide: bool
    ) -> None:
        self.wide, (self.integer, real) = wide, PRECISIONS[wide]
        self.count, self.tiling = plane.spec.count, tiling_of(params, plane.spec.size)
        self.values, self.absent = items_of(plane.stored), mask_items(plane.spec)
        references = given_rows(plane.spec)
        extent = whole_extent(self.tiling, taps.reshape(-1), params.reference_rows, len(references))
        past = aligned_empty(extent.size if len(taps) else 0, real)
        self.drawn = Drawn(self.tiling, extent, past, self.absent.data, lags.reshape(-1))
        self.anchors = self._anchors(plane, params) if len(taps) else NOTHING
        if len(taps):
            given = self.values, self.absent, references, self.anchors, extent, past
            run_in_arena(encoding.draw, params, self.tiling, *given, self.integer)

    def _anchors(self, plane: Plane, params: LaneParams) -> Ints:
        """The value before each start, or the row's first; or the next that is present."""
        tiling, absent = self.tiling, plane.spec.absent
        if not tiling.anchored:
            return NOTHING
        columns = np.arange(1 if tiling.skew else tiling.lanes) * tiling.steps - 1
        columns[0] = 0
        places = (np.arange(tiling.rows)[:, None] * tiling.width + columns).reshape(-1)
        if absent is not None:
            flat = absent.reshape(-1)
            for index in np.flatnonzero(flat[places]):
                places[index] += flat[places[index] :].argmin()
        offsets = plane.stored.reshape(-1)[places].astype(np.int64) - np.int64(params.centre)
        if absent is not None:
            offsets[flat[places]] = 0
        return np.asarray((offsets + (1 << params.anchor_shift >> 1)) >> params.anchor_shift)


class Residuals(NamedTuple):
    tiled: TiledPlane
    params: LaneParams
    taps: Ints
    lists: LaneLists
    folded: NDArray[Any]
    live: NDArray[np.uint8]
    largest: int


class ScaleChoice(NamedTuple):
    taps: Ints
    weights: Ints
    logarithmic: int = 0
    relative: int = 0
    column_memory: int = 0


class Coding(NamedTuple):
    residuals: Residuals
    params: LaneParams
    scale: ScaleChoice
    lists: LaneLists
    entries: encoding.Entries
    bits: float


def subtract(
    tiled: TiledPlane, taps: Ints, params: LaneParams, lists: LaneLists, rough: bool
) -> Residuals:
    """With `rough`, tokens are made finer than the params say if that pays."""
    tiling, drawn, taps = tiled.tiling, tiled.drawn, taps.reshape(-1)
    places = tiling.passes * tiling.steps * LANES
    folded, live = aligned_empty(places, tiled.integer), aligned_empty(places, np.uint8)
    largest = np.empty(LANES, tiled.integer)
    extent = drawn.extent._replace(copies=min(drawn.extent.copies, int(taps[::2].max(initial=0))))
    given = tiled.values, tiled.absent, taps, lists, extent, drawn.past
    failed = run_in_arena(encoding.subtract, params, tiling, *given, folded, live, largest)
    assert not failed, "the fit gave lists that a decoder refuses"
    most = int(largest.view(f"u{largest.itemsize}").max())
    longest = longest_mantissa(params, most, _LONGEST_MANTISSA if rough else params.mantissa)
    params = params._replace(mantissa=min(params.mantissa, longest))
    mantissa = best_mantissa(params, folded, live, tiled.count, longest)
    return Residuals(tiled, params._replace(mantissa=mantissa), taps, lists, folded, live, most)


def _entries(
    residuals: Residuals, scale: ScaleChoice, record: Singles, spacing: int
) -> tuple[LaneParams, LaneLists, encoding.Entries]:
    tiling, folded, live = residuals.tiled.tiling, residuals.folded, residuals.live
    params = residuals.params._replace(
        scale_taps=len(scale.taps),
        logarithmic=scale.logarithmic,
        relative=scale.relative,
        column_memory=scale.column_memory,
    )
    levels, entries = np.empty(tiling.starts, np.int64), aligned_empty(len(folded), np.uint16)
    find_levels(params, tiling, folded, live, levels)
    lists = residuals.lists._replace(levels=levels, scale_weights=scale.weights)
    given = scale.taps.reshape(-1), lists, folded, live, entries, record, spacing
    run_in_arena(encoding.find_entries, params, tiling, *given)
    return params, lists, entries


def fitted_scale(residuals: Residuals, scale: ScaleChoice, samples: int) -> ScaleChoice:
    """With weights for these residuals, and without the terms that get none."""
    spacing = residuals.tiled.count // samples | 1
    steps = (len(residuals.folded) // LANES + spacing // 2) // spacing
    record = np.zeros((steps, 1 + len(scale.weights), LANES), np.float32)
    _entries(residuals, scale, record, spacing)
    weights = fit_weights(record, scale.weights)
    used = weights[OWN_TERMS:] > 0
    return ScaleChoice(
        scale.taps[used],
        np.concatenate([weights[:OWN_TERMS], weights[OWN_TERMS:][used]]),
        scale.logarithmic,
        scale.relative if weights[COLUMN:].any() else 0,
        scale.column_memory if weights[COLUMN] else 0,
    )


def code(residuals: Residuals, scale: ScaleChoice) -> Coding:
    params, lists, entries = _entries(residuals, scale, _NO_RECORD, 0)
    tables = choose_tables(params, entries, residuals.tiled.count)
    lists = lists._replace(spans=tables.spans, amplitudes=tables.amplitudes)
    stored = _BITS_PER_NUMBER * (len(lists.scores) + np.count_nonzero(lists.scores))
    bits = tables.bits + stored + STATE_BITS * residuals.tiled.tiling.lanes
    return Coding(residuals, tables.params, scale, lists, entries, bits)


def _differences(numbers: Ints) -> Ints:
    changes = numbers.copy()
    changes[1:] -= numbers[:-1]
    return changes


def finish(coding: Coding) -> bytes:
    """The payload."""
    residuals, params, lists = coding.residuals, coding.params, coding.lists
    tiled, folded = residuals.tiled, residuals.folded
    most_bits = MAX_PRECISION + 1 + residuals.largest.bit_length()
    words = aligned_empty(tiled.count * most_bits // WORD_BITS + _SPARE_WORDS, np.uint16)
    states = np.empty(LANES, np.uint32)
    first = -run_in_arena(
        encoding.push_residuals, params, lists, folded, coding.entries, words, states
    )
    lists = lists._replace(
        anchors=_differences(tiled.anchors) if params.quads else NOTHING,
        levels=_differences(lists.levels),
    )
    stencils = Stencils(residuals.taps, coding.scale.taps.reshape(-1))
    assert first, "the search chose tables that a decoder refuses"
    opening = encoding.pack_parameters(tiled.wide, params, stencils, lists)
    return b"".join([opening, states[: tiled.tiling.lanes].data, words[first:].data])
