"""The golden files use all that a decoder can do."""

from unittest import mock

import pytest

import squashcomp
from squashcomp.payload.ids import MODELS, TRANSFORMS, load_model
from squashcomp.transforms.copies import Copies
from tests import specimens as make
from tests.golden.eight_tracks import CASES
from tests.golden.features import COPIED, SYMBOLS
from tests.golden.manifest import folder_of, golden_files
from tests.models.traits import linear_planes, traits_of


@pytest.mark.parametrize("name", CASES)
def test_it_uses_eight_tracks_as_its_name_says(name):
    with linear_planes() as planes:
        squashcomp.decompress((folder_of(1) / f"{name}.sqz").read_bytes())
    assert any(traits_of(*plane) >= CASES[name].traits | {"eight tracks"} for plane in planes)


@pytest.mark.parametrize("name", COPIED)
def test_its_copies_are_as_its_name_says(name):
    with mock.patch.object(Copies, "join", autospec=True, side_effect=Copies.join) as join:
        squashcomp.decompress((folder_of(2) / f"{name}.sqz").read_bytes())
    assert any(getattr(call.args[0], COPIED[name][1]) for call in join.call_args_list)


@pytest.mark.parametrize("name", SYMBOLS)
def test_it_uses_the_symbol_model(name):
    parts = make.info((folder_of(2) / f"{name}.sqz").read_bytes()).parts
    assert "symbols" in {part.model for part in parts}


def test_every_model_transform_and_format_has_a_golden_file():
    streams = [make.info(path.read_bytes()) for path in golden_files()]
    assert {stream.kind for stream in streams} == {"array", "npy", "wav", "raw", "table", "bytes"}
    parts = [part for stream in streams for part in stream.parts]
    models = {part.model for part in parts}
    general = {"stored", "deflate", "lzma", "zstd", "cm"}
    assert models >= {load_model(each).NAME for each in MODELS} | general
    assert all(any(code in model for model in models) for code in make.CODES)
    steps = models | {step.split(" (")[0] for part in parts for step in part.transform.split(" > ")}
    assert steps >= {transform.NAME for transform in TRANSFORMS.values()}
