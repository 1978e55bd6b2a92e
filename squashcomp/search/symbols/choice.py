"""Choosing a recipe for the symbol model, by coding a sample under each change to it.

A few ready-made recipes give a first price. Only if the model may win is the best of them refined,
one context at a time.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from squashcomp.entropy.range_coder import bytes_so_far, is_full
from squashcomp.models.plane import Ints, Plane
from squashcomp.models.symbols import codec
from squashcomp.models.symbols.digits import DIGIT_BITS
from squashcomp.models.symbols.loop import STEPS, fresh_state
from squashcomp.models.symbols.recipe import (
    MAX_DEPTH,
    MAX_PROPOSERS,
    MAX_SPAN,
    SELECTORS,
    VALUE,
    LinearGuess,
    Recipe,
    most_table_bits,
)
from squashcomp.payload.planes import leaf
from squashcomp.search.sampling import sorted_sample
from squashcomp.search.symbols import contexts
from squashcomp.search.symbols.buckets import choose_buckets

LEAST_BYTES = 128  # that are worth a search

_LEAST_VALUES = 512
_NEGLIGIBLE_BITS = 0.004  # for each value
_RECIPE_BYTES = 45
_VALUES_PER_WILD, _WINDOW_MARGIN = 1024, 1 << 24
_STEP_BYTES = 0.01  # the charge for a question or a digit

_STRIPS = 12
_GOLDEN = (5**0.5 - 1) / 2
_VALUES_PER_TRIED, _LEAST_TRIAL, _MOST_TRIAL = 24, 4096, 24_000
_PASSES, _LEAST_TRIALS, _MOST_TRIALS = 2, 12, 48  # the trials may code so many times the plane
_TRIAL_BYTES = 600  # that a sample should cost, for its price to mean something
_LEAST_VALUES_PER_TRIED = 8
_WARMING = 4  # strips that the model learns from before its bytes count
_FITTED = 2048
_WEIGHED_PER_TRIED, _MOST_WEIGHT = 4, 2.0
_PROMISING = 1.1  # times the target, for a refined recipe's price
_WORTH_A_CHANGE = 0.995
_SHORTLIST = 5
_QUESTIONS, _OTHER_QUESTIONS = 3, (1, 8)
_PACE, _OTHER_PACES = 5, (2, 10)


def _strips(length: int, size: int) -> list[range]:
    """In step with no period, and in an order that spreads those that only warm the model."""
    each = length // _STRIPS
    taken = min(size // _STRIPS, each)
    order = sorted(range(_STRIPS), key=lambda strip: strip % (_STRIPS // _WARMING) != 1)
    starts = (strip * each + int((each - taken) * ((strip + 1) * _GOLDEN % 1)) for strip in order)
    return [range(start, start + taken) for start in starts]


def _roughness(values: NDArray[np.int32], places: Ints) -> float:
    changes = np.abs(values[places] - values[places - 1]).astype(np.float32)
    return float(np.log2(1 + 2 * changes).mean()) + 1 / len(places)


def _weight(values: NDArray[np.int32], places: Ints) -> float:
    """How much busier the whole is than the sample, whose few strips may not be typical."""
    step = len(values) // (_WEIGHED_PER_TRIED * len(places)) | 1
    weight = _roughness(values, np.arange(0, len(values), step)) / _roughness(values, places)
    return min(max(weight, 1 / _MOST_WEIGHT), _MOST_WEIGHT)


class RecipeSearch:
    """Holds the best recipe so far. A price is bytes for the whole plane, and a charge for time."""

    def __init__(self, plane: Plane, lowest: int, span: int, target: float) -> None:
        self._plane, self._spec, spec = plane, plane.spec, plane.spec
        symbols, _ = codec.symbols_of(plane, lowest, span)
        self._history = codec.SymbolHistory.of(symbols, spec, contexts.reach_of(spec))
        length = self._history.length
        size = min(max(length // _VALUES_PER_TRIED, _LEAST_TRIAL), _MOST_TRIAL)
        size = max(
            size, min(int(length * _TRIAL_BYTES / target), length // _LEAST_VALUES_PER_TRIED)
        )
        self._strips = _strips(length, size)
        self._size = sum(map(len, self._strips))
        places = np.concatenate([np.arange(strip.start, strip.stop) for strip in self._strips])
        self._places = places[:: -(-len(places) // _FITTED)]
        self._weight = _weight(self._history.series(VALUE), places)
        self._period = contexts.find_period(self._history, self._places)
        self._budget = min(max(_PASSES * length // self._size, _LEAST_TRIALS), _MOST_TRIALS)
        self._allowed = self._budget
        self._prices: dict[Recipe, float] = {}
        self.best = Recipe(lowest, span, most_table_bits(self._size), _QUESTIONS, MAX_DEPTH, _PACE)

    def price(self, recipe: Recipe) -> float:
        """Infinite for a new recipe once the trials that are allowed have been made."""
        if recipe not in self._prices and len(self._prices) < self._allowed:
            self._prices[recipe] = self._trial(recipe)
        return self._prices.get(recipe, np.inf)

    @property
    def best_price(self) -> float:
        return self.price(self.best) + _RECIPE_BYTES

    def _trial(self, recipe: Recipe) -> float:
        buffer, state = codec.buffer_for(self._size), fresh_state(recipe, self._history.rows)
        spent = []
        for strip in self._strips:
            self._history.code(buffer, state, strip)
            spent.append(bytes_so_far(buffer) + _STEP_BYTES * int(state.notes[STEPS]))
        cold, strips_left = spent[_WARMING - 1], self._history.length / len(strip) - _WARMING
        price = cold + (spent[-1] - cold) * strips_left / (_STRIPS - _WARMING)
        return np.inf if is_full(buffer) else price * self._weight

    def _allow(self, share: float) -> None:
        """Give the next stage this share of the trials that are left."""
        self._allowed = len(self._prices) + round(share * (self._budget - len(self._prices)))

    def _adopt(self, recipes: Iterable[Recipe], margin: float = _WORTH_A_CHANGE) -> bool:
        best = min(recipes, key=self.price, default=self.best)
        if self.price(best) >= margin * self.price(self.best):
            return False
        self.best = best
        return True

    def _ready_made(self, predictor: LinearGuess, places: Ints) -> Recipe:
        predicted, span = bool(predictor.terms), self.best.span
        proposers = contexts.proposers(self._spec, self._period, predicted)
        selectors = contexts.selectors(self._spec, self._period, span, predicted)
        relative = [proposer for proposer in proposers if proposer.relative]
        residuals = contexts.residuals(self._history, predictor, span, places)
        return replace(
            self.best,
            predictor=predictor,
            buckets=choose_buckets(residuals, -span if predicted else 0, span),
            proposers=(*proposers[:2], *relative[:1]),
            selectors=(*selectors[:2], selectors[-1]),
        )

    def start(self) -> None:
        places = self._places
        predictors = contexts.predictors(self._spec, self._period, self._history, places)
        recipes = sorted((self._ready_made(each, places) for each in predictors), key=self.price)
        self.best = recipes[0]
        self._adopt((replace(recipe, proposers=()) for recipe in recipes[:2]), margin=1)

    def _choose_selectors(self) -> None:
        predicted = bool(self.best.predictor.terms)
        options = contexts.selectors(self._spec, self._period, self.best.span, predicted)
        for place in reversed(range(SELECTORS)):
            chosen = self.best.selectors
            trials = {
                option: replace(
                    self.best, selectors=(*chosen[:place], option, *chosen[place + 1 :])
                )
                for option in options
                if option not in chosen
            }
            self._adopt(trials.values())
            options = sorted(trials, key=lambda option: self.price(trials[option]))[:_SHORTLIST]
            options.append(chosen[place])

    def _choose_proposers(self) -> None:
        """Drop those that are not worth their time, and then add those that are."""
        for proposer in self.best.proposers[::-1]:
            others = tuple(other for other in self.best.proposers if other != proposer)
            self._adopt([replace(self.best, proposers=others)], margin=1 / _WORTH_A_CHANGE)
        options = contexts.proposers(self._spec, self._period, bool(self.best.predictor.terms))
        while len(chosen := self.best.proposers) < MAX_PROPOSERS:
            trials = {
                option: replace(self.best, proposers=(*chosen, option))
                for option in options
                if option not in chosen
            }
            if not self._adopt(trials.values()):
                break
            options = sorted(trials, key=lambda option: self.price(trials[option]))[:_SHORTLIST]
            *earlier, newest = self.best.proposers
            self._adopt([replace(self.best, proposers=(newest, *earlier))], margin=1)

    def _refine(self) -> None:
        self._adopt((replace(self.best, pace=pace) for pace in _OTHER_PACES), margin=1)
        self._allow(0.45)
        self._choose_selectors()
        self._allow(0.75)
        self._choose_proposers()
        self._allow(1)
        if max(self.best.buckets.widths) > DIGIT_BITS:
            self._adopt([replace(self.best, depth=DIGIT_BITS)])
        if self.best.proposers:
            self._adopt(replace(self.best, questions=count) for count in _OTHER_QUESTIONS)

    def _refined(self, target: float, far: bool, rare: bool) -> Recipe | None:
        """A sample cannot show repeats that lie far apart, nor price events that are rare."""
        self._refine()
        if rare or self.best_price < _PROMISING * target:
            longest = contexts.FAR[:1] if far and self.best.proposers else ()
            proposers = tuple(dict.fromkeys(longest + self.best.proposers))[:MAX_PROPOSERS]
            return replace(self.best, proposers=proposers)
        if not far:
            return None
        return replace(self.best, proposers=contexts.FAR, questions=max(_OTHER_QUESTIONS))

    def encode(self, target: float, far: bool = False, rare: bool = False) -> bytes | None:
        """A leaf of under so many bytes, if there is one."""
        if (recipe := self._refined(target, far, rare)) is None:
            return None
        table_bits = most_table_bits(self._spec.count)
        payload = codec.encode(self._plane, replace(recipe, table_bits=table_bits))
        return leaf(codec, payload) if payload is not None and len(payload) + 1 < target else None


def _window(plane: Plane) -> tuple[int, int] | None:
    """The lowest value and the span that the model takes, if those leave out only a few."""
    lowest, highest = map(int, plane.bounds)
    if highest - lowest <= MAX_SPAN:
        return lowest, highest - lowest
    spare = len(sorted_sample(plane)) // _VALUES_PER_WILD
    low, high = int(sorted_sample(plane)[spare]), int(sorted_sample(plane)[-1 - spare])
    lowest, highest = max(low - _WINDOW_MARGIN, lowest), min(high + _WINDOW_MARGIN, highest)
    return (lowest, highest - lowest) if highest - lowest <= MAX_SPAN else None


def takes_plane(plane: Plane) -> bool:
    is_long = plane.spec.dtype.kind == "i" and plane.spec.count >= _LEAST_VALUES
    return is_long and _window(plane) is not None


def start_search(plane: Plane, target: float) -> RecipeSearch | None:
    """With a first price; None if the model cannot take the plane, or too little is at stake."""
    if target < max(LEAST_BYTES, plane.spec.count * _NEGLIGIBLE_BITS / 8):
        return None
    if (window := _window(plane)) is None:
        return None
    search = RecipeSearch(plane, *window, target)
    search.start()
    return search
