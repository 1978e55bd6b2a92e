"""The encoder's fit of the blend that sizes up errors, to the errors of a trial run."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.jit import helper, inline, kernel
from squashcomp.compiler.lanes import Lanes, lane, load, repeat, store, total
from squashcomp.compiler.machine import get, put
from squashcomp.models.common.alphabet import FLOOR
from squashcomp.models.common.gram import BLOCK, add_samples, clear, padded_size
from squashcomp.models.plane import Floats, Singles
from squashcomp.models.retired.linear.rans import LANES
from squashcomp.models.retired.linear.scale_model import (
    TERMS,
    ScaleModel,
    Trail,
    begin_row,
    end_burst,
    end_row,
    expected_sizes,
    follow,
    fresh_scale_model,
    level_trail,
    look_ahead,
    row_mean,
    row_start,
)
from squashcomp.models.retired.linear.tracks import BURST, BURST_STEPS, Tracks, in_order, mark_burst
from squashcomp.search.linear.encoding import Record

_SIZE = padded_size(TERMS + 1)
_LEAST_SAMPLES = 256
_ROUNDS = 3
_SWEEPS = 60
_OUTLIER = 5.0  # errors count as at most so many times the expected size, plus one
_LEAST_EXPECTED = 0.02
_COUNT_LIKE = 0.5  # the size below which the variance follows the mean rather than its square
_NEGLIGIBLE = 0.01  # of the blend
_JITTER = 61  # sampling slips by one burst in so many, so that it cannot keep to some columns
_WARM_UP_BURSTS = 4
_UNITS = np.eye(TERMS, dtype=np.float32)


class _Terms(NamedTuple):
    units: Singles  # the blend is linear, so a weight of one on a term alone reveals that term
    aheads: Singles  # for each term, in the current burst
    samples: Floats  # the terms, and then the error


@inline
def _look_ahead_by_term(survey: _Terms, scale_model: ScaleModel, burst: int) -> None:
    for term in range(TERMS):
        look_ahead(scale_model, survey.units[term], burst)
        store(survey.aheads, term * BURST, load(scale_model.ahead, 0, BURST))


@inline
def _note_step(
    survey: _Terms, tracks: Tracks, trail: Trail, errors: Lanes, within: int, count: int
) -> int:
    """Add a step's live places to the `count` samples so far."""
    for term in range(TERMS):
        at = term * BURST + within * LANES
        ahead = load(survey.aheads, at, LANES)
        store(survey.aheads, at, expected_sizes(survey.units[term], trail, ahead))
    for track in range(LANES):
        if get(tracks.live, within * LANES + track):
            for term in range(TERMS):
                size = get(survey.aheads, term * BURST + within * LANES + track)
                put(survey.samples, count * _SIZE + term, size)
            put(survey.samples, count * _SIZE + TERMS, lane(errors, track))
            count += 1
    return count


@kernel
def _replay(tracks: Tracks, scale_model: ScaleModel, survey: _Terms, thinning: int) -> int:
    """Go through the errors as the coder did, and sample one burst in `thinning`."""
    trail, bursts, count, seen = level_trail(FLOOR), tracks.steps // BURST_STEPS, 0, 0
    for row in range(tracks.rows):
        begin_row(scale_model, tracks, row, row_mean(scale_model))
        for turn in range(bursts):
            burst = in_order(tracks, row, turn, bursts)
            if not mark_burst(tracks, row, burst):
                continue
            seen += 1
            wanted = (seen + seen // _JITTER) % thinning == 0 and seen > _WARM_UP_BURSTS
            wanted &= count + BURST <= len(survey.samples)
            if wanted:
                _look_ahead_by_term(survey, scale_model, burst)
            for part in range(BURST_STEPS):
                within = in_order(tracks, row, part, BURST_STEPS)
                at = row_start(scale_model, row) + burst * BURST + within * LANES
                errors = load(scale_model.errors, at, LANES)
                if wanted:
                    count = _note_step(survey, tracks, trail, errors, within, count)
                trail = follow(trail, errors)
            end_burst(scale_model, tracks, row, burst)
        end_row(scale_model, tracks, row)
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
        for first in range(0, len(samples), BURST):
            count = 0
            for sample in range(first, min(first + BURST, len(samples))):
                error = samples[sample, TERMS]
                expected = _dot(samples, sample * _SIZE, weights) + _LEAST_EXPECTED
                scale = 1 / np.sqrt(expected * (expected + _COUNT_LIKE))
                for term in range(0, _SIZE, BLOCK):
                    terms = load(samples, sample * _SIZE + term, BLOCK)
                    store(batch, count * _SIZE + term, terms * scale)
                batch[count, TERMS] = min(error, _OUTLIER * expected + 1) * scale
                count += 1
            add_samples(gram, batch, count)
        _descend(gram, weights)
    for term in range(TERMS):
        shares[term] = weights[term] * gram[term, TERMS]


def fit_scale_model(record: Record, most_samples: int) -> Floats:
    """Weights for the errors that a trial run left, starting from those that it used."""
    tracks, used = record
    scale_model = fresh_scale_model(tracks, np.ones(TERMS, np.float32), used.column_memory)
    scale_model.errors[:-1] = used.errors[:-1]
    samples = np.zeros((most_samples + BURST, _SIZE))
    survey = _Terms(_UNITS, np.zeros((TERMS, BURST), np.float32), samples)
    count = _replay(tracks, scale_model, survey, -(-tracks.rows * tracks.width // most_samples))
    if count < _LEAST_SAMPLES:  # the crop was nearly all flat or absent
        return used.weights.astype(np.float64)
    weights, shares = np.zeros(_SIZE), np.zeros(TERMS)
    weights[:TERMS] = used.weights
    batch, gram = np.zeros((BURST, _SIZE)), np.zeros((_SIZE, _SIZE))
    _reweighted_fit(samples[:count], weights, batch, gram, shares)
    return np.where(shares >= _NEGLIGIBLE * shares.sum(), weights[:TERMS], 0)
