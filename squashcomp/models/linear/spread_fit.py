"""The encoder's fit of the blend that sizes up errors, to the errors of a trial run."""

import numpy as np

from squashcomp.compiler.jit import helper, kernel
from squashcomp.compiler.lanes import load, repeat, store, total
from squashcomp.compiler.machine import get, put
from squashcomp.models.canvas import SPAN, Canvas, is_absent, row_start
from squashcomp.models.frame import Floats, Singles
from squashcomp.models.gram import BLOCK, add_samples, clear, padded_size
from squashcomp.models.linear.spread import (
    CONSTANT,
    TERMS,
    Spread,
    begin_row,
    end_span,
    follow,
    fresh_spread,
    look_ahead,
)

_SIZE = padded_size(TERMS + 1)
_ROUNDS = 3
_SWEEPS = 60
_OUTLIER = 5.0  # errors count as at most so many times the expected size, plus one
_NEGLIGIBLE = 0.01  # of the blend
_UNITS = np.eye(TERMS, dtype=np.float32)


@kernel
def _survey(canvas: Canvas, spread: Spread, units: Singles, thinning: int, samples: Floats) -> int:
    """Replay the errors. The blend is linear, so a weight of one on a term alone reveals it."""
    errors, count, spans = spread.errors, 0, 0
    error = fast = medium = np.float32(1)
    for row in range(canvas.rows):
        begin_row(spread, canvas, row)
        for first in range(0, canvas.width, SPAN):
            start, length = row_start(canvas, row) + first, min(SPAN, canvas.width - first)
            if get(errors, start) == 0:  # a flat span
                continue
            spans += 1
            wanted = (spans + spans // 61) % thinning == 0 and count + SPAN <= len(samples)
            if wanted:
                for term in range(CONSTANT, TERMS):
                    look_ahead(spread, units[term], first)
                    for step in range(length):
                        put(samples, (count + step) * _SIZE + term, get(spread.ahead, step))
            for step in range(length):
                absent = is_absent(canvas, row * canvas.width + first + step)
                if wanted:
                    for term in range(CONSTANT):
                        newest, older, _, _ = follow(units[term], error, fast, medium)
                        samples[count + step, term] = newest + older
                    samples[count + step, TERMS] = -1 if absent else get(errors, start + step)
                if not absent:
                    _, _, fast, medium = follow(spread.weights, error, fast, medium)
                    error = get(errors, start + step)
            count += length if wanted else 0
            end_span(spread, canvas, row, first)
    return count


@helper
def _descend(gram: Floats, weights: Floats) -> None:
    """Non-negative least squares, one coordinate at a time."""
    for row in range(_SIZE):
        for column in range(row):
            gram[row, column] = gram[column, row]
    for _ in range(_SWEEPS):
        for term in range(TERMS):
            if gram[term, term] > 0:
                slope = gram[term, TERMS] - _dot(gram, term * _SIZE, weights)
                weights[term] = max(weights[term] + slope / gram[term, term], 0.0)


@helper
def _dot(matrix: Floats, start: int, weights: Floats) -> float:
    sums = repeat(0.0, BLOCK)
    for term in range(0, _SIZE, BLOCK):
        sums = sums + load(matrix, start + term, BLOCK) * load(weights, term, BLOCK)
    return float(total(sums))


@kernel
def _reweighted_fit(
    samples: Floats, weights: Floats, batch: Floats, gram: Floats, shares: Floats
) -> None:
    """Fit with the variance of a count: the mean where that is small, its square where large."""
    for _ in range(_ROUNDS):
        clear(gram)
        for first in range(0, len(samples), SPAN):
            count = 0
            for sample in range(first, min(first + SPAN, len(samples))):
                error = samples[sample, TERMS]
                if error < 0:
                    continue
                expected = _dot(samples, sample * _SIZE, weights) + 0.02
                scale = 1 / np.sqrt(expected * (expected + 0.5))
                for term in range(0, _SIZE, BLOCK):
                    terms = load(samples, sample * _SIZE + term, BLOCK)
                    store(batch, count * _SIZE + term, terms * scale)
                batch[count, TERMS] = min(error, _OUTLIER * expected + 1) * scale
                count += 1
            add_samples(gram, batch, count)
        _descend(gram, weights)
    for term in range(TERMS):
        shares[term] = weights[term] * gram[term, TERMS]


def fit_spread(canvas: Canvas, trial: Spread, most_samples: int) -> Floats:
    """Weights for the errors that a trial run left, starting from those that it used."""
    spread = fresh_spread(canvas, np.ones(TERMS, np.float32), trial.column_memory)
    spread.errors[: len(canvas.past)] = trial.errors[: len(canvas.past)]
    samples = np.zeros((min(most_samples, len(canvas.values)) + SPAN, _SIZE))
    count = _survey(canvas, spread, _UNITS, -(-len(canvas.values) // most_samples), samples)
    weights, shares = np.zeros(_SIZE), np.zeros(TERMS)
    weights[:TERMS] = trial.weights
    batch, gram = np.zeros((SPAN, _SIZE)), np.zeros((_SIZE, _SIZE))
    _reweighted_fit(samples[:count], weights, batch, gram, shares)
    return np.where(shares >= _NEGLIGIBLE * shares.sum(), weights[:TERMS], 0)
