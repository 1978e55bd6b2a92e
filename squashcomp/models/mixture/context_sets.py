"""The contexts for each kind of plane. They are part of the format."""

from enum import IntEnum

from squashcomp.models.mixture.contexts import Context, Keyed
from squashcomp.models.mixture.contexts import Feature as F


# Frozen: stored files depend on these constants.
class ContextSet(IntEnum):
    SERIES = 0
    PICTURE = 1
    COLUMN = 2  # of a table, with other columns as contexts
    MEASUREMENTS = 3  # noisy, so exact neighbours say nothing and only cost cache misses


def _by_value(features: int, prior: float = 2.0) -> Context:
    return Context(Keyed.BY_VALUE, features, prior)


def _by_place(features: int) -> Context:
    return Context(Keyed.BY_PLACE, features, 4.0)


_NONE = _by_value(0, 4.0)
_OTHERS = F.OTHER_1 | F.OTHER_2 | F.OTHER_3
_REPEAT = Context(Keyed.BY_REPEAT, F.REPEATS | F.CHANGES, 1.0)
_MATCH = Context(Keyed.BY_MATCH, F.MATCHES, 1.0)
_RECALL = Context(Keyed.BY_RECALL, F.RECALLS, 1.0)

# A stream may ask for only the first eight of each.
CONTEXTS = {
    ContextSet.MEASUREMENTS: (
        _NONE,
        _by_value(F.LEVEL),
        _by_place(F.SCALE | F.PHASE),
        _by_place(F.ERROR | F.ERRORS),
        _by_place(F.LEVEL | F.SCALE),
        _by_place(F.STEP),
        _REPEAT,
        _MATCH,
    ),
    ContextSet.SERIES: (
        _NONE,
        _by_value(F.BEFORE),
        _by_value(F.BEFORE | F.BEFORE_2),
        _by_value(F.ABOVE),
        _by_value(F.ABOVE | F.ABOVE_2),
        _by_place(F.SCALE | F.PHASE),
        _REPEAT,
        _MATCH,
        _by_value(F.BEFORE_2),
        _by_value(F.BEFORE | F.BEFORE_2 | F.BEFORE_3),
        _by_value(F.LEVEL),
        _by_value(F.BEFORE | F.ABOVE),
        _by_place(F.ERROR | F.ERRORS),
        _by_place(F.STEP | F.SCALE),
        _by_place(F.LEVEL | F.SCALE),
        _RECALL,
    ),
    ContextSet.PICTURE: (
        _NONE,
        _by_value(F.BEFORE | F.ABOVE),
        _by_value(F.BEFORE | F.ABOVE | F.CORNERS),
        _by_value(F.BEFORE | F.BEFORE_2 | F.ABOVE | F.CORNERS | F.ABOVE_2 | F.ABOVE_3),
        _by_value(F.BEFORE | F.ABOVE | F.ABOVE_3),
        _by_place(F.SCALE | F.PHASE),
        _REPEAT,
        _MATCH,
        _by_value(F.BEFORE),
        _by_value(F.ABOVE),
        _by_value(F.LEVEL),
        _by_value(F.COLUMN),
        _by_place(F.ERROR | F.ERRORS),
        _by_place(F.COLUMN),
        _by_place(F.LEVEL | F.SCALE),
        _RECALL,
    ),
    ContextSet.COLUMN: (
        _NONE,
        _by_value(F.BEFORE),
        _by_value(F.OTHER_1 | F.BEFORE),
        _by_value(F.OTHER_1),
        _by_value(_OTHERS),
        _by_value(F.OTHER_1 | F.OTHER_2),
        _REPEAT,
        _RECALL,
        _by_value(F.OTHER_2),
        _by_value(F.BEFORE | F.BEFORE_2),
        _by_value(F.ABOVE | F.ABOVE_2),
        _by_value(F.OTHER_2 | F.OTHER_3),
        _by_value(_OTHERS | F.BEFORE),
        _by_place(F.SCALE | F.PHASE),
        _by_place(F.OTHER_1),
        _MATCH,
    ),
}
