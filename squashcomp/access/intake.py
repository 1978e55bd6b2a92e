"""The rows that a `Writer` has accepted and its file may not have yet."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from squashcomp.container.blocks import Segment
from squashcomp.container.layout import Grid
from squashcomp.formats.cuts import Growth
from squashcomp.formats.segments import array_segments
from squashcomp.payload.samples import to_array, to_bytes


class Intake(NamedTuple):
    """Each step gives a new value and leaves this one valid, so it happens wholly or not at all."""

    grid: Grid  # of all the rows so far, written or not
    buffer: bytearray  # starts with the rows of the block that is filling
    buffered_rows: int = 0
    full: tuple[Segment, ...] = ()  # blocks that are ready to encode
    blocks_before: int = 0  # how many come before those

    def with_rows(self, rows: NDArray[Any]) -> "Intake":
        # Only bytes beyond this value's own rows change.
        self.buffer[self.buffered_rows * self.grid.row_bytes :] = to_bytes(rows, self.grid)
        return self._replace(
            grid=self.grid.with_rows(self.grid.shape[0] + len(rows)),
            buffered_rows=self.buffered_rows + len(rows),
        )

    def with_block_ended(self, growth: Growth) -> "Intake":
        grid = self.grid.with_rows(self.buffered_rows)
        if not grid.nbytes:
            return self
        segments = array_segments(to_array(self.buffer[: grid.nbytes], grid), grid, growth)
        return self._replace(buffer=bytearray(), buffered_rows=0, full=(*self.full, *segments))

    def without_written(self, blocks: int) -> "Intake":
        """Let go of the file's first `blocks`."""
        return self._replace(full=self.full[blocks - self.blocks_before :], blocks_before=blocks)
