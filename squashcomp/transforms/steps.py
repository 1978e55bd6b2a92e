"""Integers on a coarser grid, or on the move: a common step, and differences."""

from dataclasses import dataclass

import numpy as np

from squashcomp.errors import require
from squashcomp.models.arrangement import plain_geometry
from squashcomp.models.frame import Floats, Frame, Ints, Plane, held_over, middle
from squashcomp.transforms.base import NextPlane, Split, Transform, entropy

_SAMPLE = 2048
_ROUND_STEPS = (2, 5, 10)  # what people round to, often but not always
_MIN_GAIN_BITS = 0.2
_MAX_CANCELLATION = 2.0**18  # squared, it leaves a float64 a few digits
_MAX_WEIGHTS = 64  # below a level of cancellation / this, the fit is not worth checking
_ORDER = 32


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
    if (changes & 1).any() and np.gcd.reduce(changes[:32]) == 1:
        return None
    step = int(np.gcd.reduce(changes))
    if step < 2 or np.count_nonzero(changes) < 4:
        return None
    return _divide(plane, step, int(sample[0]) % step, certain=True)


def split_usual_step(plane: Plane) -> Split | None:
    """A step that most values keep to, or favour."""
    sample = plane.sample(_SAMPLE)
    changes = np.diff(sample)
    moved = np.flatnonzero(changes)
    if len(moved) < 64:
        return None
    divisors, votes = np.unique(np.gcd(changes[moved[:-1][:256]], changes[moved[1:][:256]]), return_counts=True)
    popular = divisors[np.argsort(-votes * np.log2(np.maximum(divisors, 1)))[:2]].tolist()
    typical = int(middle(np.abs(changes[moved])))
    best_gain, best = _MIN_GAIN_BITS, None
    for step in {*popular, *_ROUND_STEPS}:
        if 2 <= step <= typical:
            remainders = sample[moved + 1] % step
            gain = np.log2(step) - entropy(remainders) if step < len(moved) // 4 else 0
            share = np.count_nonzero(remainders == middle(remainders)) / len(moved)
            gain = max(gain, share * np.log2(step) - 1)
            if gain > best_gain:
                best_gain, best = gain, (step, remainders)
    if best is None:
        return None
    offsets, counts = np.unique(best[1], return_counts=True)
    return _divide(plane, best[0], int(offsets[counts.argmax()]), counts.max() > 0.98 * len(moved))


@dataclass(frozen=True)
class Difference(Transform):
    """Each value minus the one before it along an axis."""

    NAME, PARTS, KINDS = "difference", ("first", ""), "i"
    axis: int

    def join(self, frame: Frame, next_plane: NextPlane) -> Ints:
        require(0 <= self.axis < len(frame.shape), "an axis is out of range")
        firsts = next_plane(Frame((frame.size // frame.shape[self.axis],)))
        changes = next_plane(_frame_of_changes(frame))
        if frame.absent is not None:
            changes[frame.absent] = 0
        along = np.moveaxis(changes, self.axis, -1)
        along[..., 0] = firsts.reshape(along.shape[:-1])
        return np.cumsum(changes, axis=self.axis)


def _frame_of_changes(frame: Frame) -> Frame:
    references = tuple(np.diff(column, prepend=column[0]) for column in frame.references)
    return Frame(frame.shape, absent=frame.absent, references=references, contexts=frame.contexts)


def _strains_a_fit(series: Floats) -> bool:
    """Whether predicting it cancels more digits than least squares on a Gram matrix has."""
    level = middle(np.abs(series - middle(series)))
    first, second = middle(np.abs(np.diff(series))), middle(np.abs(np.diff(series, 2)))
    if level < _MAX_CANCELLATION / _MAX_WEIGHTS or 2 * first > level or second > first:
        return False
    if level > _MAX_CANCELLATION * (second + 1):
        return True
    if len(series) < 8 * _ORDER:
        return False
    rows = np.lib.stride_tricks.sliding_window_view(series[: 8 * _ORDER] - series[0], _ORDER + 1)
    weights = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=1e-15)[0]
    noise = middle(np.abs(rows[:, -1] - rows[:, :-1] @ weights)) + 1
    return bool(level * np.abs(weights).max() > _MAX_CANCELLATION * noise)


def _wants_differences(row: Plane) -> bool:
    changes = np.diff(row.sample(_SAMPLE))
    moving = np.count_nonzero(changes)
    if len(changes) < 8 or moving < len(changes) // 8:
        return False
    if min(np.count_nonzero(changes < 0), np.count_nonzero(changes > 0)) <= moving // 50:
        return True  # sorted: a clock or a counter
    stretch = row.present[max(len(row.present) // 2 - _SAMPLE // 4, 0) :][: _SAMPLE // 2]
    return moving > 0.9 * len(changes) and _strains_a_fit((stretch - stretch[0]).astype(np.float64))


def split_difference(plane: Plane) -> Split | None:
    """For sorted values, and for those so smooth that a fit would run out of precision."""
    frame, geometry = plane.frame, plain_geometry(plane.frame)
    axes = [axis for axis, length in enumerate(frame.shape) if length != 1]
    axis = axes[-1 - geometry.turns]
    along = np.moveaxis(plane.values, axis, -1)
    absent = None if frame.absent is None else np.moveaxis(frame.absent, axis, -1)
    centre = tuple(length // 2 for length in along.shape[:-1])
    row = Plane(along[centre], Frame(along.shape[-1:], absent=None if absent is None else absent[centre]))
    if not _wants_differences(row):
        return None
    along = held_over(along, absent)
    changes = np.empty(frame.shape, np.int64)
    out = np.moveaxis(changes, axis, -1)
    np.subtract(along[..., 1:], along[..., :-1], out=out[..., 1:])
    out[..., 0] = out[..., 1]  # never used, so it may as well be typical
    firsts = Plane.of(np.array(along[..., 0]).reshape(-1))
    return Split(Difference(axis), [firsts, Plane(changes, _frame_of_changes(frame))])
