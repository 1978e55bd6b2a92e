"""Reading ahead in a pipe, a file or memory, and writing all of a buffer."""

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
        self._file: Readable | None
        if isinstance(origin, Buffer):
            self._file, self._ahead = None, memoryview(origin)
        else:
            self._file, self._ahead = origin, memoryview(b"")

    def peek(self, size: int) -> memoryview:
        """The next `size` bytes, or fewer only at the end."""
        if self._file is not None and len(self._ahead) < size:
            chunks: list[Buffer] = [self._ahead]
            missing = size - len(self._ahead)
            while missing > 0:
                chunk = self._file.read(min(missing, READ_BYTES))
                if not chunk:
                    self._file = None
                    break
                chunks.append(chunk)
                missing -= len(chunk)
            self._ahead = memoryview(b"".join(chunks))
        return self._ahead[:size]

    def take(self, size: int) -> memoryview:
        data = self.peek(size)
        self._ahead = self._ahead[len(data) :]
        self.position += len(data)
        return data

    def at_end(self) -> bool:
        return not self.peek(1)


def write_all(sink: Writable, data: Buffer) -> None:
    """An unbuffered file may take only a part of what it is given."""
    rest = memoryview(data)
    while rest:
        written = sink.write(rest)  # type: ignore[arg-type]  # binary files take any buffer
        rest = rest[len(rest) if written is None else written :]
