"""The compile options, in one place.

Compiled code runs without numba's reference counting, which otherwise dominates loops that pass
arrays to helpers. So it cannot allocate: callers pass in every array, and get scalars back.
Arithmetic is strict IEEE, never fused or reordered, because decoders must repeat it exactly.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from squashcomp.compiler.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it. Python cannot call it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def helper(function: Function) -> Function:
    """Compile a helper that is too large or too rare to inline. Python cannot call it."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def shared(function: Function) -> Function:
    """As `inline`, for a helper that Python calls too, uncompiled."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
