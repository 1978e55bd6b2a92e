"""Streams → the array or the bytes that they were made from."""

import io
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.forks import fork_guard
from squashcomp.container.blocks import Block, Method
from squashcomp.container.fields import Buffer
from squashcomp.container.frames import ReadingVersion, checksum
from squashcomp.container.layout import Grid, array_grid
from squashcomp.container.source import Source
from squashcomp.container.stream import Blame, read_streams
from squashcomp.errors import InputError, require, whole_number
from squashcomp.payload.pieces import decode_piece
from squashcomp.payload.samples import to_array, to_bytes
from squashcomp.pipeline.joining import joined_grid, needs_transposing
from squashcomp.pipeline.threads import ordered_map, thread_count


class Allowance:
    """Counts restored bytes against `max_bytes`, before they are decoded or allocated."""

    def __init__(self, max_bytes: int | None) -> None:
        self._limit = None if max_bytes is None else whole_number("max_bytes", max_bytes, 0)
        self._used = 0

    def spend(self, size: int) -> None:
        self._used += size
        if self._limit is not None and self._used > self._limit:
            raise InputError(
                f"the data restores to at least {self._used} bytes, and max_bytes is {self._limit}"
            )

    def admit(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            self.spend(block.size)
            yield block


def decode_blocks(blocks: Iterable[Block], threads: int | None) -> Iterator[Buffer]:
    return chain.from_iterable(ordered_map(decode_block, blocks, threads, holds_gil))


def restore(packed: Buffer, threads: int | None, max_bytes: int | None) -> NDArray[Any] | bytes:
    """Every frame is checked first, so that nothing is allocated on the word of a header."""
    if threads is not None:
        threads = thread_count(threads)
    allowance = Allowance(max_bytes)
    blocks: list[Block] = []
    grids = []
    for stream in read_streams(Source(packed)):
        blocks += allowance.admit(stream.blocks())
        grids.append(array_grid(stream.layout))
    whole = joined_grid(grids)
    if whole is None:
        return _joined_bytes(blocks, threads)
    data, start = memoryview(_array_bytes(blocks, whole, threads)), 0
    for part in filter(None, grids):
        if needs_transposing(part, whole):
            stored = data[start : start + part.nbytes]
            stored[:] = to_bytes(to_array(stored, part).T, whole)
        start += part.nbytes
    array = to_array(data, whole)
    return array.T if whole.fortran else array


def _joined_bytes(blocks: list[Block], threads: int | None) -> bytes:
    if len(blocks) == 1:
        return b"".join(decode_block(blocks[0]))
    # The one way to fill a `bytes` in place. Joining would copy it all on one thread.
    out = io.BytesIO(bytes(sum(block.size for block in blocks)))
    _decode_into(np.frombuffer(out.getbuffer(), np.uint8), blocks, threads)
    return out.getvalue()


def _array_bytes(blocks: list[Block], grid: Grid, threads: int | None) -> Buffer:
    if len(blocks) == 1 and blocks[0].pieces[0].grid == grid:
        data = memoryview(decode_block(blocks[0])[0])  # a model's output needs no copy
        return bytearray(data) if data.readonly else data
    out = np.empty(grid.nbytes, np.uint8)
    _decode_into(out, blocks, threads)
    return out.data


def _decode_into(out: NDArray[np.uint8], blocks: list[Block], threads: int | None) -> None:
    def decode(job: tuple[Block, int]) -> None:
        block, offset = job
        for data in decode_block(block):
            out[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
            offset += len(data)

    jobs = zip(blocks, accumulate((block.size for block in blocks), initial=0), strict=False)
    for _ in ordered_map(decode, jobs, threads, lambda job: holds_gil(job[0])):
        pass


def decode_block(block: Block) -> list[Buffer]:
    """The restored bytes of each piece, checked against the checksum of the original."""
    with Blame(f"block {block.number}"), ReadingVersion(block.version), fork_guard():
        restored = [decode_piece(piece) for piece in block.pieces]
        for piece, data in zip(block.pieces, restored, strict=True):
            require(len(data) == piece.size, "the restored data has the wrong length")
        require(checksum(*restored) == block.checksum, "the restored data fails its checksum")
    return restored


def holds_gil(block: Block) -> bool:
    return any(piece.method == Method.CODE for piece in block.pieces)
