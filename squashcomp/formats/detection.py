"""What a file holds, judged from its first bytes and never from its name."""

from collections.abc import Iterator
from dataclasses import replace

from squashcomp.container.blocks import Segment
from squashcomp.container.layout import Kind, Layout
from squashcomp.container.source import Source
from squashcomp.formats import npy, table, wav
from squashcomp.formats.raw import locator as raw
from squashcomp.formats.segments import Hints, Located, byte_segments

# The first that returns a `Located` has the file. Until then, each may only peek at the source.
LOCATORS = (npy.locate, wav.locate, table.locate, raw.locate)


class FileCutter:
    """Cuts a file as it is read. The cuts do not depend on whether its length is known."""

    def __init__(self, source: Source, hints: Hints) -> None:
        headerless = hints.item is not None or hints.channels is not None
        answers = (locate(source, hints) for locate in ([raw.locate] if headerless else LOCATORS))
        self._source = source
        # The layout holds the real number of rows once the segments have run out.
        self.layout, self._located = next(filter(None, answers), Located(Layout(Kind.BYTES), ()))

    def segments(self) -> Iterator[Segment]:
        source, grid, start = self._source, self.layout.grid, self.layout.start
        yield from byte_segments(source, start)
        yield from self._located
        if grid is not None and (size := source.position - start) != grid.nbytes:
            self.layout = replace(self.layout, grid=grid.with_rows(size // grid.row_bytes))
        yield from byte_segments(source)
