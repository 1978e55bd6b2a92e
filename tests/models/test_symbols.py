"""The symbol model: exact under any recipe, small on symbols, and safe on nonsense."""

import contextlib
import hashlib
import lzma
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import squashcomp
from corpora.kinds import generate
from squashcomp.container.fields import FieldReader
from squashcomp.errors import CorruptDataError
from squashcomp.models.plane import Plane, PlaneSpec
from squashcomp.models.symbols import codec
from squashcomp.models.symbols import recipe as limits
from squashcomp.models.symbols.recipe import Buckets, LinearGuess, Proposer, Recipe, Term
from squashcomp.payload.planes import decode_plane
from squashcomp.search.symbols import choice
from squashcomp.search.symbols.buckets import choose_buckets
from tests import repeats
from tests import specimens as make

pytestmark = pytest.mark.filterwarnings("error")


def size(array):
    packed = squashcomp.compress(array)
    assert squashcomp.decompress(packed).tobytes() == array.tobytes()
    return len(packed)


def decoded(payload, spec):
    return codec.decode(FieldReader(payload), spec)


def searched(plane):
    return choice.start_search(plane, plane.spec.size).encode(plane.spec.size)


def any_context(rng, spec, but=None):
    series = [each for each in range(limits.series_count(spec)) if each != but]
    chosen = rng.choice(series, rng.integers(4)).tolist()
    lags = (int(rng.integers(each < limits.PREDICTION, 20)) for each in chosen)
    return tuple(Term(*term, int(rng.choice([0, 0, 3]))) for term in zip(chosen, lags, strict=True))


def any_case(seed):
    rng = np.random.default_rng(seed)
    shape = [(900,), (30, 30), (3, 15, 20)][seed % 3]
    span = int(rng.choice([0, 1, 15, 16, 300, 1 << 20, limits.MAX_SPAN]))
    lowest = int(rng.choice([0, -77, -(2**63), 2**63 - 1 - span]))
    symbols = rng.choice(rng.integers(0, span + 1, rng.integers(1, 40)), 900)
    values = lowest + np.resize(symbols.repeat(rng.choice([1, 1, 70])), shape)
    if rng.random() < 0.3:
        values.flat[::97] = rng.integers(-(2**63), 2**63 - 1, 10)
    spec = PlaneSpec(shape, absent=rng.random(shape) < 0.2 if rng.random() < 0.4 else None)
    if len(shape) == 1:
        spec = replace(spec, contexts=(symbols * 3,), references=(rng.normal(size=900) * 1e12,))
    terms = any_context(rng, spec, but=limits.PREDICTION)
    proposers = range(rng.integers(limits.MAX_PROPOSERS + 1))
    recipe = Recipe(
        lowest,
        span,
        int(rng.integers(limits.MIN_TABLE_BITS, limits.most_table_bits(900) + 1)),
        int(rng.integers(limits.MAX_QUESTIONS + 1)),
        int(rng.integers(limits.MAX_DEPTH + 1)),
        int(rng.integers(limits.MAX_PACE + 1)),
        choose_buckets(rng.integers(-span, span + 1, 50) >> rng.integers(20), -span, span),
        LinearGuess(terms, tuple(rng.integers(-300, 300, len(terms)).tolist()), 99),
        tuple(Proposer(any_context(rng, spec), rng.random() < 0.5) for _ in proposers),
        tuple(any_context(rng, spec) for _ in range(limits.SELECTORS)),
    )
    return Plane(values, spec), recipe


def test_any_recipe_restores_any_plane():
    for seed in range(300):
        plane, recipe = any_case(seed)
        restored = decoded(codec.encode(plane, recipe), plane.spec)
        assert np.array_equal(plane.spec.present(restored), plane.present), seed


def test_the_arithmetic_is_fixed():
    steps = np.arange(6000)
    values = np.where(steps % 1000 < 300, 5, (steps * steps // 7) % 41 * (steps % 3) * 11)
    last = (Term(limits.VALUE, 1),)
    recipe = Recipe(
        *(0, 880, 12, 3, 5, 5),
        Buckets(-880, (7,) * 16),
        LinearGuess(last, (100,), 7),
        (Proposer(last), Proposer((Term(limits.RESIDUAL, 3),), True)),
        (last, (Term(limits.MAGNITUDE, 2),), (Term(limits.PREDICTION, 0, 2),)),
    )
    assert (
        hashlib.sha256(codec.encode(Plane.of(values), recipe)).hexdigest()[:16]
        == "baeb60c4a92546ad"
    )


def test_mangled_payloads_give_a_plane_or_a_refusal():
    rng, outcomes = np.random.default_rng(0), 0
    for seed in range(100):
        plane, recipe = any_case(seed)
        payload = codec.encode(plane, recipe)
        for _ in range(20):
            mangled = bytearray(payload[: rng.choice([len(payload), 70])])
            mangled[rng.integers(min(len(mangled), rng.choice([80, 9999])))] = rng.integers(256)
            with contextlib.suppress(CorruptDataError):
                assert decoded(mangled, plane.spec).shape == plane.spec.shape
                outcomes += 1
    assert 200 < outcomes < 1800


@pytest.mark.parametrize(
    ("term", "complaint"),
    [
        (Term(limits.VALUE, 0), "the value that it predicts"),
        (Term(limits.VALUE, 100), "lag is out of range"),
        (Term(limits.VALUE, 1, 32), "shift is out of range"),
    ],
)
def test_a_context_out_of_reach_is_refused(term, complaint):
    plane = Plane.of(np.arange(99) % 16)
    payload = codec.encode(plane, Recipe(0, 15, 10, 0, 0, 5, selectors=((term,), (), ())))
    with pytest.raises(CorruptDataError, match=complaint):
        decoded(payload, plane.spec)


def test_tables_out_of_proportion_to_the_plane_are_refused():
    plane, most = Plane.of(np.arange(99) % 16), limits.most_table_bits(99)
    largest, larger = (codec.encode(plane, Recipe(0, 15, most + more, 0, 0, 5)) for more in (0, 1))
    assert np.array_equal(decoded(largest, plane.spec), plane.values)
    with pytest.raises(CorruptDataError, match="a table's size is out of range"):
        decoded(larger, plane.spec)


def test_a_chain_of_second_order_costs_about_its_entropy():
    rng = np.random.default_rng(1)
    successors, values = rng.integers(0, 12, (12, 12, 2)), [0, 0]
    for coin in rng.integers(0, 2, 60_000):
        values.append(successors[values[-2], values[-1], coin])
    assert 8 * size(np.array(values, "u1")) < 1.06 * len(values)


def test_labelled_regions_take_less_than_under_xz():
    labels = repeats.labelled_regions(np.random.default_rng(2))
    assert size(labels) < len(lzma.compress(labels.tobytes()))


def test_a_column_that_two_others_decide_is_nearly_free():
    rng = np.random.default_rng(3)
    first, second = rng.integers(0, 12, (2, 30_000))
    values = rng.integers(0, 5000, (12, 12))[first, second]
    plane = Plane(values, PlaneSpec(values.shape, contexts=(first, second)))
    payload = searched(plane)
    assert np.array_equal(decode_plane(payload, plane.spec), values)
    assert len(payload) < 800


def test_a_wild_value_costs_only_itself():
    values = np.random.default_rng(4).choice([1, 60, 3600, 86_400], 20_000)
    spiked = values.copy()
    spiked[[5, 7000]] = -(2**62), 2**40
    plain, wild = (searched(Plane.of(each)) for each in (values, spiked))
    assert np.array_equal(decode_plane(wild, PlaneSpec(values.shape)), spiked)
    assert len(wild) < 1.05 * len(plain)


def test_intervals_in_far_clusters_cost_about_their_entropy():
    times = repeats.clustered_times(np.random.default_rng(6), 60_000)
    assert 8 * size(times) < 1.1 * (0.811 + np.log2(3)) * len(times)


@pytest.mark.parametrize("name", ["walk", "picture", "counts", "filled_picture", "decimals"])
def test_measurements_are_turned_away_before_any_trial(name, monkeypatch):
    monkeypatch.delattr(choice, "RecipeSearch")
    size(generate(name, 50_000))


def test_fast_never_uses_it_and_the_other_levels_do():
    times = repeats.clustered_times(np.random.default_rng(6))
    for level in make.LEVELS:
        parts = make.info(squashcomp.compress(times, level=level)).parts
        assert any(part.model == "symbols" for part in parts) == (level != "fast")


def test_a_tree_of_hopeful_planes_has_only_its_winner_encoded():
    with mock.patch.object(codec, "encode", wraps=codec.encode) as encode:
        size(repeats.clustered_times(np.random.default_rng(6)))
    assert encode.call_count == 1
