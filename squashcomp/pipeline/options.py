"""What the user asked for, validated once."""

import operator
import os
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from squashcomp.codes.request import CodeRequest, code_request
from squashcomp.container.dtypes import check_dtype
from squashcomp.errors import InputError

LEVELS = ("fast", "default", "max")
MAX_DEFAULT_THREADS = 8  # each thread holds a block and a model's working memory
MAX_CHANNELS = 1 << 20
MAX_RAW_ITEM_BYTES = 1 << 20
INT24 = re.compile(r"([<>]?)(?:int24|i3)")


@dataclass(frozen=True)
class Options:
    level: str = "default"
    request: CodeRequest | None = None  # a named code, in place of the adaptive models
    threads: int | None = None
    dtype: np.dtype[Any] | None = None  # of headerless bytes
    int24: bool = False  # the dtype is int32, stored in three bytes
    channels: int | None = None
    verify: bool = True  # decode each block, and compare, before it is written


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
    if level not in LEVELS:
        raise InputError(f"unknown level {level!r}: choose from {', '.join(LEVELS)}")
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
        return replace(options, dtype=np.dtype(f"{int24[1] or '<'}i4"), int24=True)
    return replace(options, dtype=_raw_dtype(dtype))


def thread_count(threads: int | None) -> int:
    """None and 0 both mean a thread for each core."""
    if threads is not None and (count := whole_number("threads", threads, 0)):
        return count
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_THREADS)


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r}") from None
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be {allowed}, not {number}")
    return number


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
