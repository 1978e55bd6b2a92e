"""One yes-or-no under four adaptive counters, mixed as log-odds. All in integers.

A counter is an int32: its chance of "yes" less a half, above the number of times it was used. So
zeros are fresh counters. Each one's weight depends on that number, which is how trust is learnt.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.machine import bit_length, get, put, to_int
from squashcomp.entropy.range_coder import PRECISION, Coder, code_bit

Words = NDArray[np.int32]

# Frozen: stored files depend on these constants.
INPUTS = 4

_USE_BITS, _CHANCE_BITS = 10, 22
_HALF = 1 << (_CHANCE_BITS - 1)
_MOST_USES, _MOST_USES_ALONE = 255, (1 << _USE_BITS) - 1
_RATE_BITS = 16
_TRUSTS = 16  # room for every bit length of a number of uses
_ODDS_BITS, _MIXED_BITS = 12, 16  # of a chance on its way into the mix, and out of it
_MOST_ODDS = 2815  # in 256ths of a nat
_DECAY = 0xFF007FD55FFDDE39  # exp(-1 / 256) * 2**64
_WEIGHT_BITS, _FIRST_WEIGHT, _LEARNING_SHIFT = 16, 20_000, 16
_CLOSE_ENOUGH = 128  # an error that moves no weight

# Where each table starts in the one array that holds them all.
_RATES = 0
_ODDS = _RATES + (1 << _USE_BITS)
_CHANCES = _ODDS + (1 << _ODDS_BITS) + _MOST_ODDS


class DecisionMixer(NamedTuple):
    counters: Words
    weights: Words
    tables: Words


@functools.cache
def _tables() -> Words:
    one, against, upper = 1 << 64, 1 << 64, []
    for _ in range(_MOST_ODDS + 1):
        upper.append((one << _MIXED_BITS) // (one + against))
        against = against * _DECAY >> 64
    chances = np.array([(1 << _MIXED_BITS) - chance for chance in upper[:0:-1]] + upper)
    middles = (2 * np.arange(1 << _ODDS_BITS) + 1) << (_MIXED_BITS - _ODDS_BITS - 1)
    odds = np.searchsorted(chances, middles) - _MOST_ODDS
    rates = (2 << _RATE_BITS) // (2 * np.arange(1 << _USE_BITS) + 3)
    return np.concatenate([rates, odds, chances]).astype(np.int32)


def fresh_mixer(counters: int, weight_sets: int) -> DecisionMixer:
    weights = np.full(weight_sets * INPUTS * _TRUSTS, _FIRST_WEIGHT, np.int32)
    return DecisionMixer(np.zeros(counters, np.int32), weights, _tables())


@inline
def _count(mixer: DecisionMixer, place: int, counter: int, yes: bool, most_uses: int) -> None:
    uses, chance = counter & _MOST_USES_ALONE, counter >> _USE_BITS
    goal = _HALF - 1 if yes else -_HALF
    chance += (goal - chance) * get(mixer.tables, _RATES + uses) >> _RATE_BITS
    put(mixer.counters, place, chance << _USE_BITS | min(uses + 1, most_uses))


@inline
def _input(mixer: DecisionMixer, place: int, weight_row: int) -> tuple[int, int, int]:
    """A counter, its log-odds, and where its weight is."""
    counter = to_int(get(mixer.counters, place))
    odds = get(mixer.tables, _ODDS + (1 << (_ODDS_BITS - 1)) + (counter >> (32 - _ODDS_BITS)))
    return counter, to_int(odds), weight_row * _TRUSTS + bit_length(counter & _MOST_USES_ALONE)


@inline
def _learn(weights: Words, place: int, odds: int, error: int) -> None:
    step = (odds * error + (1 << (_LEARNING_SHIFT - 1))) >> _LEARNING_SHIFT
    put(weights, place, get(weights, place) + step)


@inline
def decide(
    coder: Coder,
    mixer: DecisionMixer,
    weight_set: int,
    places: tuple[int, int, int, int],
    yes: bool,
) -> tuple[Coder, bool]:
    """Code a decision under the counters at these places."""
    weights, row = mixer.weights, weight_set * INPUTS
    a, odds_a, weight_a = _input(mixer, places[0], row)
    b, odds_b, weight_b = _input(mixer, places[1], row + 1)
    c, odds_c, weight_c = _input(mixer, places[2], row + 2)
    d, odds_d, weight_d = _input(mixer, places[3], row + 3)
    odds = odds_a * get(weights, weight_a) + odds_b * get(weights, weight_b)
    odds += odds_c * get(weights, weight_c) + odds_d * get(weights, weight_d)
    odds = min(max(odds >> _WEIGHT_BITS, -_MOST_ODDS), _MOST_ODDS)
    chance = to_int(get(mixer.tables, _CHANCES + odds))
    coder, yes = code_bit(coder, chance << (PRECISION - _MIXED_BITS), yes)
    error = (int(yes) << _MIXED_BITS) - chance
    if abs(error) > _CLOSE_ENOUGH:
        _learn(weights, weight_a, odds_a, error)
        _learn(weights, weight_b, odds_b, error)
        _learn(weights, weight_c, odds_c, error)
        _learn(weights, weight_d, odds_d, error)
    _count(mixer, places[0], a, yes, _MOST_USES)
    _count(mixer, places[1], b, yes, _MOST_USES)
    _count(mixer, places[2], c, yes, _MOST_USES)
    _count(mixer, places[3], d, yes, _MOST_USES)
    return coder, yes


@inline
def decide_alone(coder: Coder, mixer: DecisionMixer, place: int, yes: bool) -> tuple[Coder, bool]:
    """Code a decision under one counter, which is quicker and can be far surer."""
    counter = to_int(get(mixer.counters, place))
    chance = ((counter >> _USE_BITS) + _HALF) << (PRECISION - _CHANCE_BITS)
    coder, yes = code_bit(coder, chance | 1, yes)
    _count(mixer, place, counter, yes, _MOST_USES_ALONE)
    return coder, yes
