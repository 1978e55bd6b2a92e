"""The codec for Zarr format 3.

It turns an array into bytes, in place of Zarr's own serializer, because a compressor further down
the chain would see neither the chunk's shape nor its dtype.
"""

import asyncio
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import squashcomp
from squashcomp.errors import CorruptDataError, InputError
from squashcomp.integrations import MISSING_EXTRA
from squashcomp.pipeline.options import make_options

try:
    from zarr.abc.codec import ArrayBytesCodec
    from zarr.core.array_spec import ArraySpec
    from zarr.core.buffer import Buffer, NDBuffer
    from zarr.core.common import JSON, parse_named_configuration
except ImportError as error:
    raise ImportError(MISSING_EXTRA) from error

NAME = "squashcomp"
# Encoding a smaller chunk is mostly Python, so threads would only fight over the GIL.
MIN_THREADED_VALUES = 1 << 16


def _stored_dtype(spec: ArraySpec) -> np.dtype[Any]:
    """Format 3 metadata has no byte order, so a reader's may differ from the writer's."""
    dtype: np.dtype[Any] = spec.dtype.to_native_dtype()
    if dtype.hasobject:
        raise InputError(f"squashcomp needs values of a fixed size, which {dtype} does not have")
    return dtype.newbyteorder("<")


def _as_stored(chunk: NDArray[Any], spec: ArraySpec) -> NDArray[Any]:
    """The chunk's bytes under the dtype and shape of its spec, as Zarr's bytes codec reads them.

    A filter need not hand on what the spec says: BitRound gives its floats as integers of the same
    bits, and Delta a flat array.
    """
    dtype = _stored_dtype(spec)
    values = chunk.astype(chunk.dtype.newbyteorder("<"), copy=False)
    if (values.shape, values.dtype) == (spec.shape, dtype):
        return values
    if values.nbytes != math.prod(spec.shape) * dtype.itemsize:
        raise InputError(
            f"a filter hands on {values.size} values of {values.dtype}, which Zarr would read back "
            f"as {dtype} with shape {spec.shape}"
        )
    return values.ravel().view(dtype).reshape(spec.shape)


@dataclass(frozen=True)
class SquashCodec(ArrayBytesCodec):
    """Use as `zarr.create_array(..., serializer=SquashCodec(), compressors=None)`."""

    is_fixed_size = False

    level: str = "default"

    def __post_init__(self) -> None:
        make_options(level=self.level)

    @classmethod
    def from_dict(cls, data: dict[str, JSON]) -> Self:
        _, configuration = parse_named_configuration(data, NAME, require_configuration=False)
        settings = dict(configuration or {})
        level = settings.pop("level", cls.level)
        if settings:
            raise InputError(
                f"the {NAME} codec has no setting {', '.join(settings)}: if a newer release wrote "
                "this array, upgrade squashcomp"
            )
        return cls(str(level))

    def to_dict(self) -> dict[str, JSON]:
        return {"name": NAME, "configuration": {"level": self.level}}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        _stored_dtype(array_spec)  # refuses when the array is created, not at its first write
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the data")

    def _encode_sync(self, chunk: NDBuffer, spec: ArraySpec) -> Buffer:
        values = _as_stored(np.asarray(chunk.as_numpy_array()), spec)
        packed = squashcomp.compress(values, level=self.level, threads=1)
        return spec.prototype.buffer.from_bytes(packed)

    def _decode_sync(self, packed: Buffer, spec: ArraySpec) -> NDBuffer:
        dtype, count = _stored_dtype(spec), math.prod(spec.shape)
        limit = count * dtype.itemsize
        values = squashcomp.decompress(packed.to_bytes(), threads=1, max_bytes=limit)
        shapes = (spec.shape, (count,))  # release 1.0.0 stored a flattened chunk as it came
        if isinstance(values, bytes) or values.dtype != dtype or values.shape not in shapes:
            raise CorruptDataError(f"the chunk is not an array of {dtype} with shape {spec.shape}")
        native = values.reshape(spec.shape).astype(spec.dtype.to_native_dtype(), copy=False)
        return spec.prototype.nd_buffer.from_numpy_array(native)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        if math.prod(chunk_spec.shape) < MIN_THREADED_VALUES:
            return self._encode_sync(chunk_data, chunk_spec)
        return await asyncio.to_thread(self._encode_sync, chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(self._decode_sync, chunk_data, chunk_spec)
