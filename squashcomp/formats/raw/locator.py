"""Settling the short list of readings by trials with the real encoder, and against lzma."""

from squashcomp.compiler.forks import fork_guard
from squashcomp.container.layout import Kind, Layout
from squashcomp.container.source import Source
from squashcomp.formats.raw import readings
from squashcomp.formats.raw.readings import RawLayout
from squashcomp.formats.segments import LZMA_BLOCK_BYTES, Hints, Located, row_segments
from squashcomp.search.general import encode_bytes, lzma_floor
from squashcomp.search.levels import DEFAULT

MIN_BYTES_PER_CHANNEL = 16
TRIAL_BYTES = 1 << 16
TRIAL_ROWS = 64  # a wide row needs a longer trial, to pay for its channels' parameters
CHECKED_PLACES = 3
LATER_GUESS_PENALTY = 1.01  # a near tie goes to the guess that the data's own structure suggests
LZMA_MARGIN = 0.97


def locate(source: Source, hints: Hints) -> Located | None:
    if hints.item is None:
        head = source.peek(LZMA_BLOCK_BYTES)
        with fork_guard():
            layout = _guess_raw(head, hints.channels)
    else:
        layout = _complete_raw(source, RawLayout(hints.item), hints.channels)
    if layout is None:
        return None
    rows = row_segments(source, layout.grid, hints.growth, guessed=hints.item is None)
    return Located(Layout(Kind.RAW, layout.grid, layout.start), rows)


def _complete_raw(source: Source, layout: RawLayout, channels: int | None) -> RawLayout:
    if channels is not None:
        return layout.with_channels(channels)
    head = source.peek(LZMA_BLOCK_BYTES)
    if len(head) < readings.MIN_BYTES:
        return layout
    with fork_guard():
        return _choose_channels(head, layout, readings.busiest_window(head))


def _guess_raw(head: memoryview, channels: int | None) -> RawLayout | None:
    if len(head) < max(readings.MIN_BYTES, MIN_BYTES_PER_CHANNEL * (channels or 0)):
        return None
    if channels is None and readings.is_other_format(head):
        return None
    near = readings.busiest_window(head)
    layouts = readings.likely_layouts(head, near, channels)
    if not layouts:
        return None
    layout = _shortest(head, layouts, near)
    if channels is None:
        layout = _choose_channels(head, layout, near)
        if layout.grid.row_bytes == 1 and readings.are_symbols(head, near):
            return None
        if not _beats_lzma(head, layout, near):
            return None
    return readings.skip_header(head, layout, is_whole_file=len(head) < LZMA_BLOCK_BYTES)


def _choose_channels(head: memoryview, layout: RawLayout, near: int) -> RawLayout:
    counts = readings.likely_channels(head, layout, near)
    return _shortest(head, [layout.with_channels(count) for count in counts], near)


def _shortest(head: memoryview, layouts: list[RawLayout], near: int) -> RawLayout:
    if len(layouts) == 1:
        return layouts[0]
    size = max(map(_trial_bytes, layouts))
    ratios = [
        _coded_ratio(head, layout, near, size) * (LATER_GUESS_PENALTY if rank else 1)
        for rank, layout in enumerate(layouts)
    ]
    return layouts[ratios.index(min(ratios))]


def _beats_lzma(head: memoryview, layout: RawLayout, near: int) -> bool:
    """Judged at several places, since an executable has tables of numbers among its code."""
    size = _trial_bytes(layout)
    places = [near]
    if len(head) > CHECKED_PLACES * size:
        places = [
            (2 * i + 1) * (len(head) - size) // (2 * CHECKED_PLACES) for i in range(CHECKED_PLACES)
        ]
    ours = sum(_coded_ratio(head, layout, place, size) for place in places)
    samples = [head[place : place + size] for place in places]
    if ours < sum(lzma_floor(sample) / len(sample) for sample in samples):
        return True
    theirs = sum(len(encode_bytes(sample, DEFAULT).payload) / len(sample) for sample in samples)
    return ours < LZMA_MARGIN * theirs


def _trial_bytes(layout: RawLayout) -> int:
    return min(readings.WINDOW_BYTES, max(TRIAL_BYTES, TRIAL_ROWS * layout.grid.row_bytes))


def _coded_ratio(head: memoryview, layout: RawLayout, near: int, size: int) -> float:
    from squashcomp.search.arrays import encode_array

    rows = readings.read_rows(head, layout, near, size)
    if not rows.size:
        return 1.0
    return len(encode_array(rows, DEFAULT)) / (rows.size * layout.grid.item_bytes)
