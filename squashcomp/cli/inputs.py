"""Finding and opening the files to read."""

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import typer

from squashcomp.cli.messages import EXPECTED_ERRORS, complain, warnings_about
from squashcomp.container.source import read_some
from squashcomp.errors import SquashError

STANDARD = "-"  # as a file name: standard input or output
SUFFIX = ".sqz"


class InputChangedError(SquashError):
    """What was read may be no state that the file was ever in."""


@dataclass
class InputFile:
    """An open input that counts the bytes read from it, and fails if it is written to meanwhile."""

    name: str
    file: BinaryIO
    status: os.stat_result
    named: bool  # false for standard input
    size: int = 0

    @property
    def regular(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    def read(self, size: int, /) -> bytes:
        data = read_some(self.file, size)
        self.require_unchanged()
        self.size += len(data)
        return data

    def seekable(self) -> bool:
        return self.regular  # on Windows a pipe claims to be

    def tell(self) -> int:
        return self.file.tell()

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        before = self.file.tell()
        position = self.file.seek(offset, whence)
        self.size += position - before
        return position

    def require_unchanged(self) -> None:
        if not self.regular:
            return
        before, now = self.status, os.fstat(self.file.fileno())
        if now.st_size != before.st_size:
            raise InputChangedError(
                f"it changed from {before.st_size:,} to {now.st_size:,} bytes while it was read"
            )
        if now.st_mtime_ns != before.st_mtime_ns:
            raise InputChangedError("it changed while it was read")


def shown_name(path: str) -> str:
    return "(stdin)" if path == STANDARD else path


@contextlib.contextmanager
def open_source(path: str) -> Iterator[InputFile]:
    named, name = path != STANDARD, shown_name(path)
    with (
        open(path if named else sys.stdin.fileno(), "rb", closefd=named) as file,
        warnings_about(name),
    ):
        yield InputFile(name, file, os.fstat(file.fileno()), named)


@contextlib.contextmanager
def only_source(path: str) -> Iterator[InputFile]:
    """The input of a command that takes one: an error names it, and ends the command."""
    try:
        with open_source(path) as source:
            yield source
            source.require_unchanged()
    except EXPECTED_ERRORS as error:
        complain(error, shown_name(path))
        raise typer.Exit(1) from None


def files_under(folder: str, packed: bool, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """The regular files that are, or are not, named as compressed. Links are not followed."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders.sort()
        for name in sorted(names):
            path = os.path.join(parent, name)
            if (
                name.endswith(SUFFIX) == packed
                and os.path.isfile(path)
                and not os.path.islink(path)
            ):
                yield path
