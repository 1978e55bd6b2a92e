"""A model or a transform is one module, listed once."""

import sys
import types

import numpy as np
import pytest

from squashcomp.models.plane import PlaneSpec
from squashcomp.payload import ids
from squashcomp.payload.arrays import AS_COLUMNS
from squashcomp.payload.planes import branch, decode_plane, describe_plane, leaf, uses_links
from squashcomp.transforms.masks import Constant
from squashcomp.transforms.steps import Step


def test_no_id_is_used_twice():
    used = [*ids.MODELS, *ids.TRANSFORMS, *AS_COLUMNS]
    assert len(set(used)) == len(used)


@pytest.mark.parametrize("model_id", [3200, 3201])
def test_a_model_needs_only_its_line_in_the_list(monkeypatch, model_id):
    model = types.ModuleType(f"model_{model_id}")
    model.NAME, model.USES_LINKS = "bytes", bool(model_id % 2)
    model.decode = lambda fields, spec: np.array(list(fields.rest()))
    model.describe = lambda fields: 1
    monkeypatch.setitem(sys.modules, model.__name__, model)
    monkeypatch.setitem(ids.MODELS, model_id, model.__name__)

    payload = branch(Step(10, 0), [branch(Constant(0), []), leaf(model, b"\1\2\3")])
    assert decode_plane(payload, PlaneSpec((3,))).tolist() == [10, 20, 30]
    (part,) = describe_plane(payload, "")
    assert (part.transform, part.model, part.coded_bytes) == ("step", "bytes", 2)
    assert uses_links(payload) == model.USES_LINKS
