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


def complain(error: BaseException, name: str | None = None) -> None:
    """One line with the cause, and the file that it concerns."""
    cause = str(error)
    if isinstance(error, OSError):
        name, cause = error.filename or name, error.strerror or cause
    elif isinstance(error, MemoryError):
        cause = "out of memory"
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
