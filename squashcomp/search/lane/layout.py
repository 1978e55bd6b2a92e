"""Choosing an arrangement and a number of lanes: more lanes are quicker, and each costs bits."""

from collections.abc import Iterator
from typing import NamedTuple

from squashcomp.compiler.shuffles import LANES, TILE
from squashcomp.models.lane.limits import PLACES_PER_VALUE, SPARE_PLACES
from squashcomp.models.lane.params import Arrangement, LaneParams
from squashcomp.search.lane.trial import STATE_BITS

_LANE_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, LANES)
# Nanoseconds: for a step, however many lanes are idle; for a pass of a wavefront; and for a step's
# copy of a reference row.
_STEP_TIME, _PASS_TIME, _COPY_TIME = 36.0, 100.0, 11.0
_LEAST_BITS = 0.5  # for each value, below which bits are not thought any dearer
_SHORTEST_STRETCH = 4
_USUAL_MARGINS = 12  # steps
_ALIASING_STEPS = 16 * TILE  # longer stretches must not lie a power of two apart, for the cache


class Outline(NamedTuple):
    """What the choice depends on."""

    rows: int
    width: int
    picture: bool
    reference_rows: int
    references: int
    reach: int  # columns back
    bits: float  # for each value
    start_bits: float  # lost where a lane begins without a past


def _steps(width: int, lanes: int) -> int:
    steps = -(-width // lanes)
    return min(-(-steps // TILE) * TILE | TILE, width) if steps > _ALIASING_STEPS else steps


def _options(
    outline: Outline, bits_per_nanosecond: float
) -> Iterator[tuple[bool, float, int, int]]:
    """Whether each takes too much room, its cost in bits, its arrangement and its steps."""
    rows, width = outline.rows, outline.width
    kinds = [Arrangement.PICTURE] if outline.picture else [Arrangement.STRETCHES]
    for kind in kinds + [Arrangement.CHANNELS] * (rows > 1 and not outline.picture):
        wavefront = kind != Arrangement.STRETCHES
        for wanted in _LANE_COUNTS:
            steps = _steps(width, wanted)
            if wanted > 1 and steps < _SHORTEST_STRETCH:
                break
            lanes = -(-width // steps)
            passes = rows + wavefront * (lanes - 1)
            copies = outline.reference_rows if kind == Arrangement.CHANNELS else 0
            time = passes * (steps * (_STEP_TIME + copies * _COPY_TIME) + wavefront * _PASS_TIME)
            starts = 0 if outline.picture else rows if wavefront else rows * lanes
            cost = lanes * STATE_BITS + starts * outline.start_bits + time * bits_per_nanosecond
            places = (
                (passes + copies + outline.references)
                * LANES
                * (steps + outline.reach + _USUAL_MARGINS)
            )
            yield places > PLACES_PER_VALUE * rows * width + SPARE_PLACES, cost, int(kind), steps


def choose_layout(outline: Outline, time_share: float) -> LaneParams:
    _, _, kind, steps = min(_options(outline, time_share * max(outline.bits, _LEAST_BITS)))
    return LaneParams(kind, reference_rows=outline.reference_rows, rows=outline.rows, steps=steps)
