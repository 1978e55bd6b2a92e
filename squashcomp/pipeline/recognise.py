"""What a file holds, judged from its first bytes and never from its name."""

from squashcomp.compiler.forks import fork_guard
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import Source
from squashcomp.formats import npy, raw, wav
from squashcomp.formats.raw import RawLayout
from squashcomp.formats.table import looks_like_table
from squashcomp.pipeline.cuts import can_cut
from squashcomp.pipeline.general import LZMA_BLOCK_BYTES, encode_bytes, lzma_floor
from squashcomp.pipeline.options import Options

TABLE_HEAD_BYTES = 1 << 16
MIN_BYTES_PER_CHANNEL = 16
TRIAL_BYTES = 1 << 16
TRIAL_ROWS = 64  # a wide row needs a longer trial, to pay for its channels' parameters
TRIAL_LEVEL = "default"
CHECKED_PLACES = 3
LATER_GUESS_PENALTY = 1.01  # a near tie goes to the guess that the data's own structure suggests
LZMA_MARGIN = 0.97


def recognise(source: Source, options: Options) -> Layout:
    if options.dtype is None and options.channels is None:
        layout = npy.read_header(source) or wav.read_header(source)
        if layout is not None and layout.grid is not None:
            return layout if can_cut(layout.grid) else Layout(Kind.BYTES)
        if looks_like_table(bytes(source.peek(TABLE_HEAD_BYTES))):
            return Layout(Kind.TABLE)
    if options.dtype is None:
        head = source.peek(LZMA_BLOCK_BYTES)
        with fork_guard():
            guess = _guess_raw(head, options.channels)
        return Layout(Kind.BYTES) if guess is None else guess.to_layout()
    stated = RawLayout(Grid(options.dtype, (0,), narrow_bytes=3 * options.int24))
    return _complete_raw(source, stated, options.channels).to_layout()


def _complete_raw(source: Source, layout: RawLayout, channels: int | None) -> RawLayout:
    if channels is not None:
        return layout.with_channels(channels)
    head = source.peek(LZMA_BLOCK_BYTES)
    if len(head) < raw.MIN_BYTES:
        return layout
    with fork_guard():
        return _choose_channels(head, layout, raw.busiest_window(head))


def _guess_raw(head: memoryview, channels: int | None) -> RawLayout | None:
    if len(head) < max(raw.MIN_BYTES, MIN_BYTES_PER_CHANNEL * (channels or 0)):
        return None
    if channels is None and raw.is_other_format(head):
        return None
    near = raw.busiest_window(head)
    layouts = raw.likely_layouts(head, near, channels)
    if not layouts:
        return None
    layout = _shortest(head, layouts, near)
    if channels is None:
        layout = _choose_channels(head, layout, near)
        if layout.grid.row_bytes == 1 and raw.are_symbols(head, near):
            return None
        if not _beats_lzma(head, layout, near):
            return None
    return raw.skip_header(head, layout, is_whole_file=len(head) < LZMA_BLOCK_BYTES)


def _choose_channels(head: memoryview, layout: RawLayout, near: int) -> RawLayout:
    counts = raw.likely_channels(head, layout, near)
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
    theirs = sum(len(encode_bytes(sample).payload) / len(sample) for sample in samples)
    return ours < LZMA_MARGIN * theirs


def _trial_bytes(layout: RawLayout) -> int:
    return min(raw.WINDOW_BYTES, max(TRIAL_BYTES, TRIAL_ROWS * layout.grid.row_bytes))


def _coded_ratio(head: memoryview, layout: RawLayout, near: int, size: int) -> float:
    from squashcomp.pipeline.arrays import encode_array

    rows = raw.read_rows(head, layout, near, size)
    if not rows.size:
        return 1.0
    return len(encode_array(rows, TRIAL_LEVEL)) / (rows.size * layout.grid.item_bytes)
