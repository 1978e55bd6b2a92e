"""One binary decision: gather every opinion, weigh them, code the answer, and learn from it.

The weights are the sum of three sets: one for all decisions, one for this kind of decision, and
one for the state of the candidates. Each weight has its own falling rate, as in AdaGrad.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import (
    RECORD,
    Lanes,
    lane,
    load,
    repeat,
    singles,
    store,
    total,
    with_lane,
)
from squashcomp.compiler.machine import to_int
from squashcomp.compiler.memory import aligned_copy, aligned_zeros
from squashcomp.entropy.range_coder import TOTAL, Coder, code_bit
from squashcomp.models.mixture import counters, network
from squashcomp.models.mixture.contexts import CANDIDATES, HashedContexts, Keyed
from squashcomp.models.mixture.experts import BIAS_LANE
from squashcomp.models.mixture.network import NODES, Network
from squashcomp.models.mixture.numerics import LANES, chance, inverse_root, limited
from squashcomp.models.plane import Singles

# Frozen: stored files depend on these constants.
_SIDES = 3  # that a candidate can be on
_EARLY_NODES = 4  # that situations tell apart; the last stands for all later ones
_SITUATIONS = _EARLY_NODES * _SIDES**CANDIDATES
_SETS = 1 + NODES + _SITUATIONS
_FOUND_EACH = RECORD + 1  # for each context: its record, and the log-odds that it corrects
_MAX_LOGIT = 20.0
_LEAST_CHANCE = 16  # of either answer, out of TOTAL
_KEEP = 1 - 1 / 65536  # of the squared gradients, so that the rates stop falling
_SURE = 2.0**-11  # an error below this teaches too little to be worth the time


class Mixer(NamedTuple):
    weights: Singles
    squares: Singles
    inputs: Singles
    table: Singles
    found: Singles
    slots: NDArray[np.int32]
    rate: float


def fresh_mixer(contexts: int, table_bits: int, rate: float) -> Mixer:
    inputs = LANES + counters.INPUTS_EACH * contexts
    weights = aligned_zeros((_SETS, inputs), np.float32)
    weights[0, 0] = 1  # the first expert
    weights[0, LANES] = 0.7  # the empty context's correction
    return Mixer(
        weights,
        aligned_copy(np.full_like(weights, 2.0)),
        aligned_zeros(inputs, np.float32),
        counters.fresh_table(table_bits),
        aligned_zeros(_FOUND_EACH * contexts, np.float32),
        aligned_zeros(2 * contexts, np.int32),
        rate,
    )


class Question(NamedTuple):
    odds: Lanes  # the experts' log-odds for "yes"
    node: int  # the kind of decision
    key: int  # tells it from decisions about other values
    sides: tuple[int, int, int]  # for each candidate: 0 if it is ruled out, 1 if "no", 2 if "yes"


@inline
def _consult_counters(
    mixer: Mixer, contexts: HashedContexts, question: Question, base: np.float32
) -> None:
    width, keyings, kind = len(contexts.hashes), contexts.keyings, min(question.node, 2)
    bases = repeat(base, LANES)
    for group in range(0, width, LANES):
        keys = load(contexts.hashes, group, LANES)
        keys = keys + load(keyings, Keyed.BY_VALUE * width + group, LANES) * question.key
        keys = keys + load(keyings, Keyed.BY_PLACE * width + group, LANES) * question.node
        for candidate in range(CANDIDATES):
            keyed = load(keyings, (Keyed.BY_REPEAT + candidate) * width + group, LANES)
            keys = keys + keyed * (_SIDES * kind + question.sides[candidate])
        places, checks, records = counters.find(mixer.table, keys)
        if group == 0:
            # The first context is the empty one. The others correct what it leaves.
            shared = base + lane(records[0], 0)
            bases = with_lane(repeat(shared, LANES), 0, base)
        else:
            bases = repeat(lane(bases, 1), LANES)
        store(mixer.slots, 2 * group, places)
        store(mixer.slots, 2 * group + LANES, checks)
        store(mixer.found, _FOUND_EACH * group + RECORD * LANES, bases)
        for field in range(RECORD):
            store(mixer.found, _FOUND_EACH * group + field * LANES, records[field])
        opinions = counters.opinions(records, bases)
        first_input = LANES + counters.INPUTS_EACH * group
        for index in range(counters.INPUTS_EACH):
            store(mixer.inputs, first_input + index * LANES, opinions[index])


@inline
def _teach_counters(mixer: Mixer, contexts: HashedContexts, yes: np.float32) -> None:
    found, slots = mixer.found, mixer.slots
    for group in range(0, len(contexts.hashes), LANES):
        at = _FOUND_EACH * group
        records = (
            load(found, at, LANES),
            load(found, at + LANES, LANES),
            load(found, at + 2 * LANES, LANES),
            load(found, at + 3 * LANES, LANES),
        )
        places, checks = load(slots, 2 * group, LANES), load(slots, 2 * group + LANES, LANES)
        bases, priors = load(found, at + RECORD * LANES, LANES), load(contexts.priors, group, LANES)
        counters.update(mixer.table, places, checks, records, bases, priors, yes)


@inline
def _teach_set(mixer: Mixer, at: int, gradient: Lanes, rate: np.float32) -> None:
    square = load(mixer.squares, at, LANES) * _KEEP + (gradient * gradient + 1e-4)
    store(mixer.squares, at, square)
    step = gradient * inverse_root(square) * rate
    store(mixer.weights, at, load(mixer.weights, at, LANES) + step)


@inline
def _choose_sets(mixer: Mixer, question: Question) -> tuple[int, int]:
    """Where the weights for this kind of decision start, and those for its situation."""
    repeated, matched, recalled = question.sides
    sides = (repeated * _SIDES + matched) * _SIDES + recalled
    situation = sides * _EARLY_NODES + min(question.node, _EARLY_NODES - 1)
    return (1 + question.node) * len(mixer.inputs), (1 + NODES + situation) * len(mixer.inputs)


@inline
def _weigh(mixer: Mixer, by_node: int, by_situation: int) -> Lanes:
    inputs, weights, sums = mixer.inputs, mixer.weights, repeat(np.float32(0), LANES)
    for at in range(0, len(inputs), LANES):
        summed = load(weights, at, LANES) + load(weights, by_node + at, LANES)
        sums = sums + (summed + load(weights, by_situation + at, LANES)) * load(inputs, at, LANES)
    return sums


@inline
def _teach_weights(mixer: Mixer, by_node: int, by_situation: int, error: np.float32) -> None:
    rate = np.float32(mixer.rate)
    for at in range(0, len(mixer.inputs), LANES):
        gradient = load(mixer.inputs, at, LANES) * error
        _teach_set(mixer, at, gradient, rate)
        _teach_set(mixer, by_node + at, gradient, rate * np.float32(0.5))
        _teach_set(mixer, by_situation + at, gradient, rate * np.float32(0.5))


@inline
def decide(
    coder: Coder,
    mixer: Mixer,
    contexts: HashedContexts,
    net: Network,
    question: Question,
    answer: bool,
) -> tuple[Coder, bool]:
    odds = limited(question.odds, 16.0)
    bias = network.read_head(net, question.node) if net.rate > 0 else np.float32(0)
    base = lane(odds, 0) + bias
    # The experts mostly agree, so only how each differs from the first is news.
    differences = limited(odds - lane(odds, 0), 6.0)
    store(mixer.inputs, 0, with_lane(with_lane(differences, 0, base), BIAS_LANE, bias))
    _consult_counters(mixer, contexts, question, base)

    by_node, by_situation = _choose_sets(mixer, question)
    logits = singles((total(_weigh(mixer, by_node, by_situation)), base))
    chances = chance(limited(logits, _MAX_LOGIT))
    mixed, unmixed = lane(chances, 0), lane(chances, 1)
    ones = min(max(to_int(mixed * np.float32(TOTAL)), _LEAST_CHANCE), TOTAL - _LEAST_CHANCE)
    coder, answer = code_bit(coder, ones, answer)

    yes = np.float32(answer)
    if abs(yes - mixed) > _SURE:
        _teach_weights(mixer, by_node, by_situation, yes - mixed)
    _teach_counters(mixer, contexts, yes)
    if net.rate > 0:
        network.pull_head(net, question.node, yes - unmixed)
    return coder, answer
