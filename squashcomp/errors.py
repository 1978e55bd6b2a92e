"""The exceptions that squashcomp raises on purpose."""

import operator
from typing import Any


class SquashError(Exception):
    """Base class of every error that squashcomp raises on purpose."""


class CorruptDataError(SquashError):
    """The input is damaged, cut short, or not a squashcomp stream."""


class UnknownIdError(CorruptDataError):
    """A stream names a method, model or the like that this release lacks.

    Only the frame's version tells damage from a later addition: see `frames.ReadingVersion`.
    """


class UnsupportedVersionError(SquashError):
    """The stream uses a newer format, or a part of one, that this release cannot read."""


class InputError(SquashError, ValueError):
    """The data or the options cannot be compressed as asked."""


def corrupt(what: str) -> CorruptDataError:
    return CorruptDataError(f"corrupt data: {what}")


def require(condition: object, what: str) -> None:
    """Refuse a stream whose content makes no sense, before anything relies on it."""
    if not condition:
        raise corrupt(what)


def require_known(condition: object, what: str) -> None:
    """Like `require`, for an id from a list that a later release may extend."""
    if not condition:
        raise UnknownIdError(f"corrupt data: {what} is unknown")


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r}") from None
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be {allowed}, not {number}")
    return number
