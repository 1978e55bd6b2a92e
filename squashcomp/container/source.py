"""Reading ahead in a pipe, a file or memory, and writing all of a buffer."""

import io
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, Protocol

from squashcomp.container.fields import Buffer

# Free: these are no part of the format.
READ_BYTES = 1 << 20  # small enough for smooth progress, and to allocate only what really arrives
SPOOL_MEMORY_BYTES = 1 << 23
FIRST_PAUSE_SECONDS = 1e-4
LONGEST_PAUSE_SECONDS = 0.05
PADDING_STEP_BYTES = 1 << 14


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> int | None: ...


class Source:
    """Bytes that can be looked at before they are taken. Memory is never copied."""

    def __init__(self, origin: Readable | Buffer) -> None:
        self.position = 0
        self._file = None if isinstance(origin, Buffer) else origin
        self._ahead = memoryview(origin if isinstance(origin, Buffer) else b"")
        # Read, but not yet joined to the above: a block must not keep the next one alive.
        self._chunks: deque[bytes] = deque()
        self._chunk_bytes = 0

    def available(self, size: int) -> int:
        """`size`, or how many bytes are left if that is fewer."""
        while (held := len(self._ahead) + self._chunk_bytes) < size and self._file is not None:
            if chunk := read_some(self._file, min(size - held, READ_BYTES)):
                self._chunks.append(chunk)
                self._chunk_bytes += len(chunk)
            else:
                self._file = None
        return min(held, size)

    def peek(self, size: int) -> memoryview:
        """The next `size` bytes, or fewer only at the end."""
        missing = 0 if size <= len(self._ahead) else self.available(size) - len(self._ahead)
        if missing > 0:
            parts: list[Buffer] = [self._ahead]
            while missing > 0:
                parts.append(self._chunks.popleft())
                missing -= len(parts[-1])
                self._chunk_bytes -= len(parts[-1])
            self._ahead = memoryview(b"".join(parts))
        return self._ahead[:size]

    def take(self, size: int) -> memoryview:
        data = self.peek(size)
        self._ahead = self._ahead[len(data) :]
        self.position += len(data)
        return data

    def at_end(self) -> bool:
        return not self.available(1)

    def skip_zeros(self) -> None:
        while bytes(self.peek(1)) == b"\0":
            ahead = bytes(self.peek(PADDING_STEP_BYTES))
            self.take(len(ahead) - len(ahead.lstrip(b"\0")))

    @contextmanager
    def seekable(self) -> Iterator[BinaryIO]:
        """A file that stands at the next byte, and from which this source then reads on.

        The rest of a pipe is copied to a temporary file for that.
        """
        with ExitStack() as stack:
            file: Any = self._file
            if hasattr(file, "seekable") and file.seekable():
                file.seek(file.tell() - len(self._ahead) - self._chunk_bytes)
            else:
                file = stack.enter_context(SpooledTemporaryFile(SPOOL_MEMORY_BYTES))
                position = self.position
                while data := self.take(READ_BYTES):
                    file.write(data)
                file.seek(0)
                self.position = position
            self._file, self._ahead, self._chunk_bytes = file, memoryview(b""), 0
            self._chunks.clear()
            yield file


def _attempts() -> Iterator[None]:
    """Ever longer waits for a non-blocking file. `select` would need a descriptor, and POSIX."""
    pause = FIRST_PAUSE_SECONDS
    while True:
        yield
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def read_some(file: Readable, size: int) -> bytes:
    """Empty only at the end: a non-blocking file's "no data yet" is waited out."""
    attempts, data = _attempts(), None
    while data is None:
        next(attempts)
        with suppress(BlockingIOError):
            data = file.read(size)
    return data


def write_all(sink: Writable, data: Buffer) -> None:
    """An unbuffered file may take only a part of what it is given, and a non-blocking one none."""
    rest = memoryview(data)
    while rest:
        for _ in _attempts():
            if written := _write_some(sink, rest):
                break
        rest = rest[written:]
    if isinstance(sink, io.BufferedWriter | io.BufferedRWPair):  # or closing it might block
        for _ in _attempts():
            with suppress(BlockingIOError):
                return sink.flush()
    return None


def _write_some(sink: Writable, data: memoryview) -> int:
    try:
        written = sink.write(data)  # type: ignore[arg-type]  # binary files take any buffer
    except BlockingIOError as error:
        if not isinstance(sink, io.BufferedIOBase):  # no other kind says how much it took
            raise
        return error.characters_written
    if written is None:  # "not now" from a raw file, but a plain object just does not count
        return 0 if isinstance(sink, io.RawIOBase) else len(data)
    return written
