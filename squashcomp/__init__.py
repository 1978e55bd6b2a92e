"""A lossless compressor for numeric data.

The public names are imported on first use, so that the command starts without numpy or numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from squashcomp.compiler.forks import fork_guard
from squashcomp.errors import CorruptDataError, InputError, SquashError, UnsupportedVersionError

if TYPE_CHECKING:
    from squashcomp.access.slices import CompressedArray
    from squashcomp.access.writer import Writer
    from squashcomp.api import codelength, compress, decompress, open
    from squashcomp.codes.predictor import Predictor
    from squashcomp.pipeline.verification import VerificationWarning

__version__ = "1.0.0"

__all__ = [
    "CompressedArray",
    "CorruptDataError",
    "InputError",
    "Predictor",
    "SquashError",
    "UnsupportedVersionError",
    "VerificationWarning",
    "Writer",
    "codelength",
    "compress",
    "decompress",
    "open",
]

_HOMES = {
    "CompressedArray": "squashcomp.access.slices",
    "Predictor": "squashcomp.codes.predictor",
    "VerificationWarning": "squashcomp.pipeline.verification",
    "Writer": "squashcomp.access.writer",
    "codelength": "squashcomp.api",
    "compress": "squashcomp.api",
    "decompress": "squashcomp.api",
    "open": "squashcomp.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with fork_guard():
        value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
