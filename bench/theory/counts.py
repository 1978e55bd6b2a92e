"""The five codes on real counts, beside the adaptive default."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.theory.output import publish
from squashcomp.analysis.comparison import fixed_requests, level_bits, measure
from squashcomp.analysis.excerpt import Excerpt
from squashcomp.codes.request import (
    CODES,
    FAMILIES,
    FIXED_VARIANCE,
    GEOMETRIC,
    POISSON,
    code_request,
)
from squashcomp.search.codes.choice import encode_matrix
from squashcomp.search.codes.fitting import Sample

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"
HEADER = ["data", "family", "r", *CODES, "default"]


def _rows(path: Path) -> Iterator[list[object]]:
    """Real bits a value, parameters included."""
    excerpt = Excerpt([np.load(path)], [], complete=True)
    (matrix,) = excerpt.matrices
    sample, name = Sample(matrix), "{}, {:,} × {:,}".format(path.stem, *matrix.shape)
    for family in (POISSON, GEOMETRIC, FIXED_VARIANCE):
        entries = [measure([sample], r) for r in fixed_requests(family) if not r.symmetric]
        cells = [f"{entry.real_bits / matrix.size:.4f}" for entry in entries]
        cells += [""] * (len(CODES) - len(cells))
        yield [name, FAMILIES[family], f"{entries[0].variance_ratio:.3g}", *cells, ""]
        name = ""
    sizes = [8 * len(encode_matrix(matrix, code_request(model, {}))) for model in CODES]
    sizes.append(level_bits(excerpt, "default"))
    yield ["", "all chosen", "", *(f"{bits / matrix.size:.4f}" for bits in sizes)]


def run(corpus: Path | None) -> None:
    tables = {"sample counts": sorted(SAMPLES.glob("flights-per-*.npy"))}
    if corpus is not None:
        tables["corpus counts"] = sorted(corpus.glob("counts-*.npy"))
    for name, paths in tables.items():
        if not paths:
            raise SystemExit(f"{corpus} has no counts-*.npy; python -m corpora.build makes them")
        rows = (row for path in paths for row in _rows(path))
        publish(name, f"Bits a value on the {name}", HEADER, rows)
