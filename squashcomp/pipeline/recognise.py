"""What a file holds, judged from its first bytes and never from its name."""

from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import Source
from squashcomp.formats import npy, wav
from squashcomp.pipeline.geometry import can_cut
from squashcomp.pipeline.options import Options

TABLE_HEAD_BYTES = 1 << 16


def recognise(source: Source, options: Options) -> Layout:
    if options.dtype is not None:
        channels = options.channels or 1
        shape = (0, channels) if channels > 1 else (0,)
        return Layout(Kind.RAW, Grid(options.dtype, shape, int24=options.int24))
    layout = npy.read_header(source) or wav.read_header(source)
    if layout is not None and layout.grid is not None and can_cut(layout.grid):
        return layout
    return Layout(Kind.BYTES)
