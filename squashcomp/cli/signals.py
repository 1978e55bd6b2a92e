"""Leaving at once on a signal, with no partial file behind.

An exception would have to wait for the worker threads, and the compiler can swallow one. So the
handler deletes the partial files itself, then dies of the signal, as shells and tar expect.
"""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator

from squashcomp.cli.windows import CONTROL_C_EXIT

_FATAL = ("SIGINT", "SIGTERM", "SIGHUP", "SIGPIPE", "SIGBREAK")
_WINDOWS_DESCRIPTORS = 8192  # the most that its C library hands out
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
    if sys.platform == "win32":  # which cannot delete an open file
        os.closerange(3, _WINDOWS_DESCRIPTORS)
    for path in _temporary:
        _delete(path)
    if sys.platform == "win32":  # where a raised signal is only an exit with status 3
        os._exit(CONTROL_C_EXIT)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def install() -> None:
    for number in signal.Signals:
        if number.name not in _FATAL:  # Windows also lists events that getsignal refuses
            continue
        # nohup and background jobs ask for a signal to be ignored. SIGPIPE is Python's own doing.
        if number.name == "SIGPIPE" or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _die)
