"""A small network, learned as the values arrive, that corrects the prediction and its scale.

Its hidden layer also gives each kind of binary decision a bias, which is how it learns shapes that
no formula has, such as the zeros among counts.
"""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline
from squashcomp.compiler.lanes import Lanes, at_least, load, repeat, store, total, where_below
from squashcomp.compiler.machine import get
from squashcomp.compiler.memory import aligned_copy, aligned_zeros
from squashcomp.models.mixture.numerics import LANES, fixed_noise, inverse_root, limited
from squashcomp.models.plane import Singles

# Frozen: stored files depend on these constants.
INPUTS = 48
HIDDEN = 32
NODES = 32
LOCATION, SCALE = NODES, NODES + 1  # heads that follow those of the decisions
HEADS = NODES + 2
BATCH = 8

_SECOND = INPUTS * HIDDEN  # where the second layer's weights start; then come the heads
_HEAD = _SECOND + HIDDEN * HIDDEN
_WEIGHTS = _HEAD + HEADS * HIDDEN
_LEAK = 1 / 16
_AVERAGING = 1 / 256
_THIN_FROM = 1 << 15  # values, after which the hidden layers learn enough from every other one
_WARM_BATCHES = 1024  # after which the rate has halved


class Network(NamedTuple):
    weights: Singles
    gradients: Singles  # summed over a batch
    squares: Singles  # their running mean squares
    inputs: Singles
    first: Singles  # the layers' outputs
    second: Singles
    pull: Singles  # the gradient at the second layer's output
    rate: float  # 0 turns the network off


def _initial_weights() -> Singles:
    noise = fixed_noise(_WEIGHTS, 8) - 127.5
    scales = np.repeat([1 / 512, 1 / 1024, 0], [_SECOND, HIDDEN * HIDDEN, HEADS * HIDDEN])
    return np.asarray(noise * scales, np.float32)


def fresh_network(rate: float) -> Network:
    weights = aligned_copy(_initial_weights()) if rate else aligned_zeros(0, np.float32)
    gradients, squares = (aligned_zeros(len(weights), np.float32) for _ in range(2))
    first, second, pull = (aligned_zeros(HIDDEN, np.float32) for _ in range(3))
    inputs = aligned_zeros(INPUTS, np.float32)
    return Network(weights, gradients, squares, inputs, first, second, pull, rate)


@inline
def _layer(weights: Singles, start: int, inputs: Singles) -> Lanes:
    even = odd = repeat(np.float32(0), HIDDEN)
    for index in range(0, len(inputs), 2):
        at = start + index * HIDDEN
        even = even + load(weights, at, HIDDEN) * get(inputs, index)
        odd = odd + load(weights, at + HIDDEN, HIDDEN) * get(inputs, index + 1)
    sums = even + odd
    return limited(at_least(sums, sums * _LEAK), 64.0)


@helper
def evaluate(network: Network) -> None:
    first = _layer(network.weights, 0, network.inputs)
    store(network.first, 0, first)
    store(network.second, 0, first + _layer(network.weights, _SECOND, network.first))
    store(network.pull, 0, repeat(np.float32(0), HIDDEN))


@inline
def read_head(network: Network, head: int) -> np.float32:
    weights = load(network.weights, _HEAD + head * HIDDEN, HIDDEN)
    return np.float32(total(weights * load(network.second, 0, HIDDEN)))


@inline
def pull_head(network: Network, head: int, error: np.float32) -> None:
    """Ask for a head's output to be larger, by the slope of the log-likelihood."""
    at = _HEAD + head * HIDDEN
    pull = load(network.pull, 0, HIDDEN) + load(network.weights, at, HIDDEN) * error
    store(network.pull, 0, pull)
    gradient = load(network.gradients, at, HIDDEN) + load(network.second, 0, HIDDEN) * error
    store(network.gradients, at, gradient)


@inline
def _add_gradients(gradients: Singles, start: int, inputs: Singles, pull: Lanes) -> None:
    for index in range(len(inputs)):
        at = start + index * HIDDEN
        store(gradients, at, load(gradients, at, HIDDEN) + pull * get(inputs, index))


@inline
def _descend(network: Network, batches: int) -> None:
    """RMSProp, at a rate that falls as the square root of time."""
    weights, gradients = network.weights, network.gradients
    rate = np.float32(network.rate / np.sqrt(1 + 3 * batches / _WARM_BATCHES))
    averaging = np.float32(max(_AVERAGING, 1 / batches))
    for at in range(0, _WEIGHTS, LANES):
        gradient, square = load(gradients, at, LANES), load(network.squares, at, LANES)
        square = square + (gradient * gradient + 1e-4 - square) * averaging
        store(network.squares, at, square)
        store(weights, at, load(weights, at, LANES) + gradient * inverse_root(square) * rate)
        store(gradients, at, repeat(np.float32(0), LANES))


@helper
def learn(network: Network, clock: int) -> None:
    if clock >= _THIN_FROM and clock % 2 == 0:
        return
    weights, gradients = network.weights, network.gradients
    first, pull = load(network.first, 0, HIDDEN), load(network.pull, 0, HIDDEN)
    inner = where_below(load(network.second, 0, HIDDEN) - first, 0.0, pull * _LEAK, pull)
    _add_gradients(gradients, _SECOND, network.first, inner)
    for unit in range(HIDDEN):
        network.pull[unit] += total(load(weights, _SECOND + unit * HIDDEN, HIDDEN) * inner)
    pull = load(network.pull, 0, HIDDEN)
    _add_gradients(gradients, 0, network.inputs, where_below(first, 0.0, pull * _LEAK, pull))
    if clock % BATCH == BATCH - 1:
        _descend(network, clock // BATCH + 1)
