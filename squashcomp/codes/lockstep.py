"""Coding the columns of a matrix together, a row at a time.

A *round* holds one symbol for each column whose value in the current row is still open. The
decoder leaves the kernel once a round, to have constriction read it; the encoder runs the same
loop, finds the symbols itself, and leaves only when a batch is full.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.codelength import Codelength
from squashcomp.codes.families import Series, forecast, learn
from squashcomp.codes.masses import fill_masses, ideal_bits
from squashcomp.codes.request import BAYES
from squashcomp.codes.special import LN2, log
from squashcomp.compiler.jit import inline, kernel
from squashcomp.entropy.stages import (
    NARROW,
    RAW_FROM_BITS,
    STAGE,
    TOTAL,
    WIDE,
    Rank,
    Stage,
    begin,
    bin_of,
    bin_range,
    condense,
    floor_bits,
    narrow,
    quantise,
    raw_symbol,
)
from squashcomp.entropy.tables import TableDecoder, TableEncoder
from squashcomp.errors import require

# Frozen: stored files depend on these constants.
MAX_LANES = 1024  # wider matrices are coded in groups of this many columns
_FOCUS_SPREADS = 4.0
_REFUSED = -(1 << 30)
_CURSOR = np.dtype(
    [
        ("row", np.int64),
        ("waiting", np.int64),  # symbols in the current round
        ("width", np.int64),
        ("available_bits", np.float64),
        ("bits", np.float64),
        ("raw_bits", np.float64),
        ("symbols", np.int64),
        ("wide_symbols", np.int64),
    ]
)

# Free: these are no part of the format.
_BATCH = 1 << 14  # the encoder's symbols in one call


Cursor = Any  # one record of _CURSOR


@inline
def _rank_near(series: Series, distance: float) -> Rank:
    """The rank at a distance from the origin, kept inside the support."""
    if distance > 0:
        room = series.highest - series.origin
        return series.origin + (min(np.uint64(distance), room) if distance < 2.0**64 else room)
    room = series.origin - series.lowest
    return series.origin - (min(np.uint64(-distance), room) if distance > -(2.0**64) else room)


@inline
def _open_value(series: Series, stage: Stage) -> None:
    forecast(series)
    reach = _FOCUS_SPREADS * series.spread + 1
    low, high = _rank_near(series, series.centre - reach), _rank_near(series, series.centre + reach)
    begin(stage, series.lowest, series.highest, min(low, high), high)


@inline
def _symbol_for(series: Series, stage: Stage, row: NDArray[Any], rank: Rank) -> int:
    symbol = bin_of(stage, rank)
    low, high = bin_range(stage, symbol)
    suspect = stage.depth == 0 and (high - low >= stage.step or row[symbol] == 0)
    if suspect and not ideal_bits(series, rank) <= RAW_FROM_BITS:
        return raw_symbol(stage)
    return symbol


@inline
def _open_row(columns: NDArray[Any], stages: NDArray[Any], lanes: NDArray[Any]) -> int:
    """Start on every column's next value, and return the width of the table that they need."""
    width = NARROW
    for lane in range(len(columns)):
        lanes[lane] = lane
        _open_value(columns[lane], stages[lane])
        width = max(width, stages[lane].width)
    return width


@inline
def _take_round(
    cursor: Cursor,
    columns: NDArray[Any],
    stages: NDArray[Any],
    lanes: NDArray[Any],
    ranks: NDArray[Any],
    table: NDArray[Any],
    symbols: NDArray[Any],
) -> bool:
    """Narrow each open value, and keep those still open. False if no encoder wrote this round."""
    waiting = 0
    for slot in range(cursor.waiting):
        lane, symbol = lanes[slot], symbols[slot]
        stage = stages[lane]
        if not narrow(stage, symbol):
            return False
        bits = log(TOTAL / (table[slot * cursor.width + symbol] + 1)) / LN2
        cursor.bits += bits
        cursor.raw_bits += bits * stage.raw
        if stage.low == stage.high:
            ranks[cursor.row - 1, lane] = stage.low
            learn(columns[lane], stage.low)
        else:
            lanes[waiting] = lane
            waiting += 1
    cursor.waiting = waiting
    return bool(cursor.bits <= cursor.available_bits)


@kernel
def _advance(
    cursors: NDArray[Any],
    columns: NDArray[Any],
    stages: NDArray[Any],
    lanes: NDArray[Any],
    ranks: NDArray[Any],
    table: NDArray[Any],
    symbols: NDArray[Any],
    shares: NDArray[Any],
    picks: NDArray[Any],
) -> int:
    """Take the last round's symbols and go on. An empty `picks` means decoding.

    The encoder returns the number of symbols in `shares` and `picks`. The decoder returns the
    number of rows in `table`, negated if they are WIDE, or _REFUSED. Zero is the end.
    """
    cursor = cursors[0]
    batched = 0
    while True:
        if not _take_round(cursor, columns, stages, lanes, ranks, table, symbols):
            return _REFUSED
        width = WIDE
        if cursor.waiting == 0:
            if cursor.row == len(ranks):
                return batched
            cursor.row += 1
            cursor.waiting = len(columns)
            width = _open_row(columns, stages, lanes)
        cursor.width = width
        cursor.symbols += cursor.waiting
        cursor.wide_symbols += cursor.waiting if width == WIDE else 0
        for slot in range(cursor.waiting):
            lane = lanes[slot]
            series, stage, row = columns[lane], stages[lane], table[slot * width :]
            stage.width = width
            if not stage.raw:
                fill_masses(series, stage, row)
            quantise(stage, row)
            if len(picks):
                symbol = _symbol_for(series, stage, row, ranks[cursor.row - 1, lane])
                symbols[slot] = symbol
                picks[batched] = condense(row, symbol, shares[batched])
                batched += 1
        if len(picks) == 0:
            return int(-cursor.waiting if width == WIDE else cursor.waiting)
        if batched + len(columns) > len(picks):
            return batched


def _workspace(count: int, available_bits: float) -> tuple[NDArray[Any], ...]:
    """A cursor, a stage for each column, and the list of the columns that are waiting."""
    cursors = np.zeros(1, _CURSOR)
    cursors["available_bits"] = available_bits
    return cursors, np.zeros(count, STAGE), np.zeros(count, np.int64)


def coded_rows(columns: NDArray[Any], rows: int) -> int:
    """A bridge's last value is whatever is left of its sum, and is not coded."""
    return rows - int(columns["code"][0] > BAYES)


def encode_lanes(
    encoder: TableEncoder, columns: NDArray[Any], ranks: NDArray[np.uint64]
) -> Codelength:
    """Encode at most MAX_LANES columns. Their series are used up."""
    cursors, stages, lanes = _workspace(len(columns), np.inf)
    ranks = ranks[: coded_rows(columns, len(ranks))].copy()
    table, symbols = np.empty(len(columns) * WIDE), np.empty(len(columns), np.int32)
    shares, picks = np.empty((_BATCH, 3)), np.empty(_BATCH, np.int32)
    while count := _advance(cursors, columns, stages, lanes, ranks, table, symbols, shares, picks):
        encoder.put(picks[:count], shares[:count])
    bits, raw_bits, count, wide = cursors[["bits", "raw_bits", "symbols", "wide_symbols"]].item()
    floor = (count - wide) * floor_bits(NARROW) + wide * floor_bits(WIDE)
    return Codelength(quantised_bits=bits, raw_bits=raw_bits, symbols=count, floor_bits=floor)


def decode_lanes(decoder: TableDecoder, columns: NDArray[Any], rows: int) -> NDArray[np.uint64]:
    """The inverse of `encode_lanes`."""
    cursors, stages, lanes = _workspace(len(columns), decoder.available_bits)
    ranks = np.empty((rows, len(columns)), np.uint64)
    coded = ranks[: coded_rows(columns, rows)]
    table = np.empty(len(columns) * WIDE)
    whole_row = table[: len(columns) * NARROW].reshape(-1, NARROW)
    wide = table.reshape(-1, WIDE)
    shares, picks = np.empty((0, 3)), np.empty(0, np.int32)
    symbols = picks
    while count := _advance(cursors, columns, stages, lanes, coded, table, symbols, shares, picks):
        if count > 0:
            symbols = decoder.get(whole_row)
        else:
            require(count != _REFUSED, "the coded values do not fit their model")
            symbols = decoder.get(wide[:-count])
    decoder.spend(cursors["bits"][0])
    ranks[len(coded) :] = columns["origin"]
    return ranks
