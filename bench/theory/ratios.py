"""Each Gaussian code's regret over the best expert's, against the z-score.

γ pays in whole bits, so it is set against an expert that covers z and rounds up as well.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench.theory.output import figure, publish
from corpora.sources import normal_blocks
from squashcomp.codes import competitive
from squashcomp.codes.lengths import hindsight
from squashcomp.codes.lockstep import encode_lanes
from squashcomp.codes.request import code_request
from squashcomp.codes.series import column_sums, new_series, sum_questions
from squashcomp.codes.sums import MAX_SUM, Questions, encode_sums
from squashcomp.entropy.tables import TableEncoder
from squashcomp.search.codes.fitting import Sample, choose_plan

SIGMA = 16.0
ROWS = 4
COLUMNS = 1_000
SCORES = (1, 2, 5, 12, 30, 100, 1_000, 10_000)  # each makes z·σ√ROWS a whole sum


class Code(NamedTuple):
    model: str
    symmetric: bool
    elias: bool
    expert: Callable[[float], float]

    def regret(self, z: float) -> float:
        if self.model == "alpha0":
            return competitive.alpha0_regret(z, self.symmetric)
        return competitive.gamma_regret(z, self.symmetric, elias=self.elias)


CODES = {
    "α₀*": Code("alpha0", False, False, competitive.expert_regret),
    "α₀* symmetric": Code(
        "alpha0", True, False, partial(competitive.expert_regret, symmetric=True)
    ),
    "γ": Code("gamma", False, False, competitive.shell_index),
    "γ symmetric": Code("gamma", True, False, partial(competitive.shell_index, symmetric=True)),
    "γ with Elias": Code("gamma", False, True, competitive.shell_index),
}


def _with_elias(asker: Questions, total: int) -> Questions:
    """γ's questions, with the unary index of the shell replaced by its Elias codeword."""
    question, shell = asker.send((yield next(asker))), 1
    while abs(total) >= question[1]:
        question, shell = asker.send(True), shell + 1
    for bit in competitive.elias_codeword(shell):
        yield 0.5, 0 if bit == "1" else MAX_SUM  # bounds that every sum reaches, or none does
    reply = False
    try:
        while True:
            reply = yield asker.send(reply)
    except StopIteration:
        return total


def real_regret(matrix: Any, code: Code | None) -> float:
    """A stream's bits less those at each column's own mean. With no code, the sums are free."""
    sample, encoder = Sample(matrix), TableEncoder()
    model, symmetric, elias, _ = code or CODES["γ"]
    plan = choose_plan(sample, code_request(model, {"sigma": SIGMA, "symmetric": symmetric}))
    sums, askers = column_sums(sample.ranks, plan.zero), sum_questions(plan, sample.rows)
    if code is not None:
        encode_sums(encoder, list(map(_with_elias, askers, sums)) if elias else askers, sums)
    encode_lanes(encoder, new_series(plan, sample.rows, sums), sample.ranks)
    return 8 * len(encoder.getvalue()) - float(hindsight(plan, sample.ranks)[0].sum())


def real_ratio(code: Code, z: float) -> float:
    matrix = normal_blocks([z] * COLUMNS, SIGMA, ROWS)
    return real_regret(matrix, code) / COLUMNS / code.expert(z)


def run() -> None:
    scores = np.geomspace(0.5, 2e4, 1500)
    ideal = {name: [c.regret(z) / c.expert(z) for z in scores] for name, c in CODES.items()}
    real = {name: [real_ratio(code, z) for z in SCORES] for name, code in CODES.items()}
    rows = []
    for name, code in CODES.items():
        gaps = np.subtract(real[name], [code.regret(z) / code.expert(z) for z in SCORES])
        worst = f"{max(ideal[name]):.5f}", f"{max(real[name]):.3f}", f"{np.abs(gaps).max():.3f}"
        rows.append([name.replace("*", r"\*"), *worst])
    header = ["code", "worst ideal ratio", "worst real ratio", "largest gap between them"]
    publish("ratios", "Competitive ratios", header, rows)
    with figure("ratios", 1, 1) as (axes,):
        for name in CODES:
            (line,) = axes.plot(scores, ideal[name], label=name, linewidth=1.2)
            axes.plot(SCORES, real[name], "o", color=line.get_color(), markersize=4)
        axes.set(xscale="log", xlabel="z", ylabel="regret over the best expert's")
        axes.set_title("Lines are ideal lengths; dots are real bits", fontsize="medium")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
