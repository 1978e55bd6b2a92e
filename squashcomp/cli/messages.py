"""Lines for the user. They go to standard error, which leaves standard output to the data."""

import contextlib
import sys
import warnings
from collections.abc import Iterator

from squashcomp.errors import SquashError

EXPECTED_ERRORS = (SquashError, OSError, MemoryError)
_UNITS = ("kB", "MB", "GB", "TB")


def plain(text: str) -> str:
    """Spell out what a terminal would act on: escape codes, line ends, undecodable bytes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(line: str) -> None:
    print(plain(line), file=sys.stderr, flush=True)


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def complain(error: BaseException, name: str | None = None) -> None:
    """One line with the cause, and the file that it concerns."""
    if isinstance(error, OSError):
        name = error.filename or name
    cause = cause_of(error)
    say(f"squashcomp: {name}: {cause}" if name else f"squashcomp: {cause}")


@contextlib.contextmanager
def warnings_about(name: str) -> Iterator[None]:
    """Print each distinct warning as one line that names the file, not our source code."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        say(f"squashcomp: {name}: warning: {message}")


def amount(size: float) -> str:
    """A number of bytes, to three figures."""
    unit = "B"
    for larger in _UNITS:
        if size >= 999.5:
            size, unit = size / 1000, larger
    return f"{size:.3g} {unit}"
