"""The checks that stand between `--rm` and the original."""

import os
from dataclasses import dataclass
from typing import BinaryIO

from squashcomp.cli.inputs import InputChangedError, InputFile
from squashcomp.cli.messages import EXPECTED_ERRORS, cause_of
from squashcomp.errors import SquashError

_MISMATCH = "its content does not match"


@dataclass
class _ComparingSink:
    """A sink that expects a file's content."""

    expected: BinaryIO

    def write(self, data: bytes | memoryview, /) -> int:
        restored = bytes(data)
        if self.expected.read(len(restored)) != restored:
            raise SquashError(_MISMATCH)
        return len(restored)


def _compare(packed_path: str, plain_path: str, threads: int | None) -> None:
    """Read both files back, and check that the first decodes to exactly the second."""
    from squashcomp.pipeline.streams import decompress_stream

    with open(packed_path, "rb") as packed, open(plain_path, "rb") as plain:
        decompress_stream(packed, _ComparingSink(plain), threads=threads)
        if plain.read(1):
            raise SquashError(_MISMATCH)


def verify_output(source: InputFile, written: str, packed: bool, threads: int | None) -> None:
    """Check the file `written` against the input, which is the compressed one if `packed`."""
    packed_path, plain_path = (source.name, written) if packed else (written, source.name)
    try:
        _compare(packed_path, plain_path, threads)
    except EXPECTED_ERRORS as error:
        _require_same_file(source)
        raise SquashError(
            f"kept, as the output failed its check and was discarded: {cause_of(error)}"
        ) from error


def remove_source(source: InputFile) -> None:
    """Delete the input, unless it was written to or replaced after it was opened."""
    _require_same_file(source)
    source.file.close()  # Windows cannot delete an open file
    os.unlink(source.name)


def _require_same_file(source: InputFile) -> None:
    source.require_unchanged()
    if not os.path.samestat(source.status, os.stat(source.name)):
        raise InputChangedError("it was replaced while it was read")
