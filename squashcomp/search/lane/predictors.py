"""From a drawn plane to its residuals: the useful taps, the pages, and their weights."""

import math
from collections.abc import Sequence

import numpy as np

from squashcomp.compiler.arena import run_in_arena
from squashcomp.models.lane.params import (
    CLASSES,
    QUAD,
    LaneLists,
    LaneParams,
    class_count,
    weight_count,
)
from squashcomp.models.lane.predictor import FIRST_TAP, cell_steps, stretch_cells
from squashcomp.models.lane.tiling import LEG
from squashcomp.models.plane import Ints
from squashcomp.search.lane.fitting import BITS_PER_WEIGHT, Sets, fit_sets, score_taps
from squashcomp.search.lane.sampling import LEVELS, RUN, run_count
from squashcomp.search.lane.trial import NO_LISTS, TiledPlane
from squashcomp.search.levels import LaneBudget

_VALUES_PER_SCORED, _LEAST_SCORED = 64, 768
_SCORED_RUNS = 128  # together, since the best weights drift, and differ between channels
_SHUFFLE = 7  # so that a scored stretch's place in its row does not follow from the row
_CLASSED_SHARES = np.array([0.04, 0.98])  # of the samples, between which classes are spread
_MOST_CLASS_SHIFT = 3
_MANY_TAPS = 32  # which need longer bins to pay for themselves, and take longer to solve for
_BINS = 32  # that are fitted together
_SAMPLES_PER_TAP = 40  # for a row, at the least
_LEAST_PAGE_SAMPLES = 4096
_SEPARATE_SLICES = 4  # so few are colours or components, which differ from each other
_MOST_PICTURE_PAGES = 8

Fit = tuple[LaneParams, LaneLists]


def _scored_ranges(tiled: TiledPlane, taps: Ints, picture: bool, samples: int) -> Ints:
    tiling = tiled.tiling
    each = tiling.lanes * run_count(tiling)
    if picture:  # the rows that have all their neighbours
        return np.array([[min(int(taps[:, 0].max()), tiling.rows // 2) * each, tiling.rows * each]])
    length = min(_SCORED_RUNS, each)
    count = max(min(2 * samples // min(RUN, tiling.steps), tiling.rows * each) // length, 1)
    firsts = [
        (tiling.rows - 1 - tiling.rows * turn // count) * each
        + (each - length) * (2 * (turn * _SHUFFLE % count) + 1) // (2 * count)
        for turn in range(count)
    ]
    return np.array([(first, first + length) for first in firsts])


def useful_taps(
    tiled: TiledPlane, params: LaneParams, taps: Ints, picture: bool, budget: LaneBudget
) -> tuple[Ints, LaneParams, float]:
    """The quads that save enough, params whose classes span the activity, and the bits saved."""
    tiling = tiled.tiling
    samples = min(max(tiled.count // _VALUES_PER_SCORED, _LEAST_SCORED), budget.scored)
    samples = samples * tiling.rows * tiling.width // tiled.count
    ranges = _scored_ranges(tiled, taps, picture, samples)
    runs = len(ranges) * int(ranges[0, 1] - ranges[0, 0])
    thinning = max(runs * min(RUN, tiling.steps) // samples, 1)
    params = params._replace(quads=len(taps) // QUAD, gauge=QUAD)
    gains, levels = np.zeros(weight_count(params)), np.zeros(LEVELS, np.int64)
    run_in_arena(score_taps, tiled.drawn, params, taps.reshape(-1), ranges, thinning, gains, levels)
    least = max(budget.least_quad_bits, QUAD * BITS_PER_WEIGHT / tiled.count)
    useful = gains[FIRST_TAP:].reshape(-1, QUAD).sum(axis=1) > least
    useful[0] = True
    taps, seen = taps[useful.repeat(QUAD)], levels.cumsum()
    low, high = seen.searchsorted(seen[-1] * _CLASSED_SHARES).tolist()
    shift = min(((high - low) // (CLASSES + 2)).bit_length(), _MOST_CLASS_SHIFT)
    floor = max((low + high + 1 - (CLASSES << shift)) // 2, 0)
    params = params._replace(quads=len(taps) // QUAD, class_floor=floor, class_shift=shift)
    return taps, params, float(gains[FIRST_TAP:].sum())


def _without_classes(params: LaneParams) -> LaneParams:
    return params._replace(gauge=0, class_floor=0, class_shift=0)


def _fit(
    tiled: TiledPlane, params: LaneParams, taps: Ints, edges: Ints, thinning: Ints, toll: float
) -> Fit:
    weights, bins = weight_count(params), len(edges) * (edges.shape[1] - 1) * class_count(params)
    sets = Sets(
        *(np.zeros(shape, np.int64) for shape in ((bins, weights), (bins, weights + 1), bins))
    )
    found = -run_in_arena(
        fit_sets, tiled.drawn, params, taps.reshape(-1), edges, thinning, toll, sets
    )
    scores, changes, firsts = (array[: max(found, 1)] for array in sets)
    firsts[0] = 0
    if params.gauge and not (firsts & CLASSES - 1).any():  # no page has more than one set
        params, firsts = _without_classes(params), firsts // CLASSES
    if params.gauge:  # every class is stored, and one that shares weights changes nothing
        runs, stored = edges[:, 0], (np.zeros_like(sets.scores), np.zeros_like(sets.changes))
        stored[0][firsts], stored[1][firsts] = scores, changes
        scores, changes = stored
    else:
        runs = edges[:, :-1].reshape(-1)[firsts]
    stretches, within = np.divmod(runs, run_count(tiled.tiling))
    cells = stretches * stretch_cells(params) + within * RUN // cell_steps(params)
    lists = NO_LISTS._replace(
        lags=tiled.drawn.lags,
        page_cells=cells[1:] - cells[:-1],
        scores=scores.reshape(-1),
        changes=changes.reshape(-1),
    )
    return params._replace(extra_pages=len(cells) - 1), lists


def fit_along_rows(tiled: TiledPlane, params: LaneParams, taps: Ints, budget: LaneBudget) -> Fit:
    """Each row is cut wherever its best weights change enough."""
    tiling, params, each = tiled.tiling, _without_classes(params), run_count(tiled.tiling)
    wanted, row_runs = budget.bin_values * (2 if len(taps) > _MANY_TAPS else 1), tiling.lanes * each
    if tiling.steps >= 2 * wanted:
        params = params._replace(cell_legs=-(-tiling.steps // (tiling.steps // wanted) // LEG))
        within = range(0, each, params.cell_legs * LEG // RUN)
        firsts = [start + run for start in range(0, row_runs, each) for run in within]
    else:
        firsts = list(range(0, row_runs, each * max(round(wanted / tiling.steps), 1)))
    bins = min(len(firsts), _BINS)
    padded = firsts + [row_runs] * bins
    parts = np.array([padded[first : first + bins + 1] for first in range(0, len(firsts), bins)])
    edges = (np.arange(tiling.rows)[:, None, None] * row_runs + parts).reshape(-1, bins + 1)
    least = max(tiling.rows * _SAMPLES_PER_TAP * len(taps), budget.page_samples // 2)
    thinning = min(budget.thinning, tiled.count // least)
    return _fit(tiled, params, taps, edges, np.full(len(edges), max(thinning, 1)), 0.0)


def fit_pages(
    tiled: TiledPlane, params: LaneParams, taps: Ints, rows: Sequence[int], budget: LaneBudget
) -> Fit:
    """One page from each of the given rows."""
    tiling = tiled.tiling
    bounds = np.array([*rows, tiling.rows])
    runs = bounds * (tiling.lanes * run_count(tiling))
    counts = (bounds[1:] - bounds[:-1]) * tiled.count // tiling.rows
    thinning = (counts // _LEAST_PAGE_SAMPLES).clip(1, max(tiled.count // budget.page_samples, 2))
    return _fit(
        tiled,
        params,
        taps,
        np.column_stack([runs[:-1], runs[1:]]),
        thinning,
        budget.least_class_bits,
    )


def picture_pages(shape: tuple[int, ...]) -> list[int]:
    """The first row, and the first slice along each axis, have nothing before them."""
    rows = {0, 1}
    for axis in range(len(shape) - 2):
        slices = shape[0] if axis == 0 and shape[0] <= _SEPARATE_SLICES else min(shape[axis], 2)
        rows |= {index * math.prod(shape[axis + 1 : -1]) for index in range(slices)}
    return sorted(row for row in rows if row < math.prod(shape[:-1]))[:_MOST_PICTURE_PAGES]
