"""Coding a series with any `Predictor`, through the same stages and coder as the named codes.

A payload is the number of values and then the range coder's words. It has no checksum, and does
not say which predictor made it.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from squashcomp.codes.codelength import Codelength
from squashcomp.codes.predictor import Predictor
from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.entropy.stages import LEAST_OUTER_SHARE, RAW_FROM_BITS, floor_bits
from squashcomp.entropy.stepping import Stepper
from squashcomp.entropy.tables import TableDecoder, TableEncoder, refusing_nonsense, table_bits
from squashcomp.errors import InputError

# Frozen: stored files depend on these constants.
MAX_VALUES = 1 << 32
REACH = 1 << 62  # predictors are asked nothing beyond ±REACH, so that v + 1 cannot overflow

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_ZERO = 1 << 63  # the rank of 0
_RUNGS = 1 << np.arange(62)
_LADDER = np.concatenate([-_RUNGS[::-1], [0], _RUNGS])
_ZOOM = 64  # the parts that a range is cut into, on each pass that narrows the focus

# Free: these are no part of the format.
_ROUNDING = 1e-9  # how far a CDF may stray before it counts as wrong
_MISMATCH = 1000 * _ROUNDING  # the same for its ends, and for its agreement with sf


class _UserForecast:
    """A predictor's answers about one value, checked."""

    def __init__(self, predictor: Predictor, position: int) -> None:
        self._predictor, self._position = predictor, position

    def _error(self, method: str, fault: str) -> InputError:
        owner = type(self._predictor).__name__
        return InputError(f"{owner}.{method} {fault}, when predicting value {self._position}")

    def _ask(self, method: str, points: Integers) -> Floats:
        answer = getattr(self._predictor, method)(points.copy())
        try:
            chances = np.asarray(answer, float)
        except (TypeError, ValueError):
            raise self._error(method, f"gave {type(answer).__name__}, not numbers") from None
        if chances.shape != points.shape:
            raise self._error(method, f"gave shape {chances.shape} for {len(points)} values")
        if not (valid := np.abs(chances - 0.5) <= 0.5 + _ROUNDING).all():
            at = np.argmin(valid)
            raise self._error(method, f"gave {chances[at]} at {points[at]}, not a probability")
        sign, verb = (1, "falls") if method == "cdf" else (-1, "rises")
        if (backward := sign * np.diff(chances) < -_ROUNDING).any():
            at = np.argmax(backward)
            ends = [f"{chances[index]:.6g} at {points[index]}" for index in (at, at + 1)]
            raise self._error(method, f"{verb} from {ends[0]} to {ends[1]}")
        return chances

    def masses(self, points: Integers) -> Floats:
        """The mass above each point, up to and including the next."""
        points = np.clip(points, -REACH, REACH)
        below = self._ask("cdf", points)
        if below[-1] < 0.5 or not hasattr(self._predictor, "sf"):
            return np.diff(below)
        above = self._ask("sf", points)
        if (gaps := np.abs(below + above - 1)).max() > _MISMATCH:
            raise self._error("sf", f"is not 1 − cdf at {points[np.argmax(gaps)]}")
        return np.where(below[:-1] < 0.5, np.diff(below), -np.diff(above))

    def focus(self, previous: int) -> tuple[int, int]:
        """The range that holds all but the tails, sought outwards from the last value."""
        ladder = np.clip(min(max(previous, -REACH), REACH) + _LADDER, -REACH, REACH)
        points = np.concatenate([[-REACH], ladder, [REACH]])
        below = self._ask("cdf", points)
        if below[0] > _MISMATCH or below[-1] < 1 - _MISMATCH:
            raise self._error(
                "cdf", f"runs from {below[0]:.6g} to {below[-1]:.6g}, not from 0 to 1"
            )
        while True:
            first = max(int(np.argmax(below >= LEAST_OUTER_SHARE)), 1)
            last = max(int(np.argmax(below > 1 - LEAST_OUTER_SHARE)), first)
            low, high = int(points[first - 1]), int(points[last])
            if high - low <= _ZOOM // 2 or 2 * (high - low) > int(points[-1]) - int(points[0]):
                return min(low + 1, high), high
            points = np.array([low + (high - low) * k // _ZOOM for k in range(_ZOOM + 1)])
            below = self._ask("cdf", points)


def _find(forecast: _UserForecast, previous: int, choose: Callable[[Stepper, Floats], int]) -> int:
    """Go through one value's stages. `choose` writes or reads each symbol."""
    search = Stepper(*(end + _ZERO for end in forecast.focus(previous)))
    while not search.found:
        masses = None
        if not search.stage["raw"]:
            before = np.uint64(max(int(search.stage["low"]) - 1, 0))
            points = np.concatenate([[before], search.ends]) ^ np.uint64(_ZERO)
            masses = forecast.masses(points.view(np.int64))
        search.take(choose(search, search.table(masses)))
    return int(search.stage["low"]) - _ZERO


def _require_protocol(predictor: object) -> None:
    if isinstance(predictor, type) or not isinstance(predictor, Predictor):
        raise InputError(f"a predictor is an object with cdf and update methods, not {predictor!r}")


def _encode_value(
    encoder: TableEncoder, forecast: _UserForecast, previous: int, value: int
) -> Codelength:
    mass = forecast.masses(np.array([max(value - 1, -_ZERO), value]))[0]
    ideal = -math.log2(mass) if mass > 0 else math.inf
    raw = ideal > RAW_FROM_BITS
    costs: list[tuple[float, float]] = []

    def choose(search: Stepper, table: Floats) -> int:
        symbol = int(np.searchsorted(search.ends, np.uint64(value + _ZERO)))
        symbol = table.size - 1 if raw and not costs else symbol
        symbols = np.array([symbol], np.int32)
        encoder.put(symbols, table)
        costs.append((table_bits(table, symbols), floor_bits(table.size)))
        return symbol

    _find(forecast, previous, choose)
    bits, floor = map(sum, zip(*costs, strict=True))
    return Codelength(
        density_bits=ideal,
        discretised_bits=ideal,
        escaped_bits=bits if raw else ideal,
        quantised_bits=bits,
        values=1,
        symbols=len(costs),
        raw_values=int(raw),
        raw_bits=bits * raw,
        floor_bits=floor,
    )


def _encode(values: ArrayLike, predictor: Predictor) -> tuple[bytes, Codelength]:
    _require_protocol(predictor)
    series: NDArray[Any] = np.asarray(values)
    if series.ndim != 1 or (series.size and series.dtype.kind not in "biu"):
        raise InputError(f"expected a series of integers, not {series.dtype} of {series.shape}")
    if series.size and int(series.max()) >= _ZERO:
        raise InputError(f"predictors code int64, which cannot hold {series.max()}")
    encoder, account, previous = TableEncoder(), Codelength(), 0
    for position, value in enumerate(series.astype(np.int64).tolist()):
        account += _encode_value(encoder, _UserForecast(predictor, position), previous, value)
        predictor.update(value)
        previous = value
    out, words = FieldWriter(), encoder.getvalue()
    out.uint(len(series))
    account = replace(account, coded_bits=8 * len(words), parameter_bits=8 * len(out))
    return out.getvalue() + words, account


def encode(values: ArrayLike, predictor: Predictor) -> bytes:
    """Compress a series of integers. The predictor is updated with each of them."""
    return _encode(values, predictor)[0]


def codelength(values: ArrayLike, predictor: Predictor) -> Codelength:
    """The account of what `encode` makes. A predictor has no density apart from its masses."""
    return _encode(values, predictor)[1]


def decode(payload: Buffer, predictor: Predictor, *, max_values: int = MAX_VALUES) -> Integers:
    """Restore a series, given a predictor in the state that the encoder's started from."""
    _require_protocol(predictor)
    fields = FieldReader(payload)
    count = fields.uint(max_values, "the number of values")
    decoder, values = TableDecoder(fields.rest()), [0]

    def choose(_: Stepper, table: Floats) -> int:
        with refusing_nonsense():
            symbols = decoder.get(table)
        decoder.spend(table_bits(table, symbols))
        return int(symbols[0])

    for position in range(count):
        values.append(_find(_UserForecast(predictor, position), values[-1], choose))
        predictor.update(values[-1])
    return np.array(values[1:], np.int64)
