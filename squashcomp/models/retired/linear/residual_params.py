"""What is stored about how a plane's residuals are coded."""

import functools
from dataclasses import dataclass

import numpy as np

from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import RangeBuffer
from squashcomp.errors import require
from squashcomp.models.common.alphabet import SignFold
from squashcomp.models.common.gamma_code import code_list
from squashcomp.models.plane import Singles
from squashcomp.models.retired.linear.rans import LANES
from squashcomp.models.retired.linear.scale_model import (
    ABOVE,
    BESIDE,
    BEYOND,
    COLUMN,
    FAST,
    LATEST,
    MAX_COLUMN_MEMORY,
    MEDIUM,
    ROW_MEAN,
    SAME,
    SLOW,
    TERMS,
    TWO_ABOVE,
    source_term,
)
from squashcomp.models.retired.linear.tables import MAX_MEMORY

# Frozen: stored files depend on these constants.
MOST_WITH_FEW_TRACKS = 1 << 17  # values in a plane; idle lanes take time and memory too

# A weight's code counts quarter-octaves from 1, and 0 is no weight.
_LEAST_CODE, _MOST_CODE = -63, 255
_CODE_SHIFT = 21
_BITS_OF_ONE = 127 << 2
_NIBBLES = 6


@functools.lru_cache(maxsize=8)
def scale_weights(codes: tuple[int, ...]) -> Singles:
    array = np.array(codes, np.int32)
    bits = (array - (array > 0) + _BITS_OF_ONE) << _CODE_SHIFT
    return np.where(array != 0, bits, 0).astype(np.int32).view(np.float32)


def _blend(codes: dict[int, int]) -> tuple[int, ...]:
    return tuple(codes.get(term, 0) for term in range(TERMS))


# Blends that serve well without a fit, and cost nothing to store.
SERIES_SCALE = _blend({LATEST: -14, FAST: -11, MEDIUM: -4, SLOW: -11, ROW_MEAN: -17})
PICTURE_SCALE = _blend(
    {
        LATEST: -8,
        FAST: -14,
        MEDIUM: -16,
        SLOW: -15,
        source_term(ABOVE, SAME): -10,
        source_term(ABOVE, SAME, scaled=True): -15,
        source_term(ABOVE, BESIDE): -13,
        source_term(ABOVE, BEYOND): -22,
        source_term(TWO_ABOVE, SAME): -16,
        source_term(TWO_ABOVE, BESIDE): -20,
        source_term(COLUMN, SAME): -15,
        source_term(COLUMN, SAME, scaled=True): -15,
    }
)
COUNT_SCALE = _blend(
    {
        LATEST: -15,
        FAST: -8,
        MEDIUM: -7,
        SLOW: -15,
        ROW_MEAN: -12,
        source_term(ABOVE, SAME): -12,
        source_term(ABOVE, SAME, scaled=True): -15,
        source_term(ABOVE, BESIDE): -22,
        source_term(ABOVE, BEYOND): -26,
        source_term(TWO_ABOVE, SAME): -14,
        source_term(COLUMN, SAME): -15,
        source_term(COLUMN, SAME, scaled=True): -3,
    }
)
_PRESETS = (SERIES_SCALE, PICTURE_SCALE, COUNT_SCALE)


@dataclass(frozen=True)
class ResidualParams:
    tracks: int
    fold: SignFold
    kept_bits: int
    trust: int  # log2 of the tokens that the prior counts as
    memory: int  # log2 of the tokens that a context remembers
    column_memory: int
    scale_model: tuple[int, ...]

    @classmethod
    def read(cls, fields: FieldReader, buffer: RangeBuffer, size: int) -> "ResidualParams":
        """For a plane of this size."""
        packed = int.from_bytes(fields.raw(_NIBBLES // 2), "little")
        first, tracks, kept_bits, trust, memory, column_memory = (
            packed >> 4 * place & 15 for place in range(_NIBBLES)
        )
        preset, fold = divmod(first, 4)
        fewest = 1 if size <= MOST_WITH_FEW_TRACKS else LANES
        require(
            fold <= max(SignFold) and fewest <= tracks <= LANES, "a fold or track is out of range"
        )
        in_range = memory <= MAX_MEMORY and column_memory <= MAX_COLUMN_MEMORY
        require(in_range, "a learning rate is out of range")
        if preset == len(_PRESETS):
            scale_model = tuple(code_list(buffer, np.zeros(TERMS, np.int64)).tolist())
            in_range = min(scale_model) >= _LEAST_CODE and max(scale_model) <= _MOST_CODE
            require(in_range, "a weight is out of range")
        else:
            scale_model = _PRESETS[preset]
        return cls(tracks, SignFold(fold), kept_bits, trust, memory, column_memory, scale_model)
