"""A block's code and each column's parameters, and how they are stored.

    header    code + 5·flags, where the flags are, from the lowest:
              family, n0, x0 and the fixed parameter given; symmetric; unsigned; flat
    given     the family, n0, x0 and the fixed parameter, each only if given
    columns   for each: family + 6·log₄ n0, x0 and the fixed parameter, each only if not given

Numbers are exact binary fractions, and short ones take one byte. γ and α₀* store only sigma.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.request import (
    CODES,
    FAMILIES,
    FIXED_MEAN,
    FIXED_PARAMETER,
    FIXED_VARIANCE,
    GAUSSIAN_CODES,
    LIMITS,
    CodeRequest,
    code_request,
    mean_range,
)
from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import CorruptDataError, InputError, require

# Frozen: stored files depend on these constants.
COLUMN = np.dtype(
    [("family", np.int64), ("n0", np.float64), ("x0", np.float64), ("fixed", np.float64)]
)
MAX_N0_POWER = 15  # a chosen n0 is a power of 4
_FLAGS = 7
_INLINE_PLACES = 7  # fewer binary places than this share a field with the digits
_MAX_NUMBER_FIELD = 1 << 58  # room for a float's digits, their sign and the inline places
_PLACES_BITS = 12
_MIN_PLACES = -255  # keeps a stored number finite

# Free: these are no part of the format.
_INLINE_DIGITS = 1 << 18  # a whole number this large is stored without its trailing zero bits


@dataclass(frozen=True)
class Plan:
    """Everything that a decoder needs besides the shape and the coded words."""

    request: CodeRequest  # what was given, and is stored once for all columns
    columns: NDArray[Any]  # of COLUMN, with what was given filled in
    unsigned: bool  # whether ranks count from 0, and not from −2⁶³
    symmetric: bool = False
    flat: bool = False  # whether the whole block is one series

    @property
    def zero(self) -> int:
        """The rank of the value 0."""
        return 0 if self.unsigned else 1 << 63

    def label(self, family: int) -> str:
        if self.request.gaussian:
            return self.request.model + " symmetric" * self.symmetric
        return f"{self.request.model} {FAMILIES[family]}"


def _write_number(out: FieldWriter, value: float, signed: bool) -> None:
    digits, denominator = value.as_integer_ratio()
    places = denominator.bit_length() - 1
    if abs(digits) >= _INLINE_DIGITS and places == 0:
        places = 1 - (digits & -digits).bit_length()
        digits >>= -places
    if signed:
        digits = 2 * digits if digits >= 0 else -2 * digits - 1
    inline = 0 <= places < _INLINE_PLACES
    out.uint(digits * (_INLINE_PLACES + 1) + (places if inline else _INLINE_PLACES))
    if not inline:
        out.sint(places)


def _read_number(fields: FieldReader, signed: bool) -> float:
    digits, places = divmod(fields.uint(_MAX_NUMBER_FIELD, "a parameter"), _INLINE_PLACES + 1)
    if places == _INLINE_PLACES:
        places = fields.sint(_PLACES_BITS, "a parameter")
        require(places >= _MIN_PLACES, "a parameter is out of range")
    if signed:
        digits = -(digits >> 1) - 1 if digits % 2 else digits >> 1
    return math.ldexp(digits, -places)


def _givens(request: CodeRequest) -> list[bool]:
    """Whether the family, n0, x0 and the fixed parameter need no place among a column's fields."""
    known = [value is not None for value in (request.family, request.n0, request.x0)]
    return [*(flag or request.gaussian for flag in known), request.fixed is not None]


def write_plan(out: FieldWriter, plan: Plan) -> None:
    request = plan.request
    has_family, has_n0, has_x0, has_fixed = _givens(request)
    named = request.family is not None and not request.gaussian
    flags = [named, request.n0 is not None, request.x0 is not None, has_fixed]
    flags += [plan.symmetric, plan.unsigned, plan.flat]
    out.uint(request.code + len(CODES) * sum(flag << bit for bit, flag in enumerate(flags)))
    if named:
        out.uint(request.families[0])
    given = (request.n0, False), (request.x0, True), (request.fixed, request.mean is not None)
    for value, signed in given:
        if value is not None:
            _write_number(out, value, signed)
    needs_fixed = not has_fixed and request.families[0] in FIXED_PARAMETER
    if has_family and has_n0 and has_x0 and not needs_fixed:
        return
    for family, n0, x0, fixed in plan.columns.tolist():
        if not (has_family and has_n0):
            out.uint(family + len(FAMILIES) * (0 if has_n0 else int(n0).bit_length() // 2))
        if not has_x0:
            _write_number(out, x0, family == FIXED_VARIANCE)
        if not has_fixed and family in FIXED_PARAMETER:
            _write_number(out, fixed, family == FIXED_MEAN)


def _read_request(fields: FieldReader, model: str, flags: list[bool]) -> CodeRequest:
    given: dict[str, Any] = {}
    family = FIXED_VARIANCE if model in GAUSSIAN_CODES else None
    has_family, has_n0, has_x0, has_fixed = flags
    if has_family:
        family = fields.choice(len(FAMILIES), "a family")
        given["family"] = FAMILIES[family]
    if has_n0:
        given["n0"] = _read_number(fields, signed=False)
    if has_x0:
        given["x0"] = _read_number(fields, signed=True)
    if has_fixed:
        require(family in FIXED_PARAMETER, "a parameter belongs to no family")
        given[FIXED_PARAMETER[family or 0]] = _read_number(fields, family == FIXED_MEAN)
    try:
        return code_request(model, given)
    except InputError as error:
        raise CorruptDataError(f"corrupt data: {error}") from error


def _read_column(fields: FieldReader, request: CodeRequest) -> tuple[int, float, float, float]:
    has_family, has_n0, has_x0, has_fixed = _givens(request)
    power, family = 0, request.families[0]
    if not (has_family and has_n0):
        count = len(FAMILIES) * (MAX_N0_POWER + 1)
        power, family = divmod(fields.choice(count, "a family"), len(FAMILIES))
        require(family in request.families, "a column's family contradicts its block's")
    x0, fixed = request.x0 or 0.0, request.fixed or 0.0
    if not has_x0:
        x0 = _read_number(fields, family == FIXED_VARIANCE)
        require(mean_range(family)[0] <= x0 <= mean_range(family)[1], "x0 is out of range")
    if not has_fixed and family in FIXED_PARAMETER:
        fixed = _read_number(fields, family == FIXED_MEAN)
        low, high = LIMITS[FIXED_PARAMETER[family]]
        require(low <= fixed <= high, f"{FIXED_PARAMETER[family]} is out of range")
    return family, request.n0 or float(4**power), x0, fixed


def read_plan(fields: FieldReader, count: int) -> Plan:
    """The inverse of `write_plan`, for a block of `count` columns."""
    packed, code = divmod(fields.choice(len(CODES) << _FLAGS, "a code"), len(CODES))
    *flags, symmetric, unsigned, flat = (bool(packed >> bit & 1) for bit in range(_FLAGS))
    request = _read_request(fields, CODES[code], flags)
    start = fields.position
    columns = [_read_column(fields, request)]
    count = 1 if flat else count
    if fields.position == start:  # everything was given, so there is nothing more to read
        shared = np.broadcast_to(np.array(columns, COLUMN), count)
        return Plan(request, shared, unsigned, symmetric, flat)
    columns += [_read_column(fields, request) for _ in range(count - 1)]
    return Plan(request, np.array(columns, COLUMN), unsigned, symmetric, flat)
