"""Every code and family against its ideal length: `python -m bench.theory.bounds`.

Each case must come back exactly, in at most 4n + 100 symbols, with a real length that is neither
above the coder's known overhead nor more than 64 bits below the ideal. Raw escapes count at their
real cost on both sides.
"""

import sys
from collections.abc import Iterator

import numpy as np

from corpora.sources import Source
from squashcomp.codes.blocks import account_of, decode_matrix
from squashcomp.codes.codelength import Codelength
from squashcomp.codes.request import (
    FAMILIES,
    GAUSSIAN_CODES,
    PREQUENTIAL_CODES,
    CodeRequest,
    code_request,
)
from squashcomp.search.codes.choice import encode_matrix

LENGTHS = (1, 2, 10, 100, 1_000, 10_000, 100_000)
SCALES = (5, 100, 1e6)
RATIOS = (1, 4)
TERMINATION_BITS = 34
TRUNCATION_BITS = 0.0002  # a symbol
SHORTFALL_BITS = 64


def cases() -> Iterator[tuple[Source, CodeRequest]]:
    sources = [Source("bernoulli")]
    sources += [Source(f, s, r) for f in FAMILIES[1:] for s in SCALES for r in RATIOS]
    for source in sources:
        for model in PREQUENTIAL_CODES:
            yield source, code_request(model, {**source.fixed, "x0": source.mean, "n0": 1})
        for model in GAUSSIAN_CODES * (source.family == "normal_fixed_variance"):
            for symmetric in (False, True):
                yield source, code_request(model, {**source.fixed, "symmetric": symmetric})


def allowance(account: Codelength) -> float:
    return TERMINATION_BITS + TRUNCATION_BITS * account.symbols + account.floor_bits


def check(source: Source, request: CodeRequest, rows: int) -> tuple[Codelength, list[str]]:
    """A case's account, and the conditions that it breaks."""
    matrix = source.draw((rows, 1), seed=rows)
    payload = encode_matrix(matrix, request)
    restored = decode_matrix(payload, matrix.dtype, matrix.shape)
    account = account_of(payload, restored)
    excess = account.coded_bits - account.escaped_bits
    broken = {
        "not restored": not np.array_equal(restored, matrix),
        f"{account.symbols} symbols": account.symbols > 4 * rows + 100,
        f"{excess:.1f} bits over, of {allowance(account):.1f}": not excess <= allowance(account),
        f"{-excess:.1f} bits under": excess < -SHORTFALL_BITS,
    }
    return account, [what for what, failed in broken.items() if failed]


def main() -> int:
    print(f"{'':54} at n = {LENGTHS[-1]:,}")
    print(f"{'code':18}{'family':22}{'scale':>8}{'ratio':>6}  symbols  excess  allowed  raw")
    failures = total = 0
    for source, request in cases():
        name = request.model + " symmetric" * bool(request.symmetric)
        for rows in LENGTHS:
            account, broken = check(source, request, rows)
            failures, total = failures + bool(broken), total + 1
            if broken:
                print(f"FAILED {name}, {source}, n = {rows}: {'; '.join(broken)}")
        print(
            f"{name:18}{source.family:22}{source.scale:8g}{source.ratio:6}"
            f"{account.symbols / rows:9.2f}{account.coded_bits - account.escaped_bits:8.1f}"
            f"{allowance(account):9.1f}{account.raw_values:5}",
            flush=True,
        )
    print(f"{total - failures} of {total} cases hold")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
