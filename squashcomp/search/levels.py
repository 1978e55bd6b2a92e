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


class LaneBudget(NamedTuple):
    """How hard the lane engine's encoder searches, and what it gives up for a quicker decoder."""

    time_share: float  # of a plane's bits, that are worth a nanosecond of decoding for each value
    candidates: int  # quads of taps that are scored, besides one for each reference row
    scored: int  # samples that they are scored on, at most
    least_quad_bits: float  # that a quad must save on each value
    least_class_bits: float  # the same, for parting two classes of activity
    thinning: int  # one value in so many is fitted to
    bin_values: int  # in the shortest stretch that may get its own weights
    page_samples: int  # that are fitted to in a picture, or for classes of activity
    scale_samples: int  # with none, the scale has few terms, and its weights are not fitted
    context_shift: int = 0  # of the finest contexts that are tried
    coarseness: int = 0  # of the probabilities of predicted values
    careful: bool = True  # it seeks a period, and tries each scale, with and without prediction
    trials: bool = True  # of other folds and pages


@dataclass(frozen=True)
class Level:
    scope: Scope
    hurried_below: int  # smaller planes get the hurried scope, and no trials of transforms
    mixture: bool  # it is tried on every plane, and context mixing on bytes
    symbol_saving: float | None  # the share that the symbol model must save; None leaves it out
    short_model_below: int  # values in a plane
    lane: LaneBudget
    small_lane: LaneBudget  # for planes on which tuning would take longer than all the rest
    references: int  # earlier columns that may predict a column
    column_pairs: int  # symbols priced in the first round, over all pairs of columns
    contexts_from_rows: float  # in fewer, contexts cannot save enough to call for a slower model
    lzma_preset: int | None  # for bytes that are not numbers; None stands for zstd
    text_preset: int | None  # the same, for what a table leaves over
    named_codes_up_to: int = 0  # values in a block of integers
    trials: "Trials | None" = None  # with none, only transforms that are sure to pay are used
    for_short_arrays: "Level | None" = None  # a call on one should take about a millisecond
    also: "tuple[Level, ...]" = ()  # these encode too, and the shortest payload is kept


class Trials(NamedTuple):
    """How proposals of transforms are priced."""

    level: Level  # that encodes a crop of each part
    least: int  # values in a crop
    most: int
    thinning: int  # between those, one value in so many
    saving: float  # the share that a further transform must save, since it takes time
    doubts: bool = False  # a finder that is sure is priced too, against all the others


_QUICK_LANE = LaneBudget(
    time_share=0.01,
    candidates=6,
    scored=1024,
    least_quad_bits=0.025,
    least_class_bits=0.04,
    thinning=32,
    bin_values=1 << 15,
    page_samples=4096,
    scale_samples=0,
    context_shift=1,
    coarseness=1,
    careful=False,
    trials=False,
)
_USUAL_LANE = LaneBudget(
    time_share=0.003,
    candidates=16,
    scored=2048,
    least_quad_bits=0.008,
    least_class_bits=0.001,
    thinning=24,
    bin_values=2048,
    page_samples=1 << 14,
    scale_samples=4096,
    coarseness=1,
)
_FULL_LANE = LaneBudget(
    time_share=0.0002,
    candidates=32,
    scored=1 << 14,
    least_quad_bits=0.004,
    least_class_bits=0.0,
    thinning=2,
    bin_values=1500,
    page_samples=1 << 17,
    scale_samples=1 << 15,
)

_UNTRIED = Level(
    scope=Scope.FAST,
    hurried_below=SHORT,
    mixture=False,
    symbol_saving=None,
    short_model_below=768,
    lane=_QUICK_LANE,
    small_lane=_QUICK_LANE,
    references=4,
    column_pairs=1 << 21,
    contexts_from_rows=math.inf,
    lzma_preset=None,
    text_preset=None,
)
_PROBE = replace(_UNTRIED, scope=Scope.PROBE, hurried_below=0, short_model_below=1 << 14)
PROBING = Trials(_PROBE, least=1024, most=4096, thinning=16, saving=0.01)
FAST = replace(_UNTRIED, trials=PROBING)
DEFAULT = Level(
    scope=Scope.FULL,
    hurried_below=0,
    mixture=False,
    symbol_saving=0.05,
    short_model_below=SHORT,
    lane=_USUAL_LANE,
    small_lane=_USUAL_LANE._replace(trials=False),
    references=4,
    column_pairs=1 << 21,
    contexts_from_rows=1000,
    lzma_preset=6,
    text_preset=6,
    trials=PROBING,
    for_short_arrays=FAST,
)
MAX = Level(
    scope=Scope.FULL,
    hurried_below=0,
    mixture=True,
    symbol_saving=0.0,
    short_model_below=1 << 14,
    lane=_FULL_LANE,
    small_lane=_FULL_LANE,
    references=6,
    column_pairs=1 << 23,
    contexts_from_rows=0,
    lzma_preset=6,
    text_preset=9 | lzma.PRESET_EXTREME,
    named_codes_up_to=10_000,
    trials=Trials(DEFAULT, least=1 << 18, most=1 << 18, thinning=1, saving=0.001, doubts=True),
    also=(DEFAULT,),
)
LEVELS = {"fast": FAST, "default": DEFAULT, "max": MAX}
