"""The model for short planes, which cannot pay for stored weights or for a search.

Recursive least squares learns a dozen weights as it goes. What is left becomes tokens of the linear
model's alphabet, which go through the range coder one at a time, under CDFs that learn from each.
It needs one call and almost no set-up, so it also prices the planner's choices.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.lanes import Lanes, lane, load, repeat, store, total
from squashcomp.compiler.machine import clamp, get, put, to_int, wrapping_add, wrapping_sub
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.entropy.range_coder import (
    Coder,
    RangeBuffer,
    decoding,
    read_buffer,
    resume,
    suspend,
    write_buffer,
    writing_buffer,
)
from squashcomp.errors import require
from squashcomp.models.common.adaptive import (
    Cdfs,
    bounds_from,
    code_outlier,
    code_token,
    fresh_cdfs,
    fresh_outliers,
)
from squashcomp.models.common.alphabet import (
    ESCAPE,
    NEVER_SHIFT,
    ROW,
    Alphabet,
    SignFold,
    code_raw_bits,
    contexts_of,
    fold,
    is_flipped,
    make_alphabet,
    negated_if,
    size_of,
    token_of,
    unfold,
)
from squashcomp.models.plane import Floats, Ints, Mask, Plane, PlaneSpec

# Frozen: stored files depend on these constants.
NAME, USES_LINKS, WRAPS = "short", True, False
MAX_SIZE = 1 << 14

_TAPS, _LANES = 12, 4  # the last tap is the distance from the running mean
# The weights' variances at the start. References are scaled to 1, so theirs is in squared changes.
_OWN_PRIORS = (1.0, 0.5, 0.3, 0.1, 0.1, 0.05, 0.03, 0.03, 0.02, 0.02, 0.02)
_MEAN_PRIOR, _REFERENCE_PRIOR = 0.3, 256.0
_MOST_REFERENCES = 4
_DRIFT = 1e-6  # of each weight's variance with each value, which also keeps it positive
_MAX_PREDICTION = float(1 << 61)
_FAST_RATE, _SLOW_RATE, _MEAN_RATE = 1 / 6, 1 / 48, 1 / 128
_KEPT_BITS = 2
_TRUST, _DIRECT_TRUST = 6, 3
_FAST_SHARE, _SLOW_SHARE = 0.4, 0.6  # of the scale
_VARIANCE_PER_SQUARE, _LEAST_VARIANCE = 0.3, 0.05  # of the noise, from the scale
_MAX_DOUBT = 1e6  # times the noise's variance
_TAIL_WEIGHT = 0.25  # of an error's square, in the variance that it is learned under
_OUTLIER_SCALES, _OUTLIER_SLACK = 16, 8  # an outlier must not blind the scale for long
_LEAST_ERROR, _MEAN_NUDGE = 1e-3, 1e-9  # these keep averages clear of subnormal numbers
MAX_SIZE_BITS = 63

_WEIGHTS, _INPUTS, _SPREAD = (row * _TAPS for row in range(3))  # where each starts in `vectors`
_ONES, _FIRST_REFERENCE = 2, 3  # rows of `past`

# Free: these are no part of the format.
_WORDS_EACH, _RAW_BYTES_EACH = 3, 9  # the most that a value can take


Tap = tuple[int, int, float]  # the difference between two places, and its weight's prior variance


class _Learner(NamedTuple):
    # A margin, then the values from the origin; then rows of 0, of 1 and of references.
    past: Floats
    pairs: Ints  # each tap is the difference between two places, given as offsets
    margin: int
    base: int  # the offset of the value that the taps correct
    covariance: Floats
    vectors: Floats  # the weights, the taps' inputs, and the covariance times those


class _Tokens(NamedTuple):
    kind: int  # of fold
    alphabet: Alphabet
    cdfs: Cdfs
    outliers: Cdfs


@functools.cache
def _prior(side: SignFold, kept_bits: int) -> NDArray[np.int32]:
    return bounds_from(make_alphabet(side, kept_bits).prior)


def _fresh_tokens(side: SignFold) -> _Tokens:
    predicting = side == SignFold.MIRRORED
    kept_bits, trust = (_KEPT_BITS, _TRUST) if predicting else (NEVER_SHIFT, _DIRECT_TRUST)
    cdfs = fresh_cdfs(_prior(side, kept_bits), trust)
    return _Tokens(int(side), make_alphabet(side, kept_bits), cdfs, fresh_outliers())


def _series_taps(references: int, stride: int, size: float) -> list[Tap]:
    """With references, levels as well as changes: a table's rows may be in no order."""
    own = [(-lag, -lag - 1, prior) for lag, prior in enumerate(_OWN_PRIORS, 1)]
    if not references:
        return own
    zero, one, *others = (stride * row for row in range(1, _FIRST_REFERENCE + references))
    wide = _REFERENCE_PRIOR * size * size
    taps = [tap for at in others for tap in ((at, at - 1, wide), (at - 1, zero, wide))]
    return [*taps, (-1, zero, 1.0), (one, zero, wide), *own][: _TAPS - 1]


def _grid_taps(shape: tuple[int, ...]) -> list[Tap]:
    up = -shape[-1]
    far = up * shape[-2] if len(shape) > 2 else 3 * up
    pairs = [(up, -1), (up, up - 1), (up, 2 * up), (-1, -2), (far, far - 1), (up + 1, up)]
    pairs += [(up - 1, up - 2), (up - 1, 2 * up - 1), (2 * up, 3 * up), (far, up), (-2, -3)]
    return [(*pair, prior) for pair, prior in zip(pairs, _OWN_PRIORS, strict=True)]


@functools.lru_cache(maxsize=16)
def _taps(shape: tuple[int, ...], references: int, stride: int, size: float) -> tuple[Ints, Floats]:
    """The pairs of places, and the weights' first covariance."""
    taps = _series_taps(references, stride, size) if len(shape) == 1 else _grid_taps(shape)
    priors = [*(prior for _, _, prior in taps), _MEAN_PRIOR]
    return np.array([(first, second) for first, second, _ in taps], np.int64), np.diag(priors)


def _learner(spec: PlaneSpec, size: float) -> _Learner:
    shape, references = spec.shape, spec.references[:_MOST_REFERENCES]
    margin = _TAPS + 1 + (3 * spec.size if len(shape) > 1 else 0)
    past = np.zeros((_FIRST_REFERENCE + len(references) if references else 1, margin + spec.size))
    if references:
        past[_ONES] = 1
        others = past[_FIRST_REFERENCE:]
        others[:, margin:] = references
        others[:, margin:] -= others[:, margin, None]
        others /= np.abs(others).max(axis=1, keepdims=True) + 1e-300
    pairs, covariance = _taps(shape, len(references), past.shape[1], size if references else 0)
    base = -shape[-1] if shape[-1] < math.prod(shape[:-1]) else -1
    return _Learner(past, pairs, margin, base, covariance.copy(), np.zeros((3, _TAPS)))


@inline
def _dot(left: Floats, start: int, right: Floats, other: int) -> float:
    sums = repeat(0.0, _LANES)
    for tap in range(0, _TAPS, _LANES):
        sums = sums + load(left, start + tap, _LANES) * load(right, other + tap, _LANES)
    return float(total(sums))


@inline
def _predict(learner: _Learner, at: int, base: float, mean: float) -> tuple[float, float]:
    """The prediction, and its variance from not knowing the weights."""
    past, vectors = learner.past, learner.vectors
    for tap in range(_TAPS - 1):
        first, second = get(learner.pairs, 2 * tap), get(learner.pairs, 2 * tap + 1)
        put(vectors, _INPUTS + tap, get(past, at + first) - get(past, at + second))
    put(vectors, _INPUTS + _TAPS - 1, mean - base)
    spread: Lanes = repeat(0.0, _TAPS)
    for tap in range(_TAPS):
        spread = spread + load(learner.covariance, tap * _TAPS, _TAPS) * get(vectors, _INPUTS + tap)
    store(vectors, _SPREAD, spread)
    exact = clamp(
        base + _dot(vectors, _WEIGHTS, vectors, _INPUTS), -_MAX_PREDICTION, _MAX_PREDICTION
    )
    return exact, clamp(_dot(vectors, _INPUTS, vectors, _SPREAD), 0.0, _MAX_PREDICTION**2)


@inline
def _learn(learner: _Learner, error: float, variance: float, doubt: float) -> None:
    """One Kalman step. An outlier counts as noisier, as under Student's t."""
    covariance, vectors = learner.covariance, learner.vectors
    spread = load(vectors, _SPREAD, _TAPS)
    expected = doubt + variance
    gain = 1.0 / (expected + _TAIL_WEIGHT * error * error * variance / expected)
    store(vectors, _WEIGHTS, load(vectors, _WEIGHTS, _TAPS) + spread * (gain * error))
    for tap in range(_TAPS):
        row = load(covariance, tap * _TAPS, _TAPS) - spread * get(vectors, _SPREAD + tap) * gain
        store(covariance, tap * _TAPS, row)
        put(covariance, tap * _TAPS + tap, get(covariance, tap * _TAPS + tap) * (1 + _DRIFT))


@inline
def _code_residual(coder: Coder, tokens: _Tokens, scale: float, folded: int) -> tuple[Coder, int]:
    """Code a folded residual, whose expected `size_of` is `scale`."""
    context = to_int(lane(contexts_of(repeat(np.float32(scale), 1)), 0))
    token = token_of(tokens.alphabet, context, folded)
    coder, token = code_token(coder, tokens.cdfs, context, token)
    if token == ESCAPE:
        return code_outlier(coder, tokens.outliers, folded)
    return code_raw_bits(coder, tokens.alphabet, context * ROW + token, folded)


@kernel
def _code(
    buffer: RangeBuffer,
    values: Ints,
    absent: Mask,
    origin: int,
    size: float,
    learner: _Learner,
    tokens: _Tokens,
) -> None:
    coder, past = resume(buffer), learner.past
    fast = slow = size
    mean, seen, predicting = 0.0, 0, tokens.kind == SignFold.MIRRORED
    for index in range(len(values)):
        at = learner.margin + index
        base = get(past, at + learner.base) if predicting else 0.0
        if len(absent) > 0 and get(absent, index):
            put(past, at, base)
            continue
        exact, doubt = _predict(learner, at, base, mean) if predicting else (0.0, 0.0)
        rounded = np.rint(exact)
        guess = wrapping_add(to_int(rounded), origin)
        flipped = is_flipped(tokens.kind, exact > rounded)
        scale = _FAST_SHARE * fast + _SLOW_SHARE * slow
        variance = _VARIANCE_PER_SQUARE * scale * scale + _LEAST_VARIANCE
        widening = np.sqrt(1 + min(doubt / variance, _MAX_DOUBT))
        folded = fold(tokens.kind, negated_if(flipped, wrapping_sub(get(values, index), guess)))
        coder, folded = _code_residual(coder, tokens, scale * widening, folded)
        if decoding(coder):
            residual = negated_if(flipped, unfold(tokens.kind, folded))
            put(values, index, wrapping_add(guess, residual))
        number = float(wrapping_sub(get(values, index), origin))
        put(past, at, number)
        if predicting:
            _learn(learner, number - exact, variance, doubt)
        largest = _OUTLIER_SCALES * scale + _OUTLIER_SLACK
        error = min(size_of(tokens.alphabet, folded) / widening, largest) + _LEAST_ERROR
        # Each average moves quickly at first, and then at its own rate.
        seen += 1
        fast += max(_FAST_RATE, 1 / (seen + 1)) * (error - fast)
        slow += max(_SLOW_RATE, 4 / (seen + 7)) * (error - slow)
        mean += max(_MEAN_RATE, 1 / seen) * (number + _MEAN_NUDGE - mean)
    suspend(coder)


def _run(
    buffer: RangeBuffer, values: Ints, spec: PlaneSpec, origin: int, size_bits: int, side: SignFold
) -> None:
    absent = np.zeros(0, bool) if spec.absent is None else np.ravel(spec.absent)
    size = float(1 << size_bits)
    _code(buffer, values, absent, origin, size, _learner(spec, size), _fresh_tokens(side))


def encode(plane: Plane, origin: int, size_bits: int, side: SignFold) -> bytes:
    buffer = writing_buffer(_WORDS_EACH * plane.spec.size, _RAW_BYTES_EACH * plane.spec.size)
    _run(buffer, plane.values.reshape(-1), plane.spec, origin, size_bits, side)
    out = FieldWriter()
    out.sint(origin)
    out.uint(len(SignFold) * size_bits + side)
    write_buffer(out, buffer)
    return out.getvalue()


def decode(fields: FieldReader, spec: PlaneSpec) -> Ints:
    require(spec.size <= MAX_SIZE, "a short plane is too long")
    origin = fields.sint()
    packed = fields.uint(len(SignFold) * MAX_SIZE_BITS + max(SignFold), "a scale")
    size_bits, side = divmod(packed, len(SignFold))
    values = np.zeros(spec.size, np.int64)
    _run(read_buffer(fields), values, spec, origin, size_bits, SignFold(side))
    return values.reshape(spec.shape)


def describe(fields: FieldReader) -> int:
    return 0
