"""Guessing how headerless bytes read as numbers.

Each item size is read in every byte order, kind and alignment, and priced by the bits that its
differences take. That is cheap and rough: it yields a short list, which the caller settles with
the real coder.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.layout import Grid
from squashcomp.formats.raw.pricing import FLOAT_RANGE, entropies, prices
from squashcomp.formats.raw.rows import MAX_ROW_ITEMS, row_lengths
from squashcomp.payload.samples import to_array

MIN_BYTES = 256  # fewer say too little
WINDOW_BYTES = 1 << 19
WINDOWS_TRIED = 5
PRICED_ITEMS = 2048
ROW_SEARCH_ITEMS = (1 << 16) - MAX_ROW_ITEMS - 2  # fills an FFT of 2¹⁶ points
MAX_HEADER_BYTES = 1 << 14
BYTES_PER_HEADER_BYTE = 8  # in a file, at the least
VARIETY_BYTES = 4096  # of a window, which show how busy it is
TAR_MAGIC, TAR_MAGIC_AT = b"ustar", 257
EXECUTABLE_MAGICS = (b"\x7fELF", b"MZ\x90\0", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
BYTES_PER_NON_ASCII = 20  # in UTF-16, at the least
BYTES_PER_SPACE, SPACES_PER_CONTROL = 200, 100  # in text: at the most, and at the least
# Bytes are numbers only if their sizes and steps say nearly as much as their histogram does.
SYMBOLS_FROM_BITS = 0.7
TYPES = {1: ("i1",), 2: ("i2", "f2"), 3: ("i4",), 4: ("i4", "f4"), 8: ("i8", "f8")}  # by size
# Readings often tie: small numbers look the same in the other byte order, one byte along.
UNALIGNED_PENALTY = 1.01
BIG_ENDIAN_PENALTY = 1.002
# Floats go before integers up to this share of their price. Wide integers seldom pass for floats;
# most 16-bit ones do, and half floats are rare.
FLOAT_MARGINS = {2: 0.97, 4: 1.1, 8: 1.1}
PLAIN_GAIN_BITS = 0.4  # an item
SHORT_LIST = 4
SHORT_LIST_SPREAD = 1.3
NOISE_BITS_PER_BYTE = 7.95


class RawLayout(NamedTuple):
    """A layout that is known to have numbers. Its grid has no rows yet."""

    grid: Grid
    start: int = 0

    def with_channels(self, channels: int) -> "RawLayout":
        shape = (0, channels) if channels > 1 else (0,)
        return RawLayout(self.grid.with_shape(*shape), self.start)


class Reading(NamedTuple):
    bits_per_byte: float
    layout: RawLayout  # starts at the first whole item


def is_other_format(head: memoryview) -> bool:
    """Text, executables and tar archives, which need no closer look."""
    if bytes(head[:4]) in EXECUTABLE_MAGICS:
        return True
    if bytes(head[TAR_MAGIC_AT : TAR_MAGIC_AT + len(TAR_MAGIC)]) == TAR_MAGIC:
        return True
    data = np.frombuffer(head[: 4 * MAX_HEADER_BYTES], np.uint8)
    for high in (0, 1):  # UTF-16 in either byte order, for the most part ASCII
        if np.count_nonzero(data[high::2]) < len(data) / BYTES_PER_NON_ASCII:
            return _is_text(data[1 - high :: 2])
    return _is_text(data)


def _is_text(data: NDArray[np.uint8]) -> bool:
    counts = np.bincount(data, minlength=256)
    spaces = counts[list(b"\t\n\r ")].sum()
    controls = counts[: ord(" ")].sum() - counts[list(b"\t\n\r\f\x1b")].sum()
    return bool(spaces > counts.sum() / BYTES_PER_SPACE and controls <= spaces / SPACES_PER_CONTROL)


def are_symbols(head: memoryview, near: int) -> bool:
    """Whether single bytes are opcodes, letters or labels, whose order as numbers means nothing."""
    data = np.frombuffer(head[near : near + WINDOW_BYTES], np.int8)
    histogram = float(entropies(np.bincount(data.view(np.uint8))))
    return _price(data, 1, 1) > SYMBOLS_FROM_BITS + histogram


def _longest_header(head: memoryview) -> int:
    return min(MAX_HEADER_BYTES, len(head) // BYTES_PER_HEADER_BYTE)


def busiest_window(head: memoryview) -> int:
    """Where to sample: past any header, and not in a blank stretch."""
    if len(head) <= 2 * WINDOW_BYTES:
        return _longest_header(head)
    starts = np.linspace(MAX_HEADER_BYTES, len(head) - WINDOW_BYTES, WINDOWS_TRIED).astype(int)
    data = np.frombuffer(head, np.uint8)
    variety = [np.unique(data[start : start + VARIETY_BYTES].view("u4")).size for start in starts]
    return int(starts[np.argmax(variety)])


def read_rows(head: memoryview, layout: RawLayout, near: int, size: int) -> NDArray[Any]:
    """The whole rows in about `size` bytes, from the row at or after byte `near`."""
    grid = layout.grid
    start = near + (layout.start - near) % grid.row_bytes
    rows = grid.with_rows(len(head[start : start + size]) // grid.row_bytes)
    return to_array(head[start : start + rows.nbytes], rows)


def likely_channels(head: memoryview, layout: RawLayout, near: int) -> list[int]:
    """Row lengths, best first. A single series is among them unless rows plainly predict better."""
    grid = layout.grid
    if grid.dtype.kind not in "iuf" or grid.item_bytes not in TYPES:
        return [1]
    values = read_rows(head, layout.with_channels(1), near, ROW_SEARCH_ITEMS * grid.item_bytes)
    with np.errstate(all="ignore"):
        numbers = values.astype(np.float64)
        lengths = row_lengths(np.where(abs(numbers) < FLOAT_RANGE, numbers, 0))
    start, best, least = max(lengths, default=1), 1, np.inf
    for length in (1, *lengths) if lengths else ():
        bits = _price(values[start - length : start + 4 * PRICED_ITEMS], length, grid.item_bytes)
        if bits < least - PLAIN_GAIN_BITS:
            best, least = length, bits
    return list(dict.fromkeys([best, *lengths]))


def likely_layouts(head: memoryview, near: int, channels: int | None) -> list[RawLayout]:
    """The short list, best first. It is empty where every reading is noise."""
    readings = []
    for size in TYPES:
        best = _best_readings(head, near, size, channels or 1)
        if channels is None:
            found = likely_channels(head, _unwrapped(head, best[0].layout, near), near)
            if found[0] > 1:
                best = _best_readings(head, near, size, found[0])
        readings += best
    readings.sort(key=lambda reading: reading.bits_per_byte)
    worst = readings[0].bits_per_byte * SHORT_LIST_SPREAD
    if channels is None:
        worst = min(worst, NOISE_BITS_PER_BYTE)
    close: list[RawLayout] = []
    sizes = set()
    for bits_per_byte, layout in readings:
        # A row that is only the bytes of a likelier reading's item says nothing new.
        is_split_item = len(layout.grid.shape) > 1 and layout.grid.row_bytes in sizes
        if bits_per_byte <= worst and not is_split_item:
            close.append(layout)
            sizes.add(layout.grid.item_bytes)
    return [_unwrapped(head, layout, near) for layout in close[:SHORT_LIST]]


def _best_reading(head: memoryview, near: int, name: str, size: int, channels: int) -> Reading:
    """The best alignment and byte order for one kind of item."""
    ways = [(start, order) for start in range(size) for order in "<>"[:size]]
    layouts = [
        RawLayout(Grid(np.dtype(order + name), (0,), narrow_bytes=3 * (size == 3)), start)
        for start, order in ways
    ]
    rows = [read_rows(head, each, near, (PRICED_ITEMS + channels + 1) * size) for each in layouts]
    length = min(map(len, rows))
    bits = prices(np.array([row[:length] for row in rows], name), channels, size) / size
    bits *= [
        UNALIGNED_PENALTY ** (start > 0) * BIG_ENDIAN_PENALTY ** (order == ">")
        for start, order in ways
    ]
    return Reading(float(bits.min()), layouts[bits.argmin()].with_channels(channels))


def _best_readings(head: memoryview, near: int, size: int, channels: int) -> list[Reading]:
    """One for each kind of item of this size that is worth a trial; best first."""
    best = [_best_reading(head, near, name, size, channels) for name in TYPES[size]]
    if len(best) == 1:
        return best
    integers, floats = best
    if floats.bits_per_byte > integers.bits_per_byte * FLOAT_MARGINS[size]:
        return [integers]
    return [Reading(min(floats.bits_per_byte, integers.bits_per_byte), floats.layout), integers]


def _price(values: NDArray[Any], channels: int, size: int) -> float:
    return float(prices(values.astype(values.dtype.newbyteorder("="))[None], channels, size)[0])


def _unwrapped(head: memoryview, layout: RawLayout, near: int) -> RawLayout:
    """Unsigned, if the values then lie closer together."""
    grid = layout.grid
    if grid.dtype.kind != "i" or grid.narrow_bytes:
        return layout
    signed = read_rows(head, layout.with_channels(1), near, WINDOW_BYTES // 4)
    unsigned = signed.view(grid.dtype.str.replace("i", "u"))
    steps = [abs(np.diff(values.astype(np.float64))).sum() for values in (signed, unsigned)]
    if steps[1] < steps[0] or (grid.item_bytes == 1 and steps[1] == steps[0]):
        return layout._replace(grid=replace(grid, dtype=unsigned.dtype))
    return layout


def skip_header(head: memoryview, layout: RawLayout, is_whole_file: bool) -> RawLayout:
    """Start after the last early item that lies far outside the range of the later ones."""
    grid = layout.grid
    flat, reach = layout.with_channels(1), _longest_header(head)
    with np.errstate(all="ignore"):
        early = read_rows(head, flat, 0, reach).astype(np.float64)
        later = read_rows(head, flat, reach, WINDOW_BYTES).astype(np.float64)
        low, high = np.fmin.reduce(later), np.fmax.reduce(later)
        strays = np.flatnonzero((early < low - (high - low)) | (early > high + (high - low)))
    if not len(strays):
        return layout
    start = layout.start + (int(strays[-1]) + 1) * grid.item_bytes
    if is_whole_file and (len(head) - start) % grid.item_bytes == 0:
        start += (len(head) - start) % grid.row_bytes  # a recording mostly ends with a whole row
    return layout._replace(start=start)
