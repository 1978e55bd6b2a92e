"""A budget for the values in planes, which is what a decoder's time goes on.

A few bytes can describe a tree of hundreds of planes, each as large as the block. So `max_bytes`
also pays for planes, and the encoder keeps within what a stream's own size pays for.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from squashcomp.errors import InputError, whole_number

# Frozen: stored files depend on these constants.
PLANE_VALUES_PER_BYTE = 64


class _Budget:
    """Shared by the threads of one call."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._spent, self._lock = max_bytes, 0, threading.Lock()

    def spend(self, values: int) -> None:
        with self._lock:
            self._spent += values
        if self._spent > PLANE_VALUES_PER_BYTE * self._max_bytes:
            raise InputError(
                f"the data takes more work to decode than max_bytes allows: its planes hold over "
                f"{PLANE_VALUES_PER_BYTE} values for each of {self._max_bytes} bytes"
            )


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


def plane_budget(max_bytes: int | None) -> AbstractContextManager[None]:
    """Limit all that is decoded within, by this thread and by those that it starts for blocks."""
    if max_bytes is None:
        return nullcontext()
    return _within(_Budget(whole_number("max_bytes", max_bytes, 0)))


@contextmanager
def _within(budget: _Budget) -> Iterator[None]:
    token = _budget.set(budget)
    try:
        yield
    finally:
        _budget.reset(token)


def spend_on_plane(values: int) -> None:
    if (budget := _budget.get()) is not None:
        budget.spend(values)
