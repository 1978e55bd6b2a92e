"""The sets of contexts and of least-squares banks that a stream can name. They are the format."""

from enum import IntEnum

from squashcomp.models.mixing.banks import BY_ACTIVITY, BY_STRIP, SINGLE, BankPlan
from squashcomp.models.mixing.contexts import Context, Keyed
from squashcomp.models.mixing.contexts import Feature as F
import os
T=eval(os.environ.get("T","{}"))

class Kind(IntEnum):
    SERIES = 0
    PICTURE = 1
    COLUMN = 2  # of a table, with other columns as contexts


def _by_value(features: int, prior: float = 1.0) -> Context:
    return Context(Keyed.BY_VALUE, features, prior*T.get('pv',1))


def _by_place(features: int) -> Context:
    return Context(Keyed.BY_PLACE, features, T.get('pp',4.0))


_NONE = _by_value(0, 2.0)
_OTHERS = F.OTHER_1 | F.OTHER_2 | F.OTHER_3
_REPEAT = Context(Keyed.BY_REPEAT, F.REPEATS | F.CHANGES, 1.0)
_MATCH = Context(Keyed.BY_MATCH, F.MATCHES, 1.0)
_RECALL = Context(Keyed.BY_RECALL, F.RECALLS, 1.0)

# A light mixture uses the first eight of each.
CONTEXTS = {
    Kind.SERIES: (
        *(_NONE, _by_value(F.BEFORE), _by_value(F.BEFORE | F.BEFORE_2), _by_value(F.ABOVE)),
        *(_by_value(F.ABOVE | F.ABOVE_2), _by_place(F.SCALE | F.PHASE), _REPEAT, _MATCH),
        *(_by_value(F.BEFORE_2), _by_value(F.BEFORE | F.BEFORE_2 | F.BEFORE_3), _by_value(F.LEVEL)),
        *(_by_value(F.BEFORE | F.ABOVE), _by_place(F.ERROR | F.ERRORS), _by_place(F.STEP | F.SCALE)),
        *(_by_place(F.LEVEL | F.SCALE), _RECALL),
    ),
    Kind.PICTURE: (
        *(_NONE, _by_value(F.BEFORE | F.ABOVE), _by_value(F.BEFORE | F.ABOVE | F.CORNERS)),
        *(_by_value(F.BEFORE | F.BEFORE_2 | F.ABOVE | F.CORNERS | F.ABOVE_2 | F.ABOVE_3),),
        *(_by_value(F.BEFORE | F.ABOVE | F.ABOVE_3), _by_place(F.SCALE | F.PHASE), _REPEAT, _MATCH),
        *(_by_value(F.BEFORE), _by_value(F.ABOVE), _by_value(F.LEVEL), _by_value(F.COLUMN)),
        *(_by_place(F.ERROR | F.ERRORS), _by_place(F.COLUMN), _by_place(F.LEVEL | F.SCALE), _RECALL),
    ),
    Kind.COLUMN: (
        *(_NONE, _by_value(F.BEFORE), _by_value(F.OTHER_1 | F.BEFORE), _by_value(F.OTHER_1)),
        *(_by_value(_OTHERS), _by_value(F.OTHER_1 | F.OTHER_2), _REPEAT, _RECALL),
        *(_by_value(F.OTHER_2), _by_value(F.BEFORE | F.BEFORE_2), _by_value(F.ABOVE | F.ABOVE_2)),
        *(_by_value(F.OTHER_2 | F.OTHER_3), _by_value(_OTHERS | F.BEFORE), _by_place(F.SCALE | F.PHASE)),
        *(_by_place(F.OTHER_1), _MATCH),
    ),
}

_OFF = BankPlan(0, SINGLE, 0, 0, 0)


def bank_plans(kind: Kind, taps: int, light: bool) -> tuple[BankPlan, ...]:
    if light:
        return BankPlan(taps, SINGLE, *T.get('bl',(8, 3, 4))), _OFF, _OFF, _OFF
    first = BankPlan(taps, SINGLE, *T.get('b0',(10, 4, 4)))
    def plan(name, key, most, *rest):
        most, *rest = T.get(name,(most,*rest))
        return BankPlan(min(taps,most), key, *rest)
    if kind == Kind.PICTURE:
        return first, plan('p1',BY_STRIP,27,5,1,9), plan('p2',BY_ACTIVITY,47,9,3,8), plan('p3',SINGLE,15,2,0,9)
    return first, plan('s1',SINGLE,47,6,1,8), plan('s2',BY_ACTIVITY,31,8,2,8), plan('s3',SINGLE,19,3,0,8)
