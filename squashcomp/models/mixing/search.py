"""The encoder's choice of a recipe for the strong engine, from what the quick one found."""

import numpy as np

from squashcomp.models.effort import Effort
from squashcomp.models.frame import Ints, Plane
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear.recipe import Style
from squashcomp.models.mixing import codec
from squashcomp.models.mixing.codec import Recipe
from squashcomp.models.mixing.questions import MAX_COUNT
from squashcomp.models.mixing.settings import PRESETS, Preset, Settings
from squashcomp.models.stencil import candidate_windows, own_windows
from squashcomp.models.suitability import suits_mixture

_LEAST_LIGHT_WINDOWS, _MOST_LIGHT_WINDOWS = 2, 4
_REFERENCE_WINDOWS = 2  # more than those, for a column that has references
_LEAST_WINDOWS, _MOST_WINDOWS = 6, 16
_SPARE_WINDOWS = 4  # beyond those that the quick engine found useful
_FREE_WINDOWS = 4  # that even the shortest channel gets
_FAR_WINDOWS = own_windows(12, skip=8)  # of a channel, beyond the quick engine's candidates
_VALUES_PER_WINDOW = 300  # that a channel needs, to learn four more weights
_LONG_ROW = 20_000  # values, which a long filter needs to converge
_SHORT = 1 << 14  # values, whose counters stay in the cache
_SPARSE_BITS = 0.8  # for each value; below this the network's noise costs more than it finds
_HALVINGS = 3
_LONG_FILTER = 9
_CONTEXTS, _TABLE_BITS = 16, 20  # where exact values say much
_SAMPLE, _MOSTLY_DISTINCT = 4096, 0.9


def _window_count(geometry: Geometry, useful: int, available: int, light: bool) -> int:
    if light:
        extra = _REFERENCE_WINDOWS if geometry.given else 0
        return min(max(useful, _LEAST_LIGHT_WINDOWS + extra), _MOST_LIGHT_WINDOWS + extra)
    length = geometry.width * (geometry.rows if geometry.picture else 1)
    wanted = max(useful + _SPARE_WINDOWS, _LEAST_WINDOWS)
    learnable = max(length // _VALUES_PER_WINDOW, _FREE_WINDOWS)
    return min(wanted, learnable, _MOST_WINDOWS, available)


def _windows(geometry: Geometry, style: Style, light: bool) -> Ints:
    """Those that the quick engine found useful, and then the likeliest others."""
    candidates = candidate_windows(geometry).tolist() + ([] if geometry.picture else _FAR_WINDOWS)
    useful = style.windows.tolist()
    ranked = useful + [window for window in candidates if list(window) not in useful]
    return np.array(ranked[: _window_count(geometry, len(useful), len(ranked), light)], np.int64)


def _seldom_repeats(plane: Plane) -> bool:
    sample = plane.sample(_SAMPLE)
    return len(np.unique(sample)) / len(sample) > _MOSTLY_DISTINCT


def _settings(plane: Plane, geometry: Geometry, counts: bool, quick_bytes: int) -> Settings:
    frame = plane.frame
    if counts:
        sparse = 8 * quick_bytes < _SPARSE_BITS * frame.count
        return PRESETS[Preset.COUNTS]._replace(network_rate=0) if sparse else PRESETS[Preset.COUNTS]
    settings = PRESETS[Preset.PICTURE if geometry.picture else Preset.SERIES]
    if not geometry.picture and geometry.width >= _LONG_ROW:
        settings = settings._replace(long_filter=_LONG_FILTER)
    if frame.contexts or frame.count < _SHORT or suits_mixture(plane, quick_bytes):
        return settings._replace(contexts=_CONTEXTS, table_bits=_TABLE_BITS)
    return settings._replace(halvings=_HALVINGS)


def choose_recipe(
    plane: Plane, geometry: Geometry, style: Style, effort: Effort, quick_bytes: int
) -> Recipe | None:
    lowest, highest = map(int, plane.bounds)
    if highest - lowest >= MAX_COUNT:
        return None
    counts, light = not len(style.windows), effort != Effort.MAX
    settings = PRESETS[Preset.LIGHT] if light else _settings(plane, geometry, counts, quick_bytes)
    if not counts and not plane.frame.contexts and _seldom_repeats(plane):
        settings = settings._replace(halvings=_HALVINGS)
    origin = min(max(style.centre, lowest), highest) - lowest
    windows = _windows(geometry, style, light)
    return Recipe(lowest, highest - lowest + 1, origin, counts, windows, settings)


def encode(
    plane: Plane, geometry: Geometry, style: Style, effort: Effort, quick_bytes: int
) -> bytes | None:
    recipe = choose_recipe(plane, geometry, style, effort, quick_bytes)
    return None if recipe is None else codec.encode(plane, geometry, recipe)
