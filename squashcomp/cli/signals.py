"""Leaving at once on a signal, with no partial file behind.

An exception would have to wait for the worker threads, and the compiler can swallow one. So the
handler deletes the partial files itself, then dies of the signal, as shells and tar expect.
"""

import contextlib
import os
import signal
from collections.abc import Iterator

_FATAL = ("SIGINT", "SIGTERM", "SIGHUP", "SIGPIPE")
_temporary: set[str] = set()


def _delete(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


@contextlib.contextmanager
def temporary(path: str) -> Iterator[None]:
    """Whatever is at `path` is deleted when the block ends, or when a signal ends the process."""
    _temporary.add(path)
    try:
        yield
    finally:
        _delete(path)
        _temporary.discard(path)


def _die(number: int, _frame: object) -> None:
    for path in _temporary:
        _delete(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def install() -> None:
    for number in signal.Signals:
        # nohup and background jobs ask for a signal to be ignored. SIGPIPE is Python's own doing.
        wanted = number.name == "SIGPIPE" or signal.getsignal(number) != signal.SIG_IGN
        if number.name in _FATAL and wanted:
            signal.signal(number, _die)
