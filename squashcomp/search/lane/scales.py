"""The scales that are worth trying on a plane's residuals."""

import numpy as np

from squashcomp.models.common.geometry import Geometry
from squashcomp.models.lane.params import LaneParams
from squashcomp.search.lane import stencils
from squashcomp.search.lane.trial import ScaleChoice
from squashcomp.search.levels import LaneBudget

# Codes of weights that serve well without a fit: the latest size, the fast, medium and slow means,
# the column's, and the nearest taps'.
_SERIES = [26, 29, 36, 30, 0]
_CHANNELS = [25, 29, 34, 27, 32]
_PICTURE = [30, 29, 25, 26, 30, 29, 28, 27]
_UNTRIED = 20  # for any further tap, which the fit then moves
_SHORT_MEMORY, _LONG_MEMORY = 4, 7  # of columns, in log2 of rows


def likely_scales(geometry: Geometry, params: LaneParams, budget: LaneBudget) -> list[ScaleChoice]:
    """Values that are not predicted are often counts, whose tails are heavy."""
    counts, fitted = int(not params.quads), bool(budget.scale_samples)
    if geometry.picture:
        taps = stencils.picture_sizes(geometry.shape) if fitted else np.array(stencils.NEAR_SIZES)
        codes, kinds = _PICTURE, [(counts, 0, _SHORT_MEMORY)]
        if params.rows == 1:
            taps, kinds = stencils.flattened(taps, geometry.width), [(counts, 0, 0)]
        elif counts:
            kinds += [(counts, 1, _LONG_MEMORY)]
    elif params.rows == 1 or not (fitted or counts):
        taps, codes, kinds = stencils.NO_TAPS, _SERIES, [(counts, 0, 0)] + [(0, 0, 0)] * counts
    else:
        taps = stencils.reference_sizes(params.reference_rows) if fitted else stencils.NO_TAPS
        codes, kinds = (
            _CHANNELS,
            [(counts, 1, _SHORT_MEMORY)] + [(counts, 0, _SHORT_MEMORY)] * counts,
        )
    if len(taps):
        taps = stencils.within_reach(taps, 1, params.steps // 2, params.steps // 2)
    weights = np.array((codes + [_UNTRIED] * len(taps))[: len(_SERIES) + len(taps)])
    return [ScaleChoice(taps, weights, *kind) for kind in kinds[: None if budget.trials else 1]]
