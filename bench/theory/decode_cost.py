"""Decoding under a named code, in bare constriction calls: `python -m bench.theory.decode_cost`.

A bare call is `decode(Categorical(p))` on 256 symbols. The data are counts with a mean of 5.
"""

import sys
import timeit
from functools import partial

import constriction
import numpy as np

from corpora.sources import Source
from squashcomp.codes.blocks import decode_matrix
from squashcomp.codes.request import CODES, FAMILIES, PREQUENTIAL_CODES, code_request
from squashcomp.search.codes.choice import encode_matrix

LIMITS = {(50_000, 1): 6.0, (200, 1_000): 1.2}
BARE_CALLS = 20_000
REPEATS = 5


def bare_call_seconds() -> float:
    categorical, queue = constriction.stream.model.Categorical, constriction.stream.queue
    chances = np.full(256, 1 / 256)
    symbols = np.random.default_rng(0).integers(0, 256, BARE_CALLS, dtype=np.int32)
    encoder = queue.RangeEncoder()
    encoder.encode(symbols, categorical(chances, perfect=False))

    def run() -> None:
        decoder = queue.RangeDecoder(encoder.get_compressed())
        for _ in range(BARE_CALLS):
            decoder.decode(categorical(chances, perfect=False))

    return min(timeit.repeat(run, number=1, repeat=REPEATS)) / BARE_CALLS


def main() -> int:
    bare = bare_call_seconds()
    print(f"a bare call takes {bare * 1e6:.2f} µs")
    print(f"{'code':10}{'family':24}{'one series':>12}{'1,000 columns':>15}")
    named = [(model, family) for family in FAMILIES[1:] for model in PREQUENTIAL_CODES]
    over = False
    for model, family in [(model, None) for model in CODES] + named:
        cells = []
        for shape, limit in LIMITS.items():
            matrix = Source("poisson").draw(shape)
            payload = encode_matrix(matrix, code_request(model, {"family": family}))
            decode = partial(decode_matrix, payload, matrix.dtype, shape)
            calls = min(timeit.repeat(decode, number=1, repeat=REPEATS)) / matrix.size / bare
            over |= calls > limit
            cells.append(f"{calls:.2f}{'!' if calls > limit else ' '}")
        print(f"{model:10}{family or 'chosen':24}{cells[0]:>13}{cells[1]:>15}", flush=True)
    print("the limits are {} and {}; ! marks a miss".format(*LIMITS.values()))
    return int(over)


if __name__ == "__main__":
    sys.exit(main())
