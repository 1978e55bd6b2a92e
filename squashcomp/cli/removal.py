"""The checks that stand between `--rm` and the original."""

import os
from dataclasses import dataclass
from typing import BinaryIO

from squashcomp.cli.inputs import Source
from squashcomp.errors import SquashError

_MISMATCH = "the output does not match the input, which may have changed; nothing was removed"


@dataclass
class _Comparison:
    """A sink that expects a file's content."""

    expected: BinaryIO

    def write(self, data: bytes | memoryview, /) -> int:
        restored = bytes(data)
        if self.expected.read(len(restored)) != restored:
            raise SquashError(_MISMATCH)
        return len(restored)


def verify_pair(packed_path: str, plain_path: str, threads: int | None) -> None:
    """Read both files back, and check that the first decodes to exactly the second."""
    from squashcomp.pipeline.streams import decompress_stream

    with open(packed_path, "rb") as packed, open(plain_path, "rb") as plain:
        decompress_stream(packed, _Comparison(plain), threads=threads)
        if plain.read(1):
            raise SquashError(_MISMATCH)


def remove_source(path: str, source: Source) -> None:
    """Delete the input, unless it was written to or replaced after it was opened."""
    before, now = source.status, os.stat(path)
    same_content = (before.st_size, before.st_mtime_ns) == (now.st_size, now.st_mtime_ns)
    if not (same_content and os.path.samestat(before, now)):
        raise SquashError("it changed while it was being read, so it was not removed")
    source.file.close()  # Windows cannot delete an open file
    os.unlink(path)
