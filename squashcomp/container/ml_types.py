"""The dtypes of the optional package ml_dtypes, such as bfloat16. Models see their bits."""

from importlib import import_module
from typing import Any

import numpy as np

from squashcomp.errors import InputError

# Frozen: stored files depend on these constants.
ML_TYPES = (  # by their ids; new ones go last
    "bfloat16",
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e5m3fnu",
    "float8_e8m0fnu",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
    "int1",
    "int2",
    "int4",
    "uint1",
    "uint2",
    "uint4",
)


def is_ml_type(dtype: np.dtype[Any]) -> bool:
    """Their kinds and spellings say nothing: most pass for void, and one for a float."""
    return dtype.type.__module__ == "ml_dtypes" and dtype.type.__name__ in ML_TYPES


def ml_type(name: str) -> np.dtype[Any]:
    try:
        dtype: np.dtype[Any] = np.dtype(getattr(import_module("ml_dtypes"), name))
    except (ImportError, AttributeError):
        raise InputError(
            f"the data holds {name} values, which need a release of ml_dtypes that has them: "
            "run pip install --upgrade ml_dtypes"
        ) from None
    return dtype
