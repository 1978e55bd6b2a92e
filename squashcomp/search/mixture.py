"""The encoder's choice of parameters for the mixture, from what the lane engine found."""

from typing import NamedTuple

import numpy as np

from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.padded_rows import WINDOW
from squashcomp.models.mixture import codec
from squashcomp.models.mixture.codec import MixtureParams
from squashcomp.models.mixture.questions import MAX_COUNT
from squashcomp.models.mixture.settings import PRESETS, Preset, Settings
from squashcomp.models.plane import Ints, Plane
from squashcomp.payload.planes import leaf
from squashcomp.search.association import suits_mixture
from squashcomp.search.geometry import candidate_windows, own_windows
from squashcomp.search.sampling import sample_of

_FIRST_WINDOWS = 2  # candidates that count as useful in any case
_LEAST_WINDOWS, _MOST_WINDOWS = 6, 16
_SPARE_WINDOWS = 4  # beyond those that the lane engine found useful
_FREE_WINDOWS = 4  # that even the shortest channel gets
_FAR_WINDOWS = own_windows(12, skip=8)  # of a channel, beyond the lane engine's candidates
_VALUES_PER_WINDOW = 300  # that a channel needs, to learn four more weights
_LONG_ROW = 20_000  # values, which a long filter needs to converge
_SHORT = 1 << 14  # values, whose counters stay in the cache
_SPARSE_BITS = 0.8  # for each value; below this the network's noise costs more than it finds
_HALVINGS = 3
_LONG_FILTER = 9
_CONTEXTS, _TABLE_BITS = 16, 20  # where exact values say much
_SAMPLE, _MOSTLY_DISTINCT = 4096, 0.9


class LaneFindings(NamedTuple):
    geometry: Geometry
    taps: set[tuple[int, int]]  # none if the values did better without prediction
    centre: int
    size: int  # in bytes


def _window_count(geometry: Geometry, useful: int, available: int) -> int:
    length = geometry.width * (geometry.rows if geometry.picture else 1)
    wanted = max(useful + _SPARE_WINDOWS, _LEAST_WINDOWS)
    learnable = max(length // _VALUES_PER_WINDOW, _FREE_WINDOWS)
    return min(wanted, learnable, _MOST_WINDOWS, available)


def _is_useful(window: list[int], found: LaneFindings) -> bool:
    (slot, first), geometry = window, found.geometry
    if geometry.picture and slot:
        slot = int(geometry.lags[0, slot - 1])
    return 2 * sum((slot, first + shift) in found.taps for shift in range(WINDOW)) >= WINDOW


def _windows(found: LaneFindings) -> Ints:
    """Those that the lane engine found useful, and then the likeliest others."""
    geometry = found.geometry
    candidates = candidate_windows(geometry).tolist()
    useful = [
        window
        for place, window in enumerate(candidates if found.taps else [])
        if place < _FIRST_WINDOWS or _is_useful(window, found)
    ]
    candidates += [] if geometry.picture else _FAR_WINDOWS
    ranked = useful + [window for window in candidates if list(window) not in useful]
    return np.array(ranked[: _window_count(geometry, len(useful), len(ranked))], np.int64)


def _seldom_repeats(plane: Plane) -> bool:
    sample = sample_of(plane, _SAMPLE)
    return len(np.unique(sample)) / len(sample) > _MOSTLY_DISTINCT


def _settings(plane: Plane, geometry: Geometry, counts: bool, lane_bytes: int) -> Settings:
    spec = plane.spec
    if counts:
        sparse = 8 * lane_bytes < _SPARSE_BITS * spec.count
        return PRESETS[Preset.COUNTS]._replace(network_rate=0) if sparse else PRESETS[Preset.COUNTS]
    settings = PRESETS[Preset.PICTURE if geometry.picture else Preset.SERIES]
    if not geometry.picture and geometry.width >= _LONG_ROW:
        settings = settings._replace(long_filter=_LONG_FILTER)
    if spec.contexts or spec.count < _SHORT or suits_mixture(plane, lane_bytes):
        return settings._replace(contexts=_CONTEXTS, table_bits=_TABLE_BITS)
    return settings._replace(halvings=_HALVINGS)


def choose_params(plane: Plane, found: LaneFindings) -> MixtureParams | None:
    lowest, highest = map(int, plane.bounds)
    if highest - lowest >= MAX_COUNT:
        return None
    counts = not found.taps
    settings = _settings(plane, found.geometry, counts, found.size)
    if not counts and not plane.spec.contexts and _seldom_repeats(plane):
        settings = settings._replace(halvings=_HALVINGS)
    origin = min(max(found.centre, lowest), highest) - lowest
    windows = _windows(found)
    return MixtureParams(lowest, highest - lowest + 1, origin, counts, windows, settings)


def encode_mixture(plane: Plane, found: LaneFindings) -> bytes | None:
    params = choose_params(plane, found)
    payload = None if params is None else codec.encode(plane, found.geometry, params)
    return None if payload is None else leaf(codec, payload)
