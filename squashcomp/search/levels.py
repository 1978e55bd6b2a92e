"""What each level may spend: one record of budgets. No other module asks which level it serves."""

import lzma
import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

SHORT = 2048  # values; a plane with fewer is not worth much search


class Scope(IntEnum):
    """Which finders of transforms are asked. Each scope includes those before it."""

    TINY = 0
    PROBE = 1
    HURRIED = 2
    FAST = 3
    FULL = 4


class MixtureUse(IntEnum):
    NEVER = 0
    LIGHT = 1  # a small one, where it should save enough to be worth its time
    FULL = 2  # tried on every plane


class LinearBudget(NamedTuple):
    thinning: int  # one span in so many is fitted to
    picture_thinning: int  # the same for a small picture, which has few sets of weights
    cell_spans: int
    least_window_bits: float  # that a window must save on each value
    candidates: int  # windows that are scored
    scoring: int  # on one value in so many,
    least_scored: int  # and at least so many
    least_crop: int
    careful: bool = True  # it seeks a period, and tries both with and without prediction
    tuned: bool = True  # by trials of the cells, the scale model and the fold


@dataclass(frozen=True)
class Level:
    scope: Scope
    hurried_below: int  # smaller planes get the hurried scope, and no trials of transforms
    mixture: MixtureUse
    short_model_below: int  # values in a plane
    linear: LinearBudget
    small_linear: LinearBudget  # for planes on which tuning would take longer than all the rest
    references: int  # earlier columns that may predict a column
    column_pairs: int  # symbols priced in the first round, over all pairs of columns
    contexts_from_rows: float  # in fewer, contexts cannot save enough to call for the mixture
    lzma_preset: int  # for bytes that are not numbers
    text_preset: int  # of lzma, for what a table leaves over
    named_codes_up_to: int = 0  # values in a block of integers
    tries_transforms: bool = True  # those that are not sure to pay
    for_short_arrays: "Level | None" = None  # a call on one should take about a millisecond
    also: "tuple[Level, ...]" = ()  # these encode too, and the shortest payload is kept


_QUICK_LINEAR = LinearBudget(16, 11, 256, 0.012, 16, 256, 768, 2048, careful=False, tuned=False)
_FULL_LINEAR = LinearBudget(1, 1, 32, 0.003, 32, 32, 4096, 8192)

FAST = Level(
    scope=Scope.FAST,
    hurried_below=SHORT,
    mixture=MixtureUse.NEVER,
    short_model_below=SHORT,
    linear=_QUICK_LINEAR,
    small_linear=_QUICK_LINEAR,
    references=4,
    column_pairs=1 << 21,
    contexts_from_rows=math.inf,
    lzma_preset=1,
    text_preset=1,
)
DEFAULT = Level(
    scope=Scope.FULL,
    hurried_below=0,
    mixture=MixtureUse.LIGHT,
    short_model_below=SHORT,
    linear=LinearBudget(4, 2, 32, 0.005, 32, 128, 4096, 8192),
    small_linear=LinearBudget(4, 3, 64, 0.008, 10, 32, 768, 2048, tuned=False),
    references=4,
    column_pairs=1 << 21,
    contexts_from_rows=1000,
    lzma_preset=6,
    text_preset=6,
    for_short_arrays=FAST,
)
MAX = Level(
    scope=Scope.FULL,
    hurried_below=0,
    mixture=MixtureUse.FULL,
    short_model_below=1 << 14,
    linear=_FULL_LINEAR,
    small_linear=_FULL_LINEAR,
    references=6,
    column_pairs=1 << 23,
    contexts_from_rows=0,
    lzma_preset=6,
    text_preset=9 | lzma.PRESET_EXTREME,
    named_codes_up_to=10_000,
    also=(DEFAULT,),
)
# No user's level: it only prices a crop for the planner.
PROBE = replace(
    FAST, scope=Scope.PROBE, hurried_below=0, short_model_below=1 << 14, tries_transforms=False
)
LEVELS = {"fast": FAST, "default": DEFAULT, "max": MAX}
