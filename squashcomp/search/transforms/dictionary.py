"""Finding few distinct values: with gaps between them, or in no order."""

from collections.abc import Callable

import numpy as np

from squashcomp.compiler.jit import kernel
from squashcomp.models.plane import Ints, Plane
from squashcomp.search.sampling import GAIN_SAMPLE, prediction_gain, sample_of
from squashcomp.search.transforms.distinct import number_values
from squashcomp.transforms.base import SIGNED, Split, bits_of, from_ordered, ordered
from squashcomp.transforms.dictionary import MAX_ENTRIES, Dictionary, looked_up

_SAMPLE = 8192
_MIN_USES = 3  # of the average entry
_MIN_EVIDENCE, _SURE_COMMON = 0.04, 0.9
_MIN_GAP_BITS, _SURE_GAP_BITS = 0.3, 6.0
_EQUAL_PER_ADJACENT = 2  # pairs in a sample; without gaps it is about a half
_MIN_ROUGHNESS = 0.02  # nats for each value
_MIN_CATEGORIES = 3
_MIN_RECURRING = 0.5  # the share of a sample of categories that occurs more than once
_MAX_PREDICTION_GAIN = 0.2  # bits; above this, the order of the values means something

Order = Callable[[Ints, Ints], Ints]  # from the distinct values and their uses, to sorting indices


def by_value(distinct: Ints, uses: Ints) -> Ints:
    return np.argsort(distinct)


def by_frequency(distinct: Ints, uses: Ints) -> Ints:
    return np.lexsort((distinct, -uses))


def rank(plane: Plane, sort: Order, certain: bool = False) -> Split | None:
    spec = plane.spec
    stored = plane.stored_present
    numbered = number_values(bits_of(stored), min(len(stored) // _MIN_USES + 2, MAX_ENTRIES))
    if numbered is None:
        return None
    bits, counts, codes = numbered
    distinct = ordered(plane.widened(bits.astype(SIGNED[stored.itemsize]).view(stored.dtype)))
    order = sort(distinct, counts)
    rank_of_code = np.empty(len(order), np.int32)
    rank_of_code[order] = np.arange(len(order))
    entries, ranks = from_ordered(distinct[order], spec.dtype), looked_up(rank_of_code, codes)
    kind = Dictionary(len(order), sort is by_value)
    return Split(kind, kind.split(spec, entries, ranks), certain)


def _scattered(plane: Plane) -> Ints:
    """A sorted sample, taken value by value so that neighbours' likeness does not count."""
    return np.sort(
        ordered(plane.widened(plane.stored_present[:: -(-plane.spec.count // _SAMPLE) | 1]))
    )


@kernel
def _survey_gaps(sample: Ints) -> tuple[float, float, float]:
    """The mean bits of gaps, the share of the sample that shows them, and that of common values.

    Only between two common values does a gap in the sample mean a gap in the plane.
    """
    bits, evidence, common, first, uses_before = 0.0, 0, 0, 0, 0
    for end in range(1, len(sample) + 1):
        if end < len(sample) and sample[end] == sample[first]:
            continue
        uses, weight = end - first, min(end - first, uses_before)
        if weight >= _MIN_USES:
            bits += weight * np.log2(max(float(sample[first]) - float(sample[first - 1]), 1.0))
            evidence += weight
        common += uses if uses >= _MIN_USES else 0
        first, uses_before = end, uses
    return bits / max(evidence, 1), evidence / len(sample), common / len(sample)


def _has_many_entries(sample: Ints, common: float, count: int) -> bool:
    """Whether a sorted sample shows a list too long for many entries to be common.

    Equal pairs tell the list's length. Its gaps show in that pairs one apart are much rarer.
    """
    gaps = np.diff(sample)
    pairs = np.count_nonzero(gaps == 0) - common * len(sample) * (1 - 1 / _MIN_USES)
    most = min(count // _MIN_USES, MAX_ENTRIES)
    fits = 2 * pairs * most > len(sample) ** 2 and pairs > common * len(sample)
    return bool(fits and _EQUAL_PER_ADJACENT * np.count_nonzero(gaps == 1) < pairs)


def find_sorted(plane: Plane) -> Split | None:
    """Where the values in use have gaps between them."""
    sample = _scattered(plane)
    gap_bits, evidence, common = _survey_gaps(sample)
    if evidence < _MIN_EVIDENCE and _has_many_entries(sample, common, plane.spec.count):
        return rank(plane, by_value)
    if evidence < _MIN_EVIDENCE or gap_bits <= _MIN_GAP_BITS:
        return None
    return rank(plane, by_value, certain=gap_bits > _SURE_GAP_BITS and common > _SURE_COMMON)


def find_by_frequency(plane: Plane) -> Split | None:
    """Where the order of the values means nothing, and how often each occurs does."""
    distinct, counts = np.unique(_scattered(plane), return_counts=True)
    if len(distinct) < _MIN_CATEGORIES or counts[counts > 1].sum() < _MIN_RECURRING * counts.sum():
        return None
    # A smooth histogram is one that the models learn anyway. Half a nat for each bin is chance.
    around = np.sqrt(counts[:-2] * counts[2:])
    shared = (counts[1:-1] + around) / 2
    nats = counts[1:-1] * np.log(counts[1:-1] / shared) + around * np.log(around / shared)
    if (nats.sum() - len(nats) / 2) / counts.sum() < _MIN_ROUGHNESS:
        return None
    if prediction_gain(Plane.of(ordered(sample_of(plane, GAIN_SAMPLE)))) > _MAX_PREDICTION_GAIN:
        return None
    return rank(plane, by_frequency)
