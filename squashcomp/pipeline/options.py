"""What the user asked for, validated once."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from squashcomp.codes.request import CodeRequest, code_request
from squashcomp.container.dtypes import check_dtype
from squashcomp.container.layout import Grid
from squashcomp.errors import InputError, whole_number
from squashcomp.formats.cuts import CODE_GROWTH, MODEL_GROWTH
from squashcomp.formats.segments import Hints
from squashcomp.pipeline.threads import thread_count

LEVEL_NAMES = ("fast", "default", "max")
MAX_CHANNELS = 1 << 20
MAX_RAW_ITEM_BYTES = 1 << 20
INT24 = re.compile(r"([<>]?)(?:int24|i3)")


@dataclass(frozen=True)
class Options:
    level: str = "default"
    request: CodeRequest | None = None  # a named code, in place of the adaptive models
    threads: int | None = None
    item: Grid | None = None  # of headerless bytes, with no rows
    channels: int | None = None
    verify: bool = True  # decode each block, and compare, before it is written

    @property
    def hints(self) -> Hints:
        growth = MODEL_GROWTH if self.request is None else CODE_GROWTH
        return Hints(growth, self.item, self.channels)


def make_options(
    *,
    level: str = "default",
    model: str = "auto",
    threads: int | None = None,
    dtype: DTypeLike | None = None,
    channels: int | None = None,
    verify: bool = True,
    **parameters: Any,
) -> Options:
    if level not in LEVEL_NAMES:
        raise InputError(f"unknown level {level!r}: choose from {', '.join(LEVEL_NAMES)}")
    given = {name: value for name, value in parameters.items() if value is not None}
    request = None
    if model != "auto":
        request = code_request(model, given)
        if level != "default":
            raise InputError(f"level {level} is for model auto, and cannot go with model {model}")
    elif given:
        raise InputError(f"model auto takes no parameters, but was given {', '.join(given)}")
    if threads is not None:
        threads = thread_count(threads)
    if channels is not None:
        channels = whole_number("channels", channels, 1, MAX_CHANNELS)
    if not isinstance(verify, bool | np.bool_):
        raise InputError(f"verify must be True or False, not {verify!r}")
    options = Options(level, request, threads, channels=channels, verify=bool(verify))
    if dtype is None:
        return options
    if isinstance(dtype, str) and (int24 := INT24.fullmatch(dtype)):
        return replace(options, item=Grid(np.dtype(f"{int24[1] or '<'}i4"), (0,), narrow_bytes=3))
    return replace(options, item=Grid(_raw_dtype(dtype), (0,)))


def parse_dtype(name: DTypeLike, examples: str = "int16, >u2 or float32") -> np.dtype[Any]:
    try:
        return np.dtype(name)
    except (TypeError, ValueError, SyntaxError):
        raise InputError(f"unknown dtype {name!r}: try {examples}") from None


def _raw_dtype(name: DTypeLike) -> np.dtype[Any]:
    dtype = parse_dtype(name, "int16, int24, >u2 or float32")
    check_dtype(dtype)
    if dtype.subdtype is not None or not 0 < dtype.itemsize <= MAX_RAW_ITEM_BYTES:
        raise InputError(f"dtype {dtype} is not one item of 1 to {MAX_RAW_ITEM_BYTES} bytes")
    return dtype


def require_integers(grid: Grid, options: Options) -> None:
    if options.request is not None and grid.dtype.kind not in "biu":
        raise InputError(
            f"the named codes take integers, and these values are {grid.dtype}: use model auto"
        )
