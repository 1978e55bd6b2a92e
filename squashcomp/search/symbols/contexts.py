"""The contexts and predictors that the symbol model's search tries, the likeliest first."""

import math
from itertools import combinations

import numpy as np

from squashcomp.models.plane import Ints, PlaneSpec
from squashcomp.models.symbols.codec import SymbolHistory
from squashcomp.models.symbols.recipe import (
    MAGNITUDE,
    OWN_SERIES,
    PREDICTION,
    RESIDUAL,
    VALUE,
    WEIGHT_BITS,
    Context,
    LinearGuess,
    Proposer,
    Term,
    series_count,
)

_ONE = 1 << WEIGHT_BITS
_LARGEST_WEIGHT = 1 << 14
_COARSE_BITS = 4  # that are left of a value where a context wants only its rough size
_FEW_SYMBOLS, _LONG_ORDERS = 256, (3, 5, 8)
_LONGEST_PERIOD, _LEAST_PEAK = 32, 0.04
_FITTED_REFERENCES = 4
_TYPICAL = 70  # per cent of the errors, to which a fit is refitted


def _steps(spec: PlaneSpec) -> list[int]:
    """How far back the neighbours along the other axes lie: the row above, the slice before."""
    shape = [length for length in spec.shape if length > 1]
    return [math.prod(shape[axis:]) for axis in range(len(shape) - 1, 0, -1)][:2]


def reach_of(spec: PlaneSpec) -> int:
    """No context here looks further back."""
    return 2 * max(_steps(spec), default=0) + 2 * _LONGEST_PERIOD


def find_period(history: SymbolHistory, places: Ints) -> int:
    """A short lag at which values come again more often than at those beside it, or 0."""
    lags = np.arange(2, _LONGEST_PERIOD + 2)
    values, places = history.rows[VALUE], history.first + places
    same = (values[places - lags[:, None]] == values[places]).mean(axis=1)
    peaks = same[1:-1] - np.maximum(same[:-2], same[2:])
    clear = peaks > max(_LEAST_PEAK, peaks.max() / 2)
    return int(lags[1 + clear.argmax()]) if clear.any() else 0


def _back(series: int, *lags: int, shift: int = 0) -> Context:
    return tuple(Term(series, lag, shift) for lag in lags)


# For a series that repeats itself at long distances, where no sample can choose among them.
FAR = tuple(Proposer(_back(VALUE, *range(1, order + 1))) for order in (6, 2, 3, 1))


def _linked(spec: PlaneSpec) -> list[Context]:
    """Every set of the context columns, and the first references alone."""
    references = OWN_SERIES + len(spec.contexts)
    columns = [Term(series, 0) for series in range(OWN_SERIES, references)]
    sets = [chosen for size in (3, 2, 1) for chosen in combinations(columns, size)]
    return sets + [_back(series, 0) for series in range(references, series_count(spec))[:2]]


def proposers(spec: PlaneSpec, period: int, predicted: bool) -> list[Proposer]:
    steps, linked = _steps(spec), _linked(spec)
    lags: list[tuple[int, ...]] = [(1, 2, 3), (1,), (1, 2), (1, 2, 3, 4, 5, 6), ()]
    if steps:
        row, deep = steps[0], steps[-1]
        around = (1, row, row - 1, row + 1)
        facing = (deep, deep - 1, deep - row) if deep > row else (2, 2 * row)
        lags = [(*around, *facing), around, (1, row), (row,), (1,), (1, 2, 3)]
        lags += [(1, row, deep), (deep,)] if deep > row else []
    if period:
        lags[1:1] = [(period, 2 * period), (period,)]
    contexts = [*linked, *(_back(VALUE, *each) for each in lags)]
    contexts += [(*context, Term(VALUE, 1)) for context in linked if len(context) == 1]
    found = [Proposer(context) for context in contexts]
    if predicted:
        residuals = [_back(RESIDUAL, *each) for each in lags[:4]]
        found += [Proposer(context, True) for context in (*linked[:4], *residuals, ())]
    return found


def selectors(spec: PlaneSpec, period: int, span: int, predicted: bool) -> list[Context]:
    steps, shift = _steps(spec), max(span.bit_length() - _COARSE_BITS, 0)
    found = [*_linked(spec)[::-1], _back(VALUE, 1), _back(VALUE, 1, 2), _back(MAGNITUDE, 1, 2)]
    if span < _FEW_SYMBOLS:
        found += [_back(VALUE, *range(1, order + 1)) for order in _LONG_ORDERS]
    if steps:
        row, deep = steps[0], steps[-1]
        found[:0] = [
            _back(VALUE, 1, row, shift=shift),
            _back(VALUE, 1, row, row - 1, row + 1, 2, 2 * row, shift=shift + 2 * bool(shift)),
            _back(VALUE, row, row - 1, deep + (deep == row), shift=shift),
            _back(MAGNITUDE, 1, row, row - 1),
        ]
    if period:
        after = bool(spec.contexts)
        found[after:after] = [_back(VALUE, period, 2 * period), _back(VALUE, 1, period, period + 1)]
    if predicted:
        rough = Term(PREDICTION, 0, shift)
        found += [_back(PREDICTION, 0), _back(RESIDUAL, 1), (rough, Term(MAGNITUDE, 1))]
    elif shift:
        found.append(_back(VALUE, 1, 2, shift=shift))
    return found


def _inputs(history: SymbolHistory, terms: Context, places: Ints) -> Ints:
    """A row for each place, and a column for each term."""
    columns = [history.rows[term.series, history.first + places - term.lag] for term in terms]
    return np.array(columns, np.int64).reshape(len(terms), len(places)).T


def residuals(history: SymbolHistory, predictor: LinearGuess, span: int, places: Ints) -> Ints:
    sums = _inputs(history, predictor.terms, places) @ np.array(predictor.weights, np.int64)
    predictions = ((sums + predictor.bias) >> WEIGHT_BITS).clip(0, span)
    return np.asarray(history.series(VALUE)[places] - predictions, np.int64)


def _fitted(history: SymbolHistory, terms: Context, places: Ints) -> list[LinearGuess]:
    """A least-squares fit that ignores the wildest errors, and the same in whole numbers."""
    inputs = _inputs(history, terms, places).astype(float)
    values = history.series(VALUE)[places].astype(float)
    typical = np.ones(len(values), np.bool_)
    for _ in range(3):
        centred = inputs[typical] - inputs[typical].mean(axis=0)
        weights = np.linalg.lstsq(centred.T @ centred, centred.T @ values[typical])[0]
        errors = values - inputs @ weights
        errors = np.abs(errors - np.median(errors))
        typical = errors <= np.percentile(errors, _TYPICAL)
    weights = weights.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    found = []
    for scaled in np.rint(weights * _ONE), np.rint(weights) * _ONE:
        bias = int(np.median(values * _ONE - inputs @ scaled)) + _ONE // 2
        kept = np.flatnonzero(scaled)
        chosen = tuple(terms[index] for index in kept)
        whole = tuple(int(scaled[index]) for index in kept)
        found.append(LinearGuess(chosen, whole, bias) if chosen else LinearGuess())
    return found


def predictors(
    spec: PlaneSpec, period: int, history: SymbolHistory, places: Ints
) -> list[LinearGuess]:
    """Fitted to the values at these places."""
    steps = _steps(spec)
    lags = {1, 2, *steps, *(lag for row in steps[:1] for lag in (row - 1, row + 1, 2 * row))}
    own = _back(VALUE, *sorted(lags))
    found = [LinearGuess(), LinearGuess(_back(VALUE, 1), (_ONE,))]
    if period:
        found.append(LinearGuess(_back(VALUE, period), (_ONE,)))
    if not spec.references:
        return found + _fitted(history, own, places)[:1]
    linked = range(OWN_SERIES + len(spec.contexts), series_count(spec))[:_FITTED_REFERENCES]
    references = tuple(Term(series, 0) for series in linked)
    found += _fitted(history, (*references, *own[:2]), places)
    return list(dict.fromkeys(found + _fitted(history, references[:2], places)[1:]))
