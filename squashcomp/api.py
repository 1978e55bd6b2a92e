"""The public functions."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from squashcomp.access.casts import exact_array
from squashcomp.access.slices import CompressedArray
from squashcomp.codes.codelength import Codelength
from squashcomp.compiler.forks import fork_guard
from squashcomp.container.fields import Buffer
from squashcomp.container.source import Source
from squashcomp.errors import InputError
from squashcomp.formats.segments import array_segments, plain_array, stored_order
from squashcomp.payload.budget import plane_budget
from squashcomp.payload.samples import as_series, to_array
from squashcomp.pipeline.copies import changeable
from squashcomp.pipeline.decoding import restore
from squashcomp.pipeline.options import make_options, require_integers


def compress(
    data: NDArray[Any] | np.generic | Buffer,
    *,
    level: str = "default",
    model: str = "auto",
    threads: int | None = None,
    dtype: DTypeLike | None = None,
    channels: int | None = None,
    verify: bool = True,
    **parameters: Any,
) -> bytes:
    """Compress an array, or the bytes of a file, without loss.

    Args:
        data: An ndarray, or bytes, which are recognised by content: .npy, WAV, delimited text,
            headerless binary, or anything else.
        level: "fast", "default" or "max".
        model: "auto", or a named code: "plugin", "squashed", "bayes", "gamma" or "alpha0".
        threads: How many blocks to code at once. The output does not depend on it.
        dtype, channels: The type and row length of headerless bytes, if known.
        verify: Decode each block and compare it with the data before it is kept.
        parameters: For a named code: family, x0, n0, shape, mean, sigma, symmetric. Any left
            out is chosen from the data and stored.
    """
    options = make_options(
        level=level,
        model=model,
        threads=threads,
        dtype=dtype,
        channels=channels,
        verify=verify,
        **parameters,
    )
    with fork_guard():  # imported here, so that decompressing never loads the search
        from squashcomp.pipeline.encoding import array_frames, file_frames

    if isinstance(data, Buffer):
        view = _flat_bytes(data)
        return b"".join(file_frames(Source(view), options, changeable(view)))
    return b"".join(array_frames(plain_array(data), options))


def decompress(
    packed: Buffer, *, threads: int | None = None, max_bytes: int | None = None
) -> NDArray[Any] | bytes:
    """Restore what was compressed: an array with its dtype, shape and order, or bytes.

    Raises `CorruptDataError` on any damage. Data that would restore to more than `max_bytes` is
    refused before any of it is decoded. `max_bytes` also limits the work of decoding.
    """
    with plane_budget(max_bytes):
        return restore(_flat_bytes(packed), threads, max_bytes)


def open(path: str | os.PathLike[str], *, threads: int | None = None) -> CompressedArray:
    """A compressed array, .npy, WAV or raw recording, to be read by slices."""
    return CompressedArray(path, threads=threads)


def codelength(array: ArrayLike, *, model: str, **parameters: Any) -> Codelength:
    """The ideal and the real length of an integer array under a named code, in bits.

    The code restarts at each block, just as in `compress`.
    """
    options = make_options(model=model, **parameters)
    if options.request is None:
        raise InputError("codelength needs a named code: for model auto, use len(compress(array))")
    values, grid = stored_order(plain_array(exact_array(array, None)))
    require_integers(grid, options)
    matrices = (
        as_series(to_array(segment.data, segment.grid), segment.grid)[0]
        for segment in array_segments(values, grid, options.hints.growth)
        if segment.grid is not None
    )
    with fork_guard():
        from squashcomp.search.codes.choice import block_codelength

        return sum((block_codelength(matrix, options.request) for matrix in matrices), Codelength())


def _flat_bytes(data: Buffer) -> memoryview:
    try:
        view = memoryview(data)
    except TypeError:
        raise InputError(f"expected bytes, not {type(data).__name__}") from None
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
