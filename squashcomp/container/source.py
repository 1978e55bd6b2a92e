"""Reading ahead in a pipe, a file or memory, and writing all of a buffer."""

from collections import deque
from typing import Protocol

from squashcomp.container.fields import Buffer

READ_BYTES = 1 << 20  # small enough for smooth progress, and to allocate only what really arrives


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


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
            if chunk := self._file.read(min(size - held, READ_BYTES)):
                self._chunks.append(chunk)
                self._chunk_bytes += len(chunk)
            else:
                self._file = None
        return min(held, size)

    def peek(self, size: int) -> memoryview:
        """The next `size` bytes, or fewer only at the end."""
        missing = self.available(size) - len(self._ahead)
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


def write_all(sink: Writable, data: Buffer) -> None:
    """An unbuffered file may take only a part of what it is given."""
    rest = memoryview(data)
    while rest:
        written = sink.write(rest)  # type: ignore[arg-type]  # binary files take any buffer
        rest = rest[len(rest) if written is None else written :]
