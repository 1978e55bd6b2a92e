"""The codec for Zarr format 2, and for anything else that takes a numcodecs compressor.

Such callers reinterpret the decoded memory themselves. So what must come back is the buffer's bytes
in their order in memory, and the shape and dtype only guide the models.
"""

from typing import Any

import numpy as np

import squashcomp
from squashcomp.integrations import MISSING_EXTRA
from squashcomp.pipeline.options import make_options

try:
    from numcodecs.abc import Codec
    from numcodecs.compat import ensure_bytes, ensure_ndarray, ndarray_copy
except ImportError as error:
    raise ImportError(MISSING_EXTRA) from error


class Squash(Codec):  # type: ignore[misc]
    """Use as `zarr.create_array(..., zarr_format=2, compressors=Squash())`."""

    codec_id = "squashcomp"

    def __init__(self, level: str = "default") -> None:
        make_options(level=level)
        self.level = level

    def encode(self, buf: Any) -> bytes:
        data = buf if isinstance(buf, bytes) else ensure_ndarray(buf)
        if isinstance(data, np.ndarray) and np.isfortran(data):
            data = data.T
        return squashcomp.compress(data, level=self.level, threads=1)

    def decode(self, buf: Any, out: Any = None) -> Any:
        limit = None if out is None else ensure_ndarray(out).nbytes
        data = squashcomp.decompress(ensure_bytes(buf), threads=1, max_bytes=limit)
        return ndarray_copy(data if isinstance(data, bytes) else data.reshape(-1), out)
