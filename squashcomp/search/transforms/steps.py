"""Finding a common step, and series that do better as differences."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import wrapping_sub
from squashcomp.models.plane import Floats, Ints, Plane, PlaneSpec
from squashcomp.search.sampling import central, middle, sample_of
from squashcomp.transforms.base import Split
from squashcomp.transforms.steps import Difference, Step

_SAMPLE = 2048

_FIRST_CHANGES = 32  # which mostly suffice to rule out an exact step
_MIN_EXACT_MOVES = 4

_ROUND_STEPS = (2, 5, 10)  # what people round to, often but not always
_PAIRED_CHANGES = 128  # whose common divisors are the candidates for a usual step
_MIN_GAIN_BITS, _SURE_SHARE = 0.2, 0.9
_MIN_JUMPS = 48
_JUMPS_PER_REMAINDER = 4  # for a histogram of remainders to be believed
_BINS = 1021

_MIN_CHANGES = 8
_MOST_VALUES_PER_MOVE = 8
_MOVES_PER_REVERSAL = 50  # a row with so many counts as sorted
_BUSY_SHARE = 0.9  # of the values move, in a row that may be too smooth
_MAX_CANCELLATION = 2.0**18  # squared, it leaves a float64 a few digits
_SAFE_LEVEL = _MAX_CANCELLATION / 64  # below this, only unusually large weights cancel so much
_FAR_LEVELS = 2.0**19  # times a large change
_TRIMMED = 32  # one value in so many, at each end of a range, may be a spike
_ORDER, _FITTED_VALUES = 32, 256  # of a trial fit


def find_exact_step(plane: Plane) -> Split | None:
    sample = sample_of(plane, _SAMPLE)
    changes = sample[1:] - sample[:-1]
    if (changes & 1).any() and np.gcd.reduce(changes[:_FIRST_CHANGES]) == 1:
        return None
    step = int(np.gcd.reduce(changes))
    if step < 2 or np.count_nonzero(changes) < _MIN_EXACT_MOVES:
        return None
    kind = Step(step, int(sample[0]) % step)
    return Split(kind, kind.split(plane))


@kernel
def _best_step(sample: Ints, candidates: Ints, counts: Ints) -> tuple[int, int, float]:
    """The step that saves most, its commonest remainder, and that remainder's share."""
    best_gain, best = _MIN_GAIN_BITS, (0, 0, 0.0)
    for step in candidates:
        if step < 2:
            continue
        # Remainders are counted by their hash if there are too many; the majority is found apart.
        bins, jumps, offset, lead = min(step, len(counts)), 0, 0, 0
        for slot in range(bins):
            counts[slot] = 0
        for index in range(1, len(sample)):
            if abs(wrapping_sub(sample[index], sample[index - 1])) >= step:
                remainder = sample[index] % step
                counts[remainder % bins] += 1
                jumps += 1
                offset = remainder if lead == 0 else offset
                lead += 1 if remainder == offset else -1
        if jumps < _MIN_JUMPS:
            continue
        # What the histogram saves over a flat one, less what chance alone would show.
        gain, commonest = np.log2(bins) - (bins - 1) / (jumps * np.log(4)), 0
        for slot in range(bins):
            if counts[slot] > 0:
                gain += counts[slot] / jumps * np.log2(counts[slot] / jumps)
                commonest = slot if counts[slot] > counts[commonest] else commonest
        offset = commonest if bins == step else offset
        share = counts[offset % bins] / jumps
        gain = max(gain if _JUMPS_PER_REMAINDER * step < jumps else 0.0, share * np.log2(step) - 1)
        if gain > best_gain and 2 * jumps > _count_moves(sample):
            best_gain, best = gain, (step, offset, share)
    return best


@inline
def _count_moves(sample: Ints) -> int:
    moves = 0
    for index in range(1, len(sample)):
        moves += sample[index] != sample[index - 1]
    return moves


def find_usual_step(plane: Plane) -> Split | None:
    """A step that most values keep to, or favour."""
    sample = sample_of(plane, _SAMPLE)
    changes = sample[1:] - sample[:-1]
    changes = changes[changes != 0]
    if len(changes) < _MIN_JUMPS:
        return None
    changes = changes[:: len(changes) // _PAIRED_CHANGES + 1]
    divisors = np.sort(np.gcd(changes[1:], changes[:-1]))
    # A usual step divides most pairs of changes, and is the greatest divisor of many.
    quarter = len(divisors) // 4
    candidates = np.array(sorted({*divisors[quarter::quarter].tolist(), *_ROUND_STEPS}), np.int64)
    step, offset, share = _best_step(np.array(sample), candidates, np.empty(_BINS, np.int64))
    kind = Step(step, offset)
    return Split(kind, kind.split(plane), certain=share > _SURE_SHARE) if step else None


def _strains_a_fit(series: Floats) -> bool:
    """Whether predicting it cancels more digits than least squares on a Gram matrix has."""
    if np.abs(series).max() < _SAFE_LEVEL:
        return False
    level = middle(np.abs(series - middle(series)))
    first, second = middle(np.abs(np.diff(series))), middle(np.abs(np.diff(series, 2)))
    if level < _SAFE_LEVEL or 2 * first > level or second > first:
        return False
    if level > _MAX_CANCELLATION * (second + 1):
        return True
    if len(series) < _FITTED_VALUES:
        return False
    rows = sliding_window_view(series[:_FITTED_VALUES] - series[0], _ORDER + 1)
    weights = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=1e-15)[0]
    noise = middle(np.abs(rows[:, -1] - rows[:, :-1] @ weights)) + 1
    return bool(level * np.abs(weights).max() > _MAX_CANCELLATION * noise)


def _has_far_levels(sample: Ints, changes: Ints) -> bool:
    """Whether it dwells at levels so far apart that a fit loses sight of its small changes."""
    ranked, sizes = np.sort(sample), np.sort(np.abs(changes.astype(np.float64)))
    trim = len(sample) // _TRIMMED
    return bool(
        float(ranked[-1 - trim]) - float(ranked[trim]) > _FAR_LEVELS * (sizes[-trim - 1] + 1)
    )


def _wants_differences(row: Plane) -> bool:
    sample = sample_of(row, _SAMPLE)
    changes = sample[1:] - sample[:-1]
    moving = np.count_nonzero(changes)
    if len(changes) < _MIN_CHANGES or moving < len(changes) // _MOST_VALUES_PER_MOVE:
        return False
    falling = np.count_nonzero(changes < 0)
    if min(falling, moving - falling) <= moving // _MOVES_PER_REVERSAL:
        return True  # sorted: a clock or a counter
    if row.spec.size < _SAMPLE:
        return False
    if _has_far_levels(sample, changes):
        return True
    stretch = row.widened(central(row.stored_present, _SAMPLE // 2))
    busy = moving > _BUSY_SHARE * len(changes)
    return bool(busy) and _strains_a_fit((stretch - stretch[0]).astype(np.float64))


def find_difference(plane: Plane) -> Split | None:
    """For sorted values, and for those so smooth that a fit would run out of precision."""
    spec, centre = plane.spec, tuple(length // 2 for length in plane.spec.shape[:-1])
    row = PlaneSpec(spec.shape[-1:], absent=None if spec.absent is None else spec.absent[centre])
    if not _wants_differences(Plane(plane.stored[centre], row) if centre else plane):
        return None
    return Split(Difference(), Difference().split(plane))
