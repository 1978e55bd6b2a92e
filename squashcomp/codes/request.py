"""Which named code a user asked for, and with which parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from squashcomp.errors import InputError

# Frozen: stored files depend on these constants.
# A name's position in these tuples is its number in a stream.
PREQUENTIAL_CODES = ("plugin", "squashed", "bayes")
GAUSSIAN_CODES = ("gamma", "alpha0")
CODES = PREQUENTIAL_CODES + GAUSSIAN_CODES
FAMILIES = (
    "bernoulli",
    "poisson",
    "geometric",
    "gamma_fixed_shape",
    "normal_fixed_mean",
    "normal_fixed_variance",
)
BERNOULLI, POISSON, GEOMETRIC, GAMMA, FIXED_MEAN, FIXED_VARIANCE = range(len(FAMILIES))
PLUGIN, SQUASHED, BAYES, SHELLS, ALPHA0 = range(len(CODES))
FIXED_PARAMETER = {GAMMA: "shape", FIXED_MEAN: "mean", FIXED_VARIANCE: "sigma"}

# Wide enough for any 64-bit data, and narrow enough that no formula overflows.
LIMITS = {
    "x0": (-1e40, 1e40),
    "n0": (1e-9, 1e12),
    "shape": (1e-3, 1e7),
    "mean": (-1e20, 1e20),
    "sigma": (1e-3, 1e20),
}
SMALLEST_MEAN = 1e-12

# Free: these are no part of the format.
PARAMETERS = ("family", "x0", "n0", "shape", "mean", "sigma", "symmetric")


def mean_range(family: int) -> tuple[float, float]:
    """The values that x0, a mean of the family's sufficient statistic, may take."""
    if family == FIXED_VARIANCE:
        return LIMITS["mean"]
    if family == BERNOULLI:
        return SMALLEST_MEAN, 1 - SMALLEST_MEAN
    return SMALLEST_MEAN, LIMITS["x0" if family == FIXED_MEAN else "mean"][1]


@dataclass(frozen=True)
class CodeRequest:
    """A code and its parameters. Those that are None are chosen from the data."""

    model: str
    family: str | None = None
    x0: float | None = None
    n0: float | None = None
    shape: float | None = None
    mean: float | None = None
    sigma: float | None = None
    symmetric: bool | None = None

    @property
    def code(self) -> int:
        return CODES.index(self.model)

    @property
    def gaussian(self) -> bool:
        return self.model in GAUSSIAN_CODES

    @property
    def fixed(self) -> float | None:
        """Whichever of shape, mean and sigma was given."""
        return next((v for v in (self.shape, self.mean, self.sigma) if v is not None), None)

    @property
    def families(self) -> list[int]:
        """The families that agree with the request."""
        named = range(len(FAMILIES)) if self.family is None else [FAMILIES.index(self.family)]
        return [
            family
            for family in named
            if self.x0 is None or mean_range(family)[0] <= self.x0 <= mean_range(family)[1]
        ]


def _number(name: str, value: object) -> float:
    low, high = LIMITS[name]
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise InputError(f"{name} must be a number, not {value!r}")
    if value < low or not value <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {value}")
    return float(value)


def _implied_family(model: str, given: Mapping[str, Any]) -> str | None:
    """The family that was named, or that the code or a fixed parameter belongs to."""
    family: str | None = given.get("family")
    if family is not None and family not in FAMILIES:
        raise InputError(f"unknown family {family!r}; choose from {', '.join(FAMILIES)}")
    if model in GAUSSIAN_CODES:
        if family not in (None, FAMILIES[FIXED_VARIANCE]):
            raise InputError(
                f"the {model} code is for normal_fixed_variance alone; "
                f"for {family}, use plugin, squashed or bayes"
            )
        family = FAMILIES[FIXED_VARIANCE]
    for owner, name in FIXED_PARAMETER.items():
        if name in given:
            if family not in (None, FAMILIES[owner]):
                raise InputError(f"{name} belongs to the family {FAMILIES[owner]}, not {family}")
            family = FAMILIES[owner]
    return family


def code_request(model: str, parameters: Mapping[str, Any]) -> CodeRequest:
    """Check a code's name and parameters. A parameter that is None counts as left out."""
    if model not in CODES:
        raise InputError(f"unknown code {model!r}; choose from {', '.join(CODES)}")
    for name in parameters:
        if name not in PARAMETERS:
            raise InputError(f"unknown parameter {name!r}; choose from {', '.join(PARAMETERS)}")
    given = {name: value for name, value in parameters.items() if value is not None}
    symmetric = given.get("symmetric")
    if symmetric not in (None, False, True):
        raise InputError(f"symmetric must be True or False, not {symmetric!r}")
    if model in GAUSSIAN_CODES:
        for name in ("x0", "n0", "shape", "mean"):
            if name in given:
                raise InputError(f"the {model} code takes sigma and symmetric, not {name}")
    elif symmetric:
        raise InputError(f"symmetric belongs to the gamma and alpha0 codes, not {model}")
    request = CodeRequest(
        model,
        _implied_family(model, given),
        symmetric=bool(symmetric) if model in GAUSSIAN_CODES and symmetric is not None else None,
        **{name: _number(name, given[name]) for name in LIMITS if name in given},
    )
    if not request.families:
        low, high = mean_range(FAMILIES.index(request.family or FAMILIES[FIXED_VARIANCE]))
        raise InputError(
            f"x0 must be between {low:g} and {high:.12g} for {request.family or 'this data'}, "
            f"not {request.x0:g}"
        )
    return request
