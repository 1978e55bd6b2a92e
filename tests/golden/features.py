"""Inputs for golden files that between them use every model, transform and file format."""

from pathlib import Path

import numpy as np

from corpora import kinds
from corpora.sources import Source
from squashcomp.codes.request import FAMILIES
from squashcomp.container.ml_types import ML_TYPES, ml_type
from tests import repeats
from tests import specimens as make
from tests.golden import eight_tracks

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"

SIZES = {
    "extreme_digits": 2400,
    "wide_floats": 200,
    "widened": 400,
    "chain": 8000,
    "rare_events": 20_000,
    "clock": 20_000,
}
AT_MAX = ("resonance", "channels", "picture", "counts", "stretched", "records")

# How each array is made, and a parameter that its copies must have set.
COPIED = {
    "copies-of-columns": (repeats.looked_up_rows, "transposed"),
    "copies-of-changes": (repeats.shifted_phrases, "differenced"),
    "copies-in-place": (repeats.stamped_picture, "in_place"),
    "copies-of-tiles": (repeats.tiles, "count"),
}
SYMBOLS = {
    "symbols-regions": repeats.labelled_regions,
    "symbols-times": repeats.clustered_times,
    "symbols-linked": repeats.decided_column,
}


def _tones():
    """Long enough for the long filters, and quiet enough to be small."""
    time = np.arange(21_000)
    tones = sum(np.sin(time * pitch) for pitch in np.linspace(0.02, 0.5, 24))
    return np.rint(tones * 0.4).astype("i2")


def inputs():
    """(name, data, options)"""
    for name in kinds.KINDS:
        yield name, kinds.generate(name, SIZES.get(name, 3200)), {}
    for name in AT_MAX:
        yield (
            f"{name}-max",
            kinds.generate(name, 12_000 if name != "records" else 600),
            {"level": "max"},
        )
    yield "tones-max", _tones(), {"level": "max"}
    yield "walk-fast", kinds.generate("walk", 3200), {"level": "fast"}
    yield "list", kinds.generate("walk", 8), {}
    yield "short-series", kinds.generate("resonance", 300), {}
    yield "short-picture", kinds.generate("picture", 400), {}
    yield "short-counts", kinds.generate("counts", 400), {}
    yield "complex", kinds.generate("decimals", 200).view("c16").astype(">c16"), {}
    yield "fortran", np.asfortranarray(kinds.generate("channels", 400)), {}
    each_type = np.dtype([(name, ml_type(name)) for name in ML_TYPES])
    yield "ml-types", make.walk((20, each_type.itemsize), "u1").view(each_type).ravel(), {}
    weights = np.random.default_rng(0).normal(0, 4, 3000)
    yield "bfloat16-bits", weights.astype(ml_type("bfloat16")).view("u2"), {}
    yield "float16-bits", weights.astype("f2").view("i2"), {}
    yield "equal-columns", np.rec.fromarrays([weights[:40], weights[40:80], weights[:40]]), {}
    yield "many-fields", make.walk((2, 150), "i4").view(",".join(["i4"] * 150)), {}
    for name, case in eight_tracks.CASES.items():
        yield name, case.make(np.random.default_rng(0)), {"level": case.level}
    for name, (make_array, _) in COPIED.items():
        yield name, make_array(np.random.default_rng(0)), {"level": "fast"}
    for name, make_array in SYMBOLS.items():
        yield name, make_array(np.random.default_rng(0)), {}

    for family in FAMILIES:
        source = Source(family)
        for code in make.CODES[:3]:
            yield f"{code}-{family}", source.draw((60, 2)), {"model": code, **source.fixed}
    for code in make.CODES[3:]:
        for symmetric in False, True:
            name = code + "-symmetric" * symmetric
            yield (
                name,
                Source("normal_fixed_variance").draw((60, 2)),
                {"model": code, "symmetric": symmetric},
            )

    stereo = make.walk((300, 2), "i4")
    yield "npy", make.npy_bytes(stereo), {}
    yield "wav", make.wav_bytes(stereo.astype("i2"), after=make.chunk(b"LIST", b"notes")), {}
    yield "wav-24-bit", make.wav_bytes(stereo, int24=True, extensible=True), {}
    yield "raw", stereo.tobytes() + b"\1", {"dtype": "<i4", "channels": 2}
    yield "text", make.prose_bytes(1500), {}
    yield "text-fast", make.prose_bytes(1500), {"level": "fast"}
    yield "text-max", make.prose_bytes(1500) + make.table_bytes(40), {"level": "max"}
    yield "noise", np.random.default_rng(0).bytes(40), {}
    weather = (SAMPLES / "airport-weather.csv").read_bytes()
    yield "table", weather, {}
    yield "table-max", weather, {"level": "max"}
    yield "table-semicolons", make.table_bytes(80).replace(b",", b";").replace(b".", b","), {}
    yield (
        "table-bayes",
        b"".join(b"%d\n" % n for n in Source("poisson").draw(80)),
        {"model": "bayes"},
    )
    yield "writer", make.walk((200, 2)), {"flush_at": [120]}
