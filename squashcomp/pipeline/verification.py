"""Checking that a piece restores its bytes, before it is written."""

import warnings
from collections.abc import Callable

import numpy as np

from squashcomp.container.blocks import Method, Piece
from squashcomp.container.fields import Buffer

_COMPARED_BYTES = 1 << 18  # at a time, so that numpy's answers stay in the cache


class VerificationWarning(UserWarning):
    """A block did not decode to its data, so it was stored uncompressed. Nothing is lost."""


def verified(piece: Piece, data: Buffer, decode: Callable[[Piece], Buffer]) -> Piece:
    """The piece if it decodes to the data, or else the data as it is."""
    if piece.method == Method.STORED:
        return piece
    try:
        if _same_bytes(decode(piece), data):
            return piece
        fault = "it decodes to other bytes"
    except MemoryError:
        raise
    except Exception as error:  # whatever stops this decoder would stop a reader
        fault = f"{type(error).__name__}: {error}"
    message = (
        f"a block failed verification ({fault}), so it is stored uncompressed. "
        "No data is lost, but this is a bug in squashcomp or a fault in the machine"
    )
    warnings.warn(message, VerificationWarning, stacklevel=1)
    return Piece(Method.STORED, len(data), data)


def _same_bytes(first: Buffer, second: Buffer) -> bool:
    left, right = np.frombuffer(first, np.uint8), np.frombuffer(second, np.uint8)
    return len(left) == len(right) and all(
        (left[start : start + _COMPARED_BYTES] == right[start : start + _COMPARED_BYTES]).all()
        for start in range(0, len(left), _COMPARED_BYTES)
    )
