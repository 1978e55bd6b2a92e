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

_MOST_WINDOWS, _MOST_LIGHT_WINDOWS = 16, 4
_VALUES_PER_WINDOW = 300  # that a channel needs, to learn four more weights
_LONG_ROW = 20_000  # values, which a long filter needs to converge
_SHORT = 1 << 14  # values, whose counters stay in the cache
_SPARSE_BITS = 0.8  # for each value; below this the network's noise costs more than it finds
_HALVINGS = 3


def _windows(geometry: Geometry, style: Style, light: bool) -> Ints:
    """Those that the quick engine found useful, and then the likeliest others."""
    candidates = [
        *candidate_windows(geometry).tolist(),
        *([] if geometry.picture else own_windows(12, 8)),
    ]
    useful = style.windows.tolist()
    ranked = useful + [window for window in candidates if list(window) not in useful]
    if light:
        count = min(
            max(len(useful), 2 + 2 * bool(geometry.given)),
            _MOST_LIGHT_WINDOWS + 2 * bool(geometry.given),
        )
    else:
        length = geometry.width * (geometry.rows if geometry.picture else 1)
        count = min(
            max(len(useful) + 4, 6),
            _MOST_WINDOWS,
            max(length // _VALUES_PER_WINDOW, 4),
            len(ranked),
        )
    return np.array(ranked[: count - count % 2], np.int64)


def _settings(plane: Plane, geometry: Geometry, counts: bool, quick_bytes: int) -> Settings:
    frame = plane.frame
    if counts:
        sparse = 8 * quick_bytes < _SPARSE_BITS * frame.count
        return PRESETS[Preset.COUNTS]._replace(network_rate=0) if sparse else PRESETS[Preset.COUNTS]
    settings = PRESETS[Preset.PICTURE if geometry.picture else Preset.SERIES]
    if not geometry.picture and geometry.width >= _LONG_ROW:
        settings = settings._replace(long_filter=9)
    if frame.contexts or frame.count < _SHORT or suits_mixture(plane, quick_bytes):
        return settings._replace(contexts=16, table_bits=20)
    return settings._replace(halvings=_HALVINGS)


def choose_recipe(
    plane: Plane, geometry: Geometry, style: Style, effort: Effort, quick_bytes: int
) -> Recipe | None:
    lowest, highest = map(int, plane.bounds)
    if highest - lowest >= MAX_COUNT:
        return None
    counts, light = not len(style.windows), effort != Effort.MAX
    settings = PRESETS[Preset.LIGHT] if light else _settings(plane, geometry, counts, quick_bytes)
    sample = plane.sample(4096)
    if not counts and not plane.frame.contexts and 10 * len(np.unique(sample)) > 9 * len(sample):
        settings = settings._replace(halvings=_HALVINGS)
    origin = min(max(style.centre, lowest), highest) - lowest
    return Recipe(
        lowest, highest - lowest + 1, origin, counts, _windows(geometry, style, light), settings
    )


def encode(
    plane: Plane, geometry: Geometry, style: Style, effort: Effort, quick_bytes: int
) -> bytes | None:
    recipe = choose_recipe(plane, geometry, style, effort, quick_bytes)
    return None if recipe is None else codec.encode(plane, geometry, recipe)
