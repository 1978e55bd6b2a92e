"""The exceptions that squashcomp raises on purpose."""


class SquashError(Exception):
    """Base class of every error that squashcomp raises on purpose."""


class CorruptDataError(SquashError):
    """The input is damaged, cut short, or not a squashcomp stream."""


class UnsupportedVersionError(SquashError):
    """The stream was written in a newer format than this release reads."""


class InputError(SquashError, ValueError):
    """The data or the options cannot be compressed as asked."""


def require(condition: object, what: str) -> None:
    """Refuse a stream whose content makes no sense, before anything relies on it."""
    if not condition:
        raise CorruptDataError(f"corrupt data: {what}")
