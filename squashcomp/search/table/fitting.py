"""Finding the scale and the forms under which a column's distinct cells are numbers or times."""

import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from squashcomp.payload.table.decimals import NumberForm, print_decimals
from squashcomp.payload.table.layout import MAX_FORMS, Form
from squashcomp.payload.table.pool import Integers, Mask, Pool, Spans, indices_of
from squashcomp.payload.table.scales import TIME, ColumnScale, from_values, to_values
from squashcomp.payload.table.times import MONTH_STARTS, Moments, print_moments, to_counts
from squashcomp.search.table.cells import Cells, evenly_spaced
from squashcomp.search.table.decimals import read_decimals
from squashcomp.search.table.number_forms import MAX_NUMBER_BYTES, find_point, propose_number_forms
from squashcomp.search.table.scales import choose_scale
from squashcomp.search.table.time_forms import propose_time_forms, reading_of
from squashcomp.search.table.times import choose_unit, held_by, read_moments

AnyForm = TypeVar("AnyForm", NumberForm, bytes)
NO_FORM = -1

_PROBES = 3  # cells that suggest forms, in each round
_SAMPLE = 48  # cells that judge the suggestions
_SCALE_SAMPLE = 2048
_REFINEMENTS = 6
_HEADINGS = 3
_MAX_TIME_FORMS = 400  # tried on one column
_FAILURES = 2  # searches that may find nothing before the rest of a column is left as text
_SHORT_WITH_DIGIT = re.compile(rb"(?=\D*\d).{1,%d}" % MAX_NUMBER_BYTES, re.DOTALL)
_NUMBERED_PREFIX = re.compile(rb".*\d.*(?:[_:/#-]|[A-Za-z])(?<![eE])(?<![eE]-)", re.DOTALL)


@dataclass(frozen=True)
class ColumnFit:
    """For each cell, its value, and the index of the form that prints it or `NO_FORM`."""

    scale: ColumnScale
    forms: list[Form]
    codes: Integers
    values: NDArray[Any]


def _prints_back(cells: Cells, printer: Callable[[Pool], Spans]) -> Mask:
    pool = Pool(2 * int(cells.lengths.sum()) + 16 * len(cells))
    spans = printer(pool)
    return cells.equal(Cells(pool.text, spans)) & (spans[:, 1] > spans[:, 0])


def _some(indices: Integers, most: int) -> Integers:
    return indices if len(indices) <= most else indices[evenly_spaced(len(indices), most)]


def _best_form(
    pending: Integers,
    form: AnyForm,
    propose: Callable[[Integers, AnyForm], Iterable[AnyForm]],
    match: Callable[[AnyForm, Integers], Mask],
) -> tuple[AnyForm, Mask]:
    """Improve a form on what the cells that it misses suggest, for as long as it prints more."""

    def worth(matched: Mask) -> float:
        """The first cells count half, since they may be headings that read as numbers."""
        headings = matched[: pending.searchsorted(_HEADINGS)]
        return int(np.count_nonzero(matched)) - int(np.count_nonzero(headings)) / 2

    matched = match(form, pending)
    for _ in range(_REFINEMENTS):
        if matched.all():
            break
        hits, misses = pending[matched], pending[~matched]
        sample = np.concatenate([_some(hits, _SAMPLE), _some(misses, _SAMPLE)])
        # Each sampled cell stands for its share of the hits or of the misses.
        sizes = [min(len(hits), _SAMPLE), min(len(misses), _SAMPLE)]
        weights = np.maximum([len(hits) / _SAMPLE, len(misses) / _SAMPLE], 1.0).repeat(sizes)
        weights[sample < _HEADINGS] /= 2
        best, most = form, float(weights[: sizes[0]].sum())
        for rival in dict.fromkeys(propose(_some(misses, _PROBES), form)):
            agreed = match(rival, sample)
            if (score := float(weights[agreed].sum())) > most:
                best, most = rival, score
                if agreed[sample > 0].all():  # the next round sees to the first, if it is data
                    break
        if best == form or worth(better := match(best, pending)) <= worth(matched):
            break
        form, matched = best, better
    return form, matched


def _cover(
    codes: Integers,
    pending: Integers,
    start: AnyForm,
    propose: Callable[[Integers, AnyForm], Iterable[AnyForm]],
    match: Callable[[AnyForm, Integers], Mask],
) -> list[AnyForm]:
    """Choose forms greedily, and note in `codes` which one prints each of the pending cells."""
    forms: list[AnyForm] = []
    failures = 0
    while len(pending) > bool(forms) and len(forms) < MAX_FORMS and failures < _FAILURES:
        form, matched = _best_form(pending, start, propose, match)
        # A form for a single cell costs more than the cell's text.
        if matched.sum() >= (2 if forms or len(pending) > 2 else 1):
            codes[pending[matched]] = len(forms)
            forms.append(form)
            pending = pending[~matched]
        else:
            pending = np.delete(pending, evenly_spaced(len(pending), _PROBES))
            failures += 1
    return forms


def _numbered_prefix(probes: list[bytes]) -> int:
    """The length of a prefix with digits of its own that ids share, as in S01_0045."""
    inner = sorted(probes)[1:-1]  # the extremes may be a heading or a mark
    if len(inner) < 3:
        return 0
    pairs = enumerate(zip(inner[0], inner[-1], strict=False))
    shared = next((index for index, (a, b) in pairs if a != b), len(inner[0]))
    match = _NUMBERED_PREFIX.match(inner[0][:shared])
    return match.end() if match else 0


def _fit_numbers(cells: Cells, counts: Integers, probes: list[bytes], integers: bool) -> ColumnFit:
    point = find_point(b"\n".join(probes))
    skip = _numbered_prefix(probes)
    numbers, readable = read_decimals(cells, point, skip)
    pending = indices_of(readable)
    sample = _some(pending, _SCALE_SAMPLE)
    scale = choose_scale(numbers.take(sample), counts[sample], integers=integers)
    values = to_values(numbers, scale)
    stored = from_values(values, scale)

    def propose(indices: Integers, base: NumberForm) -> Iterable[NumberForm]:
        for index in indices[cells.take(indices).lengths <= MAX_NUMBER_BYTES]:
            yield from propose_number_forms(cells[index], bool(stored.negative[index]), base, skip)

    def match(form: NumberForm, indices: Integers) -> Mask:
        chosen = stored.take(indices)
        return _prints_back(cells.take(indices), lambda pool: print_decimals(chosen, form, pool))

    codes = np.full(len(cells), NO_FORM)
    forms = _cover(codes, pending, NumberForm(point=point), propose, match)
    return ColumnFit(scale, list(forms), codes, values)


def _travel(cells: Cells, form: bytes) -> float:
    """How far apart cells are when read in a form. The starts of months count as closest."""
    moments = read_moments(cells, form)
    if np.count_nonzero(held_by(moments, MONTH_STARTS)) > 0.9 * len(cells):
        return 0.0
    steps = np.sort(np.abs(np.diff(moments.seconds, append=0)))
    return float(steps[(len(steps) - 1) // 2])


def _fit_times(cells: Cells) -> ColumnFit:
    sample = cells.sample(_SAMPLE)
    travels: dict[bytes, float] = {}
    travel = functools.cache(functools.partial(_travel, sample))

    # Of forms that print equally many cells the first wins, so 01/02 is read the way that moves
    # least. Earlier suggestions stay, since a cell without a fraction suggests no form with one.
    def propose(indices: Integers, _: bytes) -> Iterable[bytes]:
        suggested = [form for index in indices for form in propose_time_forms(cells[index])]
        for form in dict.fromkeys(suggested):
            if form not in travels and len(travels) < _MAX_TIME_FORMS:
                travels[form] = travel(reading_of(form))
        return sorted(travels, key=travels.__getitem__) if suggested else ()

    def match(form: bytes, indices: Integers) -> Mask:
        if not form:  # where the search starts
            return np.zeros(len(indices), np.bool_)
        chosen = cells.take(indices)
        moments = read_moments(chosen, form)
        return _prints_back(chosen, lambda pool: print_moments(moments, form, pool))

    codes = np.full(len(cells), NO_FORM)
    forms = _cover(codes, np.arange(len(cells)), b"", propose, match)
    moments = Moments(np.zeros(len(cells), np.int64), np.zeros(len(cells), np.int64))
    for code, form in enumerate(forms):
        chosen = indices_of(codes == code)
        found = read_moments(cells.take(chosen), form)
        moments.seconds[chosen], moments.nanoseconds[chosen] = found
    unit = choose_unit(moments.take(_some(indices_of(codes >= 0), _SCALE_SAMPLE)))
    values = to_counts(moments, unit)
    codes[~held_by(moments, unit)] = NO_FORM
    return ColumnFit(ColumnScale(TIME, unit), list(forms), codes, values)


def fit_cells(cells: Cells, counts: Integers, *, integers: bool) -> ColumnFit | None:
    """Fit a column's distinct cells, each seen so often. None if they are mostly words."""
    sample = cells.sample(_SAMPLE).gather().split(b"\0")
    probes = list(filter(_SHORT_WITH_DIGIT.fullmatch, sample))
    if not probes:
        return None

    def is_mostly(fit: ColumnFit) -> bool:
        matched = fit.codes >= 0
        distinct = max(len(cells) - 1, 1)  # one may be a heading
        if 2 * np.count_nonzero(matched) >= distinct:
            return True
        return bool(2 * counts[matched].sum() >= counts.sum())

    few = probes[:: len(probes) // 8 + 1]
    if 2 * sum(map(bool, map(propose_time_forms, few))) >= len(few):
        times = _fit_times(cells)
        if np.count_nonzero(times.codes < 0) <= 2 + len(cells) // 20:
            return times if is_mostly(times) else None
        # Plain numbers can pass for dates such as 20240131, but seldom all of them.
        numbers = _fit_numbers(cells, counts, probes, integers)
        fit = max(times, numbers, key=lambda fit: np.count_nonzero(fit.codes >= 0))
    else:
        fit = _fit_numbers(cells, counts, probes, integers)
    return fit if is_mostly(fit) else None
