"""Streams mean the same on a processor without vector extensions or fused multiply-add."""

import io
import pickle

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

import squashcomp
from corpora.kinds import generate
from corpora.sources import Source
from squashcomp.pipeline.describe import describe_stream
from squashcomp.search.lane.trial import finish
from tests import specimens as make
from tests.models.lane.specimens import RECIPES, recipe, specimen
from tests.processes import ROOT, run

PLAIN_CPU = {"NUMBA_CPU_NAME": "generic", "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA"}
# Without the empty list of features, numba would add those of this processor.
AVX2_CPU = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}
has_avx2 = pytest.mark.skipif(not get_host_cpu_features().get("avx2"), reason="needs AVX2")
SAMPLES = ROOT / "corpora" / "samples"

# The data, the options, and a model that the stream must use.
CASES = {
    "short": (generate("walk", 500), {}, "short"),
    "fast": (generate("resonance", 20_000), {"level": "fast"}, "lane"),
    "channels": (generate("channels", 40_000), {}, "lane"),
    "picture": (generate("picture", 40_000), {}, "lane"),
    "floats": (generate("scaled_readings", 20_000), {}, "lane"),
    "symbols": (generate("chain", 20_000), {}, "symbols"),
    "max on a picture": (generate("picture", 20_000), {"level": "max"}, "mixture"),
    "max on a series": (generate("smooth_floats", 20_000), {"level": "max"}, "mixture"),
    "table": ((SAMPLES / "airport-weather.csv").read_bytes(), {}, "short"),
    "alpha0": (Source("normal_fixed_variance", 100).draw((200, 3)), {"model": "alpha0"}, "alpha0"),
} | {
    f"{model} {source.family}": (source.draw(500), {"model": model, "family": source.family}, model)
    for model, source in [
        ("squashed", Source("poisson", 100, 4)),
        ("plugin", Source("gamma_fixed_shape", 100)),
        ("bayes", Source("normal_fixed_mean", 100)),
    ]
}

READ_AND_WRITE = """
    import pickle
    import sys
    from pathlib import Path

    from numba.core.registry import cpu_target

    import squashcomp

    exchange = Path(sys.argv[1])
    results = {
        name: (squashcomp.decompress(packed), squashcomp.compress(data, **options))
        for name, (data, options, packed) in pickle.loads(exchange.read_bytes()).items()
    }
    exchange.write_bytes(pickle.dumps(results))
    print(cpu_target.target_context.codegen().magic_tuple()[1])
"""

READ_AND_WRITE_LANES = """
    import pickle
    import sys
    from pathlib import Path

    from numba.core.registry import cpu_target

    from squashcomp.container.fields import FieldReader
    from squashcomp.models.lane.codec import decode
    from squashcomp.search.lane.trial import finish
    from tests.models.lane.specimens import coding_of

    exchange = Path(sys.argv[1])
    results = {
        name: (decode(FieldReader(payload), plane.spec), finish(coding_of(plane, budget)))
        for name, (plane, budget, payload) in pickle.loads(exchange.read_bytes()).items()
    }
    exchange.write_bytes(pickle.dumps(results))
    print(*cpu_target.target_context.codegen().magic_tuple()[1:])
"""


def models_in(packed):
    (stream,) = describe_stream(io.BytesIO(packed))
    return {part.model.split()[0] for part in stream.parts}


def test_each_processor_reads_what_the_other_wrote(tmp_path):
    exchange = tmp_path / "exchange.pickle"
    ours = {
        name: (data, options, squashcomp.compress(data, **options))
        for name, (data, options, _) in CASES.items()
    }
    exchange.write_bytes(pickle.dumps(ours))
    assert run(READ_AND_WRITE, exchange, **PLAIN_CPU) == ["generic"]
    results = pickle.loads(exchange.read_bytes())
    for name, (data, _, model) in CASES.items():
        restored, theirs = results[name]
        make.assert_exact(restored, data)
        make.assert_exact(squashcomp.decompress(theirs), data)
        assert model in models_in(ours[name][2]) & models_in(theirs), name


@pytest.mark.parametrize(
    "cpu", [PLAIN_CPU, pytest.param(AVX2_CPU, marks=has_avx2)], ids=["generic", "avx2"]
)
def test_the_lane_engine_writes_the_same_bytes_and_reads_them(cpu, tmp_path):
    """The specimens use every feature of the engine."""
    exchange = tmp_path / "exchange.pickle"
    ours = {name: (*recipe(name), finish(specimen(name)[1])) for name in RECIPES}
    exchange.write_bytes(pickle.dumps(ours))
    assert run(READ_AND_WRITE_LANES, exchange, **cpu) == [cpu["NUMBA_CPU_NAME"]]
    results = pickle.loads(exchange.read_bytes())
    for name, (plane, _, _) in ours.items():
        assert np.array_equal(plane.spec.present(results[name][0]), plane.present), name
    assert [name for name in ours if results[name][1] != ours[name][2]] == []
