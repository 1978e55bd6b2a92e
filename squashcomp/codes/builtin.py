"""The sequential named codes as `Predictor`s, to inspect, wrap or mix with one's own."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from squashcomp.codes.families import forecast, learn
from squashcomp.codes.masses import tail
from squashcomp.codes.plan import COLUMN, Plan
from squashcomp.codes.request import FAMILIES, FIXED_PARAMETER, code_request
from squashcomp.codes.series import Ranks, new_series, to_ranks
from squashcomp.compiler.jit import kernel
from squashcomp.entropy.stages import ONE
from squashcomp.errors import InputError


@kernel
def _tails(columns: NDArray[Any], ranks: NDArray[Any], upper: bool, chances: NDArray[Any]) -> None:
    series = columns[0]
    forecast(series)
    for index in range(len(ranks)):
        if series.lowest <= ranks[index] < series.highest:
            chances[index] = tail(series, ranks[index] + ONE, upper)
        else:
            chances[index] = 1.0 if (ranks[index] < series.lowest) == upper else 0.0


@kernel
def _learn(columns: NDArray[Any], ranks: NDArray[Any]) -> None:
    learn(columns[0], ranks[0])


def _ranks(values: ArrayLike) -> Ranks:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "biu":
        raise InputError(f"predictors take integers that fit int64, not {array.dtype}")
    ranks, unsigned = to_ranks(array if array.size else array.astype(np.int64))
    if unsigned:
        raise InputError(f"predictors code int64, which cannot hold {array.max()}")
    return ranks


class CodePredictor:
    """The plugin, squashed or bayes code. Seeing no data ahead, it needs every parameter."""

    def __init__(self, model: str, **parameters: Any) -> None:
        request = code_request(model, parameters)
        if request.gaussian:
            raise InputError(
                f"the {model} code sends the sum of all values first: no predictor can"
            )
        family = request.families[0]
        needed = ["family", "x0", "n0"]
        if family in FIXED_PARAMETER:
            needed.append(FIXED_PARAMETER[family])
        for name in needed:
            if getattr(request, name) is None:
                raise InputError(f"a predictor cannot choose its own {name}; give one")
        column = np.array([(family, request.n0, request.x0, request.fixed or 0.0)], COLUMN)
        self._series = new_series(Plan(request, column, unsigned=False))

    def _chances(self, values: ArrayLike, upper: bool) -> NDArray[np.float64]:
        ranks = _ranks(values)
        chances = np.empty(ranks.shape)
        _tails(self._series, ranks.reshape(-1), upper, chances.reshape(-1))
        return chances

    def cdf(self, values: ArrayLike) -> NDArray[np.float64]:
        return self._chances(values, upper=False)

    def sf(self, values: ArrayLike) -> NDArray[np.float64]:
        return self._chances(values, upper=True)

    def update(self, value: int) -> None:
        ranks, series = _ranks([value]), self._series[0]
        if not series["lowest"] <= ranks[0] <= series["highest"]:
            raise InputError(
                f"the {FAMILIES[series['family']]} family cannot code {value}; "
                "the family normal_fixed_variance can"
            )
        _learn(self._series, ranks)
