"""`max_bytes` limits the planes that are decoded, and the encoder keeps within that."""

import io

import numpy as np
import pytest

import squashcomp
from bench.hard_inputs import all_exponents, layered_floats, nested_outliers, nested_steps
from corpora.kinds import generate
from squashcomp.models import raw
from squashcomp.payload import arrays, planes
from squashcomp.payload.ids import id_of
from squashcomp.payload.planes import MAX_DEPTH, SIDE_DEPTH, branch
from squashcomp.pipeline.streams import decompress_stream
from squashcomp.search import planner
from squashcomp.transforms.masks import Constant
from squashcomp.transforms.steps import Step
from tests import specimens as make

ZERO = branch(Constant(0), [])


def bushy(depth=0):
    """Zeros, as a tree of 553 planes."""
    if depth > MAX_DEPTH:
        return ZERO
    return branch(Step(2, 0), [bushy(depth + SIDE_DEPTH), bushy(depth + 1)])


@pytest.fixture(autouse=True)
def without_the_net(monkeypatch):
    """A general compressor would beat these wasteful trees."""
    monkeypatch.setattr("squashcomp.search.net.general_rival", lambda *args: None)


def packed_as(tree, array, monkeypatch):
    monkeypatch.setattr("squashcomp.search.arrays.encode_plane", lambda plane, level: tree)
    return squashcomp.compress(array)


@pytest.fixture
def decoded(monkeypatch):
    """The size of each plane that is decoded."""
    sizes, decode = [], planes.decode_plane

    def counting(payload, spec, depth=0):
        sizes.append(spec.size * (payload[0] != id_of(raw.__name__)))
        return decode(payload, spec, depth)

    monkeypatch.setattr(planes, "decode_plane", counting)
    monkeypatch.setattr(arrays, "decode_plane", counting)
    return sizes


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_a_crafted_tree_is_refused_early(monkeypatch, decoded, dtype):
    array = np.zeros(5000, dtype)
    packed = packed_as(bushy(), array, monkeypatch)
    decoded.clear()
    with pytest.raises(squashcomp.InputError, match="more work to decode than max_bytes allows"):
        squashcomp.decompress(packed, max_bytes=array.nbytes)
    assert sum(decoded[:-1]) == 64 * array.nbytes
    make.assert_exact(squashcomp.decompress(packed), array)


@pytest.mark.parametrize("threads", [1, 2])
def test_blocks_and_threads_share_one_budget(monkeypatch, threads):
    array = np.zeros(64 * 400, "u1")
    with make.small_blocks(6400):
        packed = packed_as(bushy(), array, monkeypatch)
    assert make.info(packed).blocks == 4
    enough = 553 * 400
    make.assert_exact(squashcomp.decompress(packed, threads=threads, max_bytes=enough), array)
    with pytest.raises(squashcomp.InputError, match="more work"):
        squashcomp.decompress(packed, threads=threads, max_bytes=enough - 1)
    with pytest.raises(squashcomp.InputError, match="more work"):
        decompress_stream(io.BytesIO(packed), io.BytesIO(), threads=threads, max_bytes=enough - 1)


@pytest.mark.parametrize("hard", [all_exponents, layered_floats, nested_outliers, nested_steps])
def test_deep_trees_of_the_encoder_fit_their_own_size(hard):
    array = hard(np.random.default_rng(0), 1 << 15)
    packed = squashcomp.compress(array)
    make.assert_exact(squashcomp.decompress(packed, max_bytes=array.nbytes), array)


@pytest.mark.parametrize("most", [2, 3, 6])
def test_the_planner_stops_at_its_budget(monkeypatch, decoded, most):
    array = np.where(np.arange(20_000) % 97, generate("odd_decimals", 20_000), np.nan)
    squashcomp.compress(array)
    assert sum(decoded) > 6 * array.size
    decoded.clear()
    monkeypatch.setattr(planner, "PLANES_PER_TREE", most)
    squashcomp.compress(array)
    assert array.size < sum(decoded) <= most * array.size
