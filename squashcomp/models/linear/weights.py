"""Sets of weights as small integers.

Each weight is the previous set's plus a whole number of steps, and a step is a power of two near
3.5 standard errors, where a bit spent on precision saves a bit of residual. So the integers are
z-scores of the change, mostly near zero, which is what the γ code is for. Weights are rounded from
the last to the first, each making up for the rounding of those before.
"""

import math
from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper
from squashcomp.compiler.machine import clamp
from squashcomp.errors import require
from squashcomp.models.frame import Floats, Ints
from squashcomp.models.gram import best_weight, padded_size
from squashcomp.models.linear.predictor import LATEST

_STEP_IN_STANDARD_ERRORS = 3.5
_MAX_EXPONENT = 100
_MAX_WANTED = _MAX_EXPONENT - 2.0
_MAX_SCORE = 1 << 60
_TOLERATED_OCTAVES = 1.25  # a step this far off is cheaper to keep than to change
_DEAD_ZONE = 0.62  # rounding small scores to zero saves more than it loses


class Coordinates(NamedTuple):
    scores: Ints  # for each set and tap
    changes: Ints  # of the steps' exponents: column 0 for all taps, then one for each
    weights: Floats  # the encoder's latest set
    exponents: Ints


def _first_set(taps: int) -> Floats:
    weights = np.zeros(taps)
    weights[LATEST] = 1
    return weights


def blank_coordinates(sets: int, taps: int) -> Coordinates:
    scores, changes = np.zeros((sets, taps), np.int64), np.zeros((sets, taps + 1), np.int64)
    return Coordinates(scores, changes, _first_set(padded_size(taps + 1)), np.zeros(taps, np.int64))


@helper
def quantise(factor: Floats, thinning: int, coordinates: Coordinates, index: int) -> None:
    """Make set `index` from a factorised Gram matrix whose noise has unit variance."""
    weights, exponents = coordinates.weights, coordinates.exponents
    taps, changes = len(exponents), coordinates.changes[index]
    step = _STEP_IN_STANDARD_ERRORS / np.sqrt(thinning)
    drift = 0.0
    for tap in range(LATEST + 1, taps):
        drift += np.log2(step / factor[tap, tap]) - exponents[tap]
    # `clamp` turns a NaN into a bound, so even a failed fit gives steps that a decoder accepts.
    changes[0] = round(clamp(drift / (taps - LATEST - 1), -_MAX_WANTED, _MAX_WANTED))
    for tap in range(taps - 1, -1, -1):
        expected = exponents[tap] + changes[0]
        wanted = clamp(np.log2(step / factor[tap, tap]), -_MAX_WANTED, _MAX_WANTED)
        move = best_weight(factor, taps, tap, weights) - weights[tap]
        moves = abs(move) * factor[tap, tap] > _DEAD_ZONE * step
        keeps = abs(wanted - expected) < _TOLERATED_OCTAVES or not moves
        exponents[tap] = expected if keeps and abs(expected) < _MAX_EXPONENT else round(wanted)
        changes[tap + 1] = exponents[tap] - expected
        size = math.ldexp(1.0, exponents[tap])
        score = round(move / size) if moves and abs(move) < _MAX_SCORE * size else 0
        coordinates.scores[index, tap] = score
        weights[tap] += score * size


def weights_from(scores: Ints, changes: Ints) -> Floats:
    exponents = np.cumsum(changes[:, :1] + changes[:, 1:], axis=0)
    in_range = exponents.min() >= -_MAX_EXPONENT and exponents.max() <= _MAX_EXPONENT
    require(in_range, "a predictor's step is out of range")
    moves = np.ldexp(scores.astype(np.float64), exponents.astype(np.int32))
    moves[0] += _first_set(scores.shape[1])
    return np.cumsum(moves, axis=0)
