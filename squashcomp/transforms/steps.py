"""Integers on a coarser grid, or on the move: a common step, and differences."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import wrapping_sub
from squashcomp.models.frame import Floats, Frame, Ints, Plane, central, held_over, middle
from squashcomp.transforms.base import NextPlane, Split, Transform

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


@dataclass(frozen=True)
class Step(Transform):
    """value = quotient × step + offset + remainder, where the remainder is mostly zero."""

    NAME, PARTS, KINDS = "step", ("remainder", ""), "i"
    step: int
    offset: int

    def join(self, frame: Frame, next_plane: NextPlane) -> Ints:
        remainder = next_plane(frame.derived())
        values = next_plane(frame.derived())
        values *= self.step
        values += remainder
        values += self.offset
        return values


def _divide(plane: Plane, step: int, offset: int, certain: bool) -> Split:
    shifted = plane.values - offset
    quotient = (shifted + (step - 1) // 2) // step
    shifted -= quotient * step
    parts = [Plane(part, plane.frame.derived()) for part in (shifted, quotient)]
    return Split(Step(step, offset), parts, certain)


def split_exact_step(plane: Plane) -> Split | None:
    sample = plane.sample(_SAMPLE)
    changes = sample[1:] - sample[:-1]
    if (changes & 1).any() and np.gcd.reduce(changes[:_FIRST_CHANGES]) == 1:
        return None
    step = int(np.gcd.reduce(changes))
    if step < 2 or np.count_nonzero(changes) < _MIN_EXACT_MOVES:
        return None
    return _divide(plane, step, int(sample[0]) % step, certain=True)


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


def split_usual_step(plane: Plane) -> Split | None:
    """A step that most values keep to, or favour."""
    sample = plane.sample(_SAMPLE)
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
    return _divide(plane, step, offset, certain=share > _SURE_SHARE) if step else None


@dataclass(frozen=True)
class Difference(Transform):
    """Each value minus the one before it in its row."""

    NAME, PARTS, KINDS = "difference", ("first", ""), "i"

    def join(self, frame: Frame, next_plane: NextPlane) -> Ints:
        firsts = next_plane(Frame((frame.size // frame.shape[-1],)))
        changes = next_plane(_frame_of_changes(frame))
        if frame.absent is not None:
            changes[frame.absent] = 0
        changes[..., 0] = firsts.reshape(frame.shape[:-1])
        return np.cumsum(changes, axis=-1, out=changes)


def _frame_of_changes(frame: Frame) -> Frame:
    references = tuple(np.diff(column, prepend=column[0]) for column in frame.references)
    return Frame(frame.shape, absent=frame.absent, references=references, contexts=frame.contexts)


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
    sample = row.sample(_SAMPLE)
    changes = sample[1:] - sample[:-1]
    moving = np.count_nonzero(changes)
    if len(changes) < _MIN_CHANGES or moving < len(changes) // _MOST_VALUES_PER_MOVE:
        return False
    falling = np.count_nonzero(changes < 0)
    if min(falling, moving - falling) <= moving // _MOVES_PER_REVERSAL:
        return True  # sorted: a clock or a counter
    if row.frame.size < _SAMPLE:
        return False
    if _has_far_levels(sample, changes):
        return True
    stretch = central(row.present, _SAMPLE // 2)
    busy = moving > _BUSY_SHARE * len(changes)
    return bool(busy) and _strains_a_fit((stretch - stretch[0]).astype(np.float64))


def split_difference(plane: Plane) -> Split | None:
    """For sorted values, and for those so smooth that a fit would run out of precision."""
    frame, centre = plane.frame, tuple(length // 2 for length in plane.frame.shape[:-1])
    row = Frame(frame.shape[-1:], absent=None if frame.absent is None else frame.absent[centre])
    if not _wants_differences(Plane(plane.values[centre], row) if centre else plane):
        return None
    values, changes = held_over(plane.values, frame.absent), np.empty(frame.shape, np.int64)
    np.subtract(values[..., 1:], values[..., :-1], out=changes[..., 1:])
    changes[..., 0] = changes[..., 1]  # never used, so it may as well be typical
    firsts = Plane.of(values[..., 0].flatten())
    return Split(Difference(), [firsts, Plane(changes, _frame_of_changes(frame))])
