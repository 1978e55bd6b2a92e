"""Proposing copies. Probes that read a small part of the plane say whether to parse it."""

from typing import NamedTuple

import numpy as np

from squashcomp.models.plane import Plane
from squashcomp.search.transforms.copy_probes import (
    LEAST_SHARE,
    TABLE_BITS,
    Table,
    probe_stretches,
    repeats_columns,
    repeats_rows,
)
from squashcomp.search.transforms.parsing import UNIT, Costs, parse_series
from squashcomp.transforms.base import Split, bits_of
from squashcomp.transforms.copies import Copies, Parse, SeriesOrder, changes

_LEAST_VALUES = 96
_RIVAL_SHARE = 0.6  # of the better probe's, from which the other is worth a parse too
_FEW_BITS = 4  # of a value, too few for a stretch to come again at another level
_FEWEST_ROWS, _MOST_COLOURS = 2, 4
_LEAST_SAVING, _SURE_SAVING = 0.06, 0.5
_MOSTLY_COPIED = 0.75  # beyond this share, fresh values have few fresh neighbours left


class _Probe(NamedTuple):
    share: float  # of the stretches that came before
    length: int  # of those stretches
    costs: Costs


def _probe(plane: Plane, differenced: bool, table: Table) -> _Probe:
    share, length, *bounds = probe_stretches(bits_of(plane.stored_present), differenced, table)
    return _Probe(share, length, Costs(bounds[0], bounds[1], differenced))


def _proposals(plane: Plane) -> list[tuple[_Probe, bool]]:
    """What to copy, and whether along the columns."""
    spec, table = plane.spec, np.empty(1 << TABLE_BITS, np.int32)
    probes = [_probe(plane, False, table)]
    # A mask's rows often come again, but they cost too little to be worth a parse.
    if len(spec.shape) > 1 and not (spec.dtype.kind == "i" and plane.bounds == (0, 1)):
        values, rows = bits_of(plane.stored).reshape(-1), spec.shape[0]
        if rows >= max(probes[0].length, _FEWEST_ROWS) and repeats_columns(values, rows, table):
            return [(probes[0], True)]
        if spec.absent is None and repeats_rows(values, spec.shape[-1]):
            return [(probes[0], len(spec.shape) > 2 and rows <= _MOST_COLOURS)]
    may_shift = spec.dtype.kind == "i" and probes[0].costs.most > UNIT * _FEW_BITS
    if may_shift and probes[0].share < _MOSTLY_COPIED:
        probes.append(_probe(plane, True, table))
    least = max(LEAST_SHARE, _RIVAL_SHARE * max(probe.share for probe in probes))
    return [(probe, False) for probe in probes if probe.share > least]


def _parsed(plane: Plane, probe: _Probe, transposed: bool) -> tuple[float, Copies, Parse]:
    spec, order, costs = plane.spec, SeriesOrder(plane.spec, transposed), probe.costs
    series = bits_of(plane.widened(order.series(plane.stored))).astype(np.int64, copy=False)
    series = changes(series) if costs.differenced else series
    parse, saving = parse_series(series, costs, (2 * probe.length + 1) // 3, order.width)
    has_neighbours = len(spec.shape) > 1 or bool(spec.references or spec.contexts)
    in_place = has_neighbours and parse.lengths.sum() < _MOSTLY_COPIED * len(series)
    in_place = bool(in_place and not costs.differenced)
    return saving, Copies(len(parse.gaps), transposed, costs.differenced, in_place), parse


def find_copies(plane: Plane) -> Split | None:
    """The parse that promises to save most, if any promises much."""
    if plane.spec.count < _LEAST_VALUES or not (proposals := _proposals(plane)):
        return None
    parses = (_parsed(plane, *proposal) for proposal in proposals)
    saving, transform, parse = max(parses, key=lambda parsed: parsed[0])
    if saving < _LEAST_SAVING:
        return None
    return Split(transform, transform.split(plane, parse), certain=saving > _SURE_SAVING)
