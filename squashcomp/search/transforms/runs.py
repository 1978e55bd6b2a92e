"""Finding values that seldom change: nearly all the same, or in long runs."""

import numpy as np

from squashcomp.models.plane import Plane
from squashcomp.search.sampling import middle, sample_of, sorted_sample
from squashcomp.transforms.base import Split, bits_of, ordered
from squashcomp.transforms.masks import Sparse
from squashcomp.transforms.repeats import Runs

_SAMPLE = 2048
_MAX_SPARSE_SHARE = 1 / 200
_SAMPLING_SLACK = 4  # a sample may show so many times that share
_FLAT_RUN = 256
_SHORT_RUN, _LONG_RUN, _SURE_RUN = 2, 12, 100


def find_runs(plane: Plane) -> Split | None:
    sample = bits_of(sample_of(plane, _SAMPLE))
    if np.count_nonzero(sample[1:] != sample[:-1]) * _LONG_RUN > len(sample):
        return None
    bits = bits_of(plane.stored_present)
    starts = np.flatnonzero(np.concatenate([[True], bits[1:] != bits[:-1]]))
    if len(starts) * _LONG_RUN > len(bits):
        return None
    kind = Runs(len(starts))
    lengths, values = kind.split(plane, starts)
    # Contexts may foretell the changes, and a few long runs may hide many short ones.
    certain = not plane.spec.contexts and len(starts) * _SURE_RUN < len(bits)
    return Split(kind, [lengths, values], certain and middle(lengths.values) > _SHORT_RUN)


def find_flat_stretches(plane: Plane) -> Split | None:
    """Only the long runs of a series that is mostly those. What lies between them stays whole."""
    spec, sample = plane.spec, bits_of(sample_of(plane, _SAMPLE))
    if len(spec.shape) > 1 or spec.references or spec.contexts:
        return None
    if 2 * np.count_nonzero(sample[1:] != sample[:-1]) > len(sample):
        return None
    bits = bits_of(plane.stored_present)
    edges = np.flatnonzero(np.concatenate([[True], bits[1:] != bits[:-1], [True]]))
    lengths = np.diff(edges)
    flat = lengths >= _FLAT_RUN
    if 2 * lengths[flat].sum() < len(bits):
        return None
    kept = np.repeat(~flat, lengths)
    kept[edges[:-1]] = True
    starts = np.flatnonzero(kept)
    return Split(Runs(len(starts)), Runs(len(starts)).split(plane, starts))


def find_sparse(plane: Plane) -> Split | None:
    ranked = sorted_sample(plane)
    spare = int(_SAMPLING_SLACK * _MAX_SPARSE_SHARE * len(ranked))
    if ranked[spare] < ranked[-1 - spare]:
        return None
    usual = int(middle(ordered(sample_of(plane, _SAMPLE))))
    others = plane.spec.among_present(ordered(plane.values) != usual)
    if np.count_nonzero(others) > _MAX_SPARSE_SHARE * len(plane.present):
        return None
    places = np.flatnonzero(others)
    kind = Sparse(usual, len(places))
    return Split(kind, kind.split(plane, places))
