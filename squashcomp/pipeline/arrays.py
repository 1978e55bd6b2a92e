"""One block of an array ⇄ a payload, under `model="auto"`."""

import lzma
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.container.fields import Buffer
from squashcomp.container.parts import Part


def encode_array(block: NDArray[Any], level: str) -> bytes:
    """Compress an array of any dtype, shape and layout. Neither dtype nor shape is stored."""
    return lzma.compress(block.tobytes(), preset=0)


def decode_array(payload: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Restore a C-ordered array."""
    return np.frombuffer(bytearray(lzma.decompress(payload)), dtype).reshape(shape)


def describe_array(payload: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...]) -> list[Part]:
    """Where a payload's bytes went, without decoding it."""
    return [Part("", "none", "lzma", 0, len(payload))]
