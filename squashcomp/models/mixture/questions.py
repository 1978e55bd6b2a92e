"""A value as a few yes-or-no questions, starting from the prediction.

The integers are cut into cells of about one scale. Is the value in the predicted cell? If not, is
it above? Then outwards cell by cell, in strides that soon double, and then by halves within the
cell, until what is left is noise. Cells are aligned, so the same questions recur for the counters.
"""

from typing import NamedTuple

from squashcomp.compiler.jit import inline
from squashcomp.compiler.machine import bit_length, either, get
from squashcomp.entropy.range_coder import Coder, code_wide
from squashcomp.models.common.hashing import chain, hash_bits
from squashcomp.models.mixture.axis import Axis, edge_below
from squashcomp.models.mixture.contexts import MATCHED, RECALLED, REPEATED, HashedContexts
from squashcomp.models.mixture.experts import cdf_at, cdf_beyond, mass_between
from squashcomp.models.mixture.mixer import Mixer, Question, decide
from squashcomp.models.mixture.network import Network
from squashcomp.models.mixture.numerics import log2
from squashcomp.models.plane import Singles

# Frozen: stored files depend on these constants.
EXACT = 63  # halvings: leave nothing raw
MAX_COUNT = 1 << 61

_INSIDE, _SIDE, _UP, _DOWN, _HALVING = range(5)  # stages
_PREDICTED, _ABOVE, _BELOW = range(3)  # where the cell that is being halved lies
_EVEN_STRIDES = 3
_STRIDE_NODES, _HALVING_NODES = 9, 4
_FIRST_STRIDE_NODE = 2  # after those of _INSIDE and _SIDE
_FIRST_HALVING_NODE = _FIRST_STRIDE_NODE + 2 * _STRIDE_NODES


class Start(NamedTuple):
    integer: int  # the predicted one
    cell_bits: int
    halvings: int  # within a cell, before the rest is raw
    centre: float  # the number that the experts' locations are measured from


@inline
def _side(candidate: int, low: int, first: int, end: int, high: int, inside: bool) -> int:
    within = (first <= candidate) & (candidate < end)
    possible = (low <= candidate) & (candidate < high) & (inside | (not within))
    return int(either(possible, 1 + int(either(inside, within, candidate >= end)), 0))


@inline
def _sides(
    contexts: HashedContexts, low: int, first: int, end: int, high: int, inside: bool
) -> tuple[int, int, int]:
    return (
        _side(get(contexts.candidates, REPEATED), low, first, end, high, inside),
        _side(get(contexts.candidates, MATCHED), low, first, end, high, inside),
        _side(get(contexts.candidates, RECALLED), low, first, end, high, inside),
    )


@inline
def _aligned_middle(low: int, high: int) -> int:
    """The integer with the most trailing zeros that splits [low, high)."""
    differing = bit_length(low ^ (high - 1)) - 1
    return int((high - 1) >> differing << differing)


@inline
def _node(stage: int, region: int, steps: int) -> int:
    """The kind of a decision that strides or halves."""
    if stage == _HALVING:
        return _FIRST_HALVING_NODE + region * _HALVING_NODES + min(steps, _HALVING_NODES - 1)
    return _FIRST_STRIDE_NODE + (stage - _UP) * _STRIDE_NODES + min(steps, _STRIDE_NODES - 1)


@inline
def code_integer(
    coder: Coder,
    mixer: Mixer,
    contexts: HashedContexts,
    net: Network,
    experts: Singles,
    axis: Axis,
    start: Start,
    integer: int,
) -> tuple[Coder, int]:
    """Each question sets [first, end) against the rest of [low, high), or [end, high) against
    [low, first)."""
    low, high, at_low, at_high = 0, axis.size, cdf_beyond(0.0), cdf_beyond(1.0)
    first = start.integer >> start.cell_bits << start.cell_bits
    end = min(first + (1 << start.cell_bits), high)
    at_first = cdf_at(experts, edge_below(axis, first) - start.centre) if first > low else at_low
    at_end = cdf_at(experts, edge_below(axis, end) - start.centre) if end < high else at_high
    stage, region, steps = _INSIDE if end - first < high else _HALVING, _PREDICTED, 0
    while high - low > 1:
        node = stage
        if stage >= _UP:
            stride = start.cell_bits + max(steps - _EVEN_STRIDES + 1, 0)
            if stage == _UP:
                first = ((low >> stride) + 1) << stride
            elif stage == _DOWN:
                first = (high - 1) >> stride << stride
            if stage != _HALVING and not low < first < high:
                stage, steps = _HALVING, 0
            if stage == _HALVING:
                if steps >= start.halvings:
                    coder, rest = code_wide(coder, bit_length(high - low - 1), integer - low)
                    return coder, min(low + rest, high - 1)
                first = _aligned_middle(low, high)
            end, node = first, _node(stage, region, steps)
            at_first = at_end = cdf_at(experts, edge_below(axis, first) - start.centre)

        inside = stage == _INSIDE
        no, yes = mass_between(at_low, at_first), mass_between(at_end, at_high)
        if inside:
            no, yes = no + yes, mass_between(at_first, at_end)
        sides = _sides(contexts, low, first, end, high, inside)
        key = hash_bits(chain(chain(chain(low, first), end + int(inside)), high), 31)
        answer = first <= integer < end if inside else integer >= end
        question = Question(log2(yes / no), node, key, sides)
        coder, answer = decide(coder, mixer, contexts, net, question, answer)

        steps += 1
        if inside and answer:
            low, high, at_low, at_high, stage, steps = first, end, at_first, at_end, _HALVING, 0
            continue
        if inside:
            stage = _SIDE
            if first > low and end < high:
                continue
            answer = end < high
        if answer:
            low, at_low = end, at_end
        else:
            high, at_high = first, at_first
        if stage == _SIDE:
            stage, region, steps = _UP if answer else _DOWN, _ABOVE if answer else _BELOW, 0
        elif stage != _HALVING and answer != (stage == _UP):
            stage, steps = _HALVING, 0
    return coder, low
