"""Making a fork wait until other threads are between blocks.

A child has only the thread that forked, so a lock that another thread held stays held for ever.
Coding a block takes several that are not ours to reset: a module's while it is imported, numba's
while a kernel loads, and in Python 3.11 that of each `cached_property`.
"""

# Hooks run last first. This one's takes a lock that imports need, so it must be older than ours.
import logging  # noqa: F401
import os
import threading
from contextlib import AbstractContextManager, ExitStack
from weakref import WeakSet

_registering = threading.RLock()
_guards: WeakSet[AbstractContextManager[bool]] = WeakSet()  # a lock for each thread
_own = threading.local()


def fork_guard() -> AbstractContextManager[bool]:
    """No other thread forks while this is held. Never wait for input or for a thread within it."""
    if not hasattr(_own, "guard"):
        guard = threading.RLock()
        with _registering:
            _guards.add(guard)
        _own.guard = guard
    own: AbstractContextManager[bool] = _own.guard
    return own


def _hold_guards() -> None:
    _own.held = ExitStack()
    _own.held.enter_context(_registering)
    for guard in list(_guards):
        _own.held.enter_context(guard)


def _release_guards() -> None:
    _own.held.close()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(
        before=_hold_guards, after_in_parent=_release_guards, after_in_child=_release_guards
    )
