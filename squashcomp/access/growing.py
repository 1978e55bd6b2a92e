"""The file under a `Writer`: an array's stream that gains a block at a time.

It starts with a frame that marks it unfinished. Finishing adds the index, and only then turns that
frame into the head, so a crash at any moment leaves every whole block for `recover`.

An exception may cut any method short. A write counts only once `_state` is assigned, and the next
one goes over whatever an uncounted write left.
"""

import os
from contextlib import suppress
from typing import NamedTuple

from squashcomp.access.syncing import sync, sync_folder
from squashcomp.container.blocks import Block
from squashcomp.container.frames import CHECKSUM_BYTES, Role
from squashcomp.container.index import Index
from squashcomp.container.layout import Grid, Kind, Layout
from squashcomp.container.source import write_all
from squashcomp.container.stream import block_frame, head_frame, index_frame
from squashcomp.errors import SquashError


class _State(NamedTuple):
    blocks: int = 0
    head_bytes: int = 0  # none until the file is begun
    growing_as: Grid | None = None  # if the first frame is known to say "unfinished"
    finished_as: Grid | None = None
    ending: tuple[int, bytes] | None = None  # size and last bytes, unless a write is under way


def _open_untruncated(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC, 0o666)


class GrowingFile:
    """Opens the file at once, but leaves an older content until `begin`."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool) -> None:
        mode = "w+b" if overwrite else "x+b"
        self._file = open(path, mode, buffering=0, opener=_open_untruncated)  # noqa: SIM115
        self._path = os.path.realpath(path)
        self._name_synced = False
        self._index = Index()  # may run ahead of the state
        self._state = _State(ending=None if overwrite else self._ending())

    @property
    def blocks(self) -> int:
        return self._state.blocks

    @property
    def closed(self) -> bool:
        return self._file.closed

    def holds_other_data(self) -> bool:
        return not self._state.head_bytes and os.fstat(self._file.fileno()).st_size > 0

    def is_finished_as(self, grid: Grid) -> bool:
        return self._state.finished_as == grid

    def begin(self, grid: Grid) -> None:
        """Make the file ready for blocks, also after `finish`."""
        grid = grid.with_rows(0)
        if self._state.growing_as == grid:
            return
        head = head_frame(Layout(Kind.ARRAY, grid), Role.UNFINISHED, fixed_size=True)
        self._state = self._state._replace(head_bytes=len(head), growing_as=None)
        self._start_writing(0, truncate=not self.blocks)
        write_all(self._file, head)
        self._state = self._state._replace(growing_as=grid, ending=self._ending())

    def add(self, block: Block) -> None:
        index = self._counted_index()
        frame = block_frame(block, index)
        self._put_last(frame)
        index.add_frame(frame, block.size)
        self._state = self._state._replace(blocks=len(index), ending=self._ending())

    def finish(self, grid: Grid) -> None:
        layout = Layout(Kind.ARRAY, grid)
        self._put_last(index_frame(layout, self._counted_index()))
        self._state = self._state._replace(growing_as=None, ending=self._ending())
        self.sync()
        self._start_writing(0, truncate=False)
        write_all(self._file, head_frame(layout, fixed_size=True))
        self._state = self._state._replace(ending=self._ending())
        self.sync()
        self._state = self._state._replace(finished_as=grid)

    def sync(self) -> None:
        sync(self._file.fileno())
        if not self._name_synced:
            with suppress(OSError):  # a folder that takes files need not be readable
                sync_folder(os.path.dirname(self._path))
            self._name_synced = True

    def close(self) -> None:
        self._file.close()

    def _counted_index(self) -> Index:
        index, count = self._index, self.blocks
        del index.positions[count + 1 :], index.offsets[count + 1 :], index.checksums[count:]
        return index

    def _put_last(self, frame: bytes) -> None:
        end = self._state.head_bytes + self._index.positions[self.blocks]
        self._start_writing(end, truncate=True)
        write_all(self._file, frame)

    def _start_writing(self, position: int, truncate: bool) -> None:
        # A forgotten Writer, finished at exit, must not ruin a newer file of the same name.
        if self._state.ending not in (None, self._ending()):
            self.close()
            raise SquashError(
                f"something else has written to {self._path}, so this Writer cannot add its rows"
            )
        self._state = self._state._replace(ending=None, finished_as=None)
        self._file.seek(position)
        if truncate:
            self._file.truncate()

    def _ending(self) -> tuple[int, bytes]:
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(0, size - CHECKSUM_BYTES))
        return size, self._file.read(CHECKSUM_BYTES)
