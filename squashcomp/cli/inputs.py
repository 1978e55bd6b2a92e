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

STANDARD = "-"  # as a file name: standard input or output
SUFFIX = ".sqz"


@dataclass
class Source:
    """An open input that counts the bytes read from it."""

    name: str
    file: BinaryIO
    status: os.stat_result
    named: bool  # false for standard input
    size: int = 0

    @property
    def regular(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    def read(self, size: int = -1, /) -> bytes:
        data = self.file.read(size)
        self.size += len(data)
        return data


def shown_name(path: str) -> str:
    return "(stdin)" if path == STANDARD else path


@contextlib.contextmanager
def open_source(path: str) -> Iterator[Source]:
    named, name = path != STANDARD, shown_name(path)
    with (
        open(path if named else sys.stdin.fileno(), "rb", closefd=named) as file,
        warnings_about(name),
    ):
        yield Source(name, file, os.fstat(file.fileno()), named)


@contextlib.contextmanager
def only_source(path: str) -> Iterator[Source]:
    """The input of a command that takes one: an error names it, and ends the command."""
    try:
        with open_source(path) as source:
            yield source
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
