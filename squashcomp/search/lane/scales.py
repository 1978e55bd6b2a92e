"""The scales that are worth trying on a plane's residuals."""

import numpy as np

from squashcomp.models.common.geometry import Geometry
from squashcomp.models.lane.params import OWN_TERMS, Arrangement, LaneParams
from squashcomp.models.plane import Ints, Plane
from squashcomp.search.lane import stencils
from squashcomp.search.lane.trial import ScaleChoice
from squashcomp.search.levels import LaneBudget

# Codes of weights that serve well without a fit: the latest size, the fast, medium and slow means,
# the column's, and the nearest taps'.
_SERIES = [26, 29, 36, 30, 0]
_CHANNELS = [25, 29, 34, 27, 32]
_PICTURE = [30, 29, 25, 26, 30, 29, 28, 27]
_MATRIX = [0, 0, 0, 0, 40]
_UNTRIED = 20  # for any further tap, which the fit then moves
_SHORT_MEMORY, _LONG_MEMORY = 4, 7  # of columns, in log2 of rows
_COMPARED_ROWS = 8


def _choice(
    codes: list[int], taps: Ints, params: LaneParams, relative: int = 0, memory: int = 0
) -> ScaleChoice:
    """Values that are not predicted are often counts, whose tails are heavy."""
    if len(taps):
        taps = stencils.within_reach(taps, 1, params.steps // 2, params.steps // 2)
    weights = np.array((codes + [_UNTRIED] * len(taps))[: OWN_TERMS + len(taps)])
    return ScaleChoice(taps, weights, int(not params.quads), relative, memory)


def _is_matrix(plane: Plane, geometry: Geometry, centre: int) -> bool:
    """Whether a value's size is more like that of any in its column than like its neighbour's."""
    rows = geometry.arrange(plane.stored)[:: -(-geometry.rows // _COMPARED_ROWS)]
    sizes = np.log2(1 + np.abs(rows - np.float32(centre)))
    return len(rows) > 1 and bool(
        np.abs(np.diff(sizes, axis=0)).mean() < np.abs(np.diff(sizes)).mean()
    )


def likely_scales(
    plane: Plane, geometry: Geometry, params: LaneParams, budget: LaneBudget
) -> list[ScaleChoice]:
    """The likeliest first."""
    counts, fitted = not params.quads, bool(budget.scale_samples)
    if geometry.picture:
        taps = stencils.picture_sizes(geometry.shape) if fitted else np.array(stencils.NEAR_SIZES)
        if params.rows == 1:
            return [_choice(_PICTURE, stencils.flattened(taps, geometry.width), params)]
        if params.arrangement == Arrangement.CHANNELS:  # each row has a level of its own
            return [
                _choice(_CHANNELS, taps if fitted else stencils.NO_TAPS, params, 1, _SHORT_MEMORY)
            ]
        picture = _choice(_PICTURE, taps, params, 0, _SHORT_MEMORY)
        if not counts:
            return [picture]
        matrix = _choice(_MATRIX, taps if fitted else stencils.NO_TAPS, params, 1, _LONG_MEMORY)
        return [matrix, picture][:: 1 if _is_matrix(plane, geometry, params.centre) else -1]
    if params.rows == 1 or not (fitted or counts):
        series = _choice(_SERIES, stencils.NO_TAPS, params)
        return [series, series._replace(logarithmic=0)] if counts else [series]
    taps = stencils.reference_sizes(params.reference_rows) if fitted else stencils.NO_TAPS
    channels = _choice(_CHANNELS, taps, params, 1, _SHORT_MEMORY)
    return [channels, channels._replace(relative=0)] if counts else [channels]
