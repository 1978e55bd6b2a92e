"""The blocks of a compressed file, in any order.

The file is opened afresh for each block, so threads and forked processes share no position in it.
If it is replaced meanwhile, the checksums in the index show that.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

from squashcomp.container.blocks import Block, unpack_whole
from squashcomp.container.fields import Buffer
from squashcomp.container.frames import CHECKSUM_BYTES, MAGIC, Role, read_frame
from squashcomp.container.index import Index, read_last_frame, unpack_index
from squashcomp.container.source import Source
from squashcomp.container.stream import Blame, StreamReader, read_block
from squashcomp.errors import InputError, require
from squashcomp.pipeline.decoding import decode_block

CACHED_BLOCKS = 4  # so that reading row by row decodes each block once
CONCATENATED = "the file holds concatenated streams, and only a single one can be read by slices"


class BlockFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            source = Source(file)
            stream = StreamReader(source)
            if stream.whole is not None:
                size = source.position
                source.skip_zeros()
                if source.peek(len(MAGIC)) == MAGIC:
                    raise InputError(CONCATENATED)
                require(source.at_end(), "unexpected bytes after the stream")
                self._first, self.index = 0, Index()
                file.seek(size - CHECKSUM_BYTES)
                self.index.add(size, stream.whole.size, file.read(CHECKSUM_BYTES))
            else:
                with Blame("the index"):
                    position, frame = read_last_frame(file)
                    if frame.role == Role.WHOLE:
                        raise InputError(CONCATENATED)
                    require(frame.role == Role.INDEX, "it is missing: the data is cut short")
                    layout, self.index = unpack_index(frame)
                    self._first = source.position
                    expected = self._first + self.index.positions[-1]
                    require(position == expected, f"the length is wrong, or {CONCATENATED}")
                    stream.settle(layout)
        self.layout = stream.layout
        self.forget()

    def forget(self) -> None:
        """Start with an empty cache."""
        self.restored = lru_cache(CACHED_BLOCKS)(self._restore)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "restored"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.forget()

    def _restore(self, i: int) -> Buffer:
        pieces = decode_block(self._read(i))
        return pieces[0] if len(pieces) == 1 else b"".join(pieces)

    def _read(self, i: int) -> Block:
        index, position = self.index, self._first + self.index.positions[i]
        with self.path.open("rb") as file:
            file.seek(position)
            data = file.read(index.positions[i + 1] - index.positions[i])
        with Blame(f"block {i + 1}, at byte {position}"):
            frame = read_frame(Source(data))
            require(frame.checksum == index.checksums[i], "it is not the block in the index")
            if frame.role == Role.WHOLE:
                block = unpack_whole(frame)[1]
            else:
                block = read_block(frame, i + 1, index.offsets[i])
            require(block.size == index.offsets[i + 1] - index.offsets[i], "its size is wrong")
        return block
