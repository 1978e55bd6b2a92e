"""What the lane engine's parameters must satisfy together. This bounds a decoder's work."""

from squashcomp.compiler.jit import inline
from squashcomp.compiler.shuffles import LANES
from squashcomp.models.lane.history import Extent
from squashcomp.models.lane.params import CLASSES, MAX_CLASSED_PAGES, QUAD, LaneParams
from squashcomp.models.lane.tiling import Tiling

# Frozen: stored files depend on these constants.
# A plane may take so many places for each value, idle lanes and margins included, and spare ones.
PLACES_PER_VALUE, SPARE_PLACES = 12, 1 << 22
MAX_NARROW_BOUND = 1 << 29
MIN_VALUES_PER_SET, SPARE_SETS = 128, MAX_CLASSED_PAGES * CLASSES
MIN_WIDTH = 4


@inline
def _fits(extent: Extent, tiling: Tiling, size: int) -> bool:
    blocks = tiling.passes + extent.given + extent.copies
    most = PLACES_PER_VALUE * size + SPARE_PLACES
    return extent.size >= 0 and blocks * float(extent.block_stride) <= most


@inline
def is_sound(
    params: LaneParams, tiling: Tiling, size: int, values: Extent, sizes: Extent, itemsize: int
) -> bool:
    """`values` is the predictor's extent, and `sizes` the scale's."""
    pages = params.extra_pages + 1
    most_pages = MAX_CLASSED_PAGES if params.gauge else size // MIN_VALUES_PER_SET + SPARE_SETS
    return (
        tiling.rows * tiling.width == size
        and tiling.steps <= tiling.width
        and tiling.lanes <= LANES
        and (tiling.rows == 1 or tiling.width >= MIN_WIDTH)
        and (
            values.given == 0
            or (tiling.rows == 1 and not tiling.skew and not params.reference_rows)
        )
        and _fits(values, tiling, size)
        and _fits(sizes, tiling, size)
        and params.gauge <= QUAD * params.quads
        and pages <= most_pages
        and (itemsize == 8 or max(params.below, params.above) <= MAX_NARROW_BOUND)
    )
