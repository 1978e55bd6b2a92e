"""The id of every model and transform. They share one range, and 7 is `arrays.AS_COLUMNS`.

An id keeps its meaning for ever. Give a new model or transform any unused one from 34.
"""

import functools
from importlib import import_module
from typing import Any, Protocol, cast

from numpy.typing import NDArray

from squashcomp.container.fields import FieldReader
from squashcomp.models.plane import PlaneSpec
from squashcomp.transforms.base import Transform
from squashcomp.transforms.copies import Copies
from squashcomp.transforms.dictionary import Dictionary
from squashcomp.transforms.digits import PrintedSingles, Significant, Widened
from squashcomp.transforms.float_bits import FixedPoint, Ordered
from squashcomp.transforms.masks import Constant, Masked, Sparse
from squashcomp.transforms.repeats import Repeats, Runs
from squashcomp.transforms.scaled import Scaled
from squashcomp.transforms.small_floats import SmallFloats
from squashcomp.transforms.steps import Difference, Step

# Frozen: stored files depend on these constants.
MODELS = {  # modules, each loaded when a stream first names it
    0: "squashcomp.models.raw",
    1: "squashcomp.models.listing",
    2: "squashcomp.models.short",
    3: "squashcomp.models.retired.linear.codec",
    4: "squashcomp.models.mixture.codec",
    5: "squashcomp.models.lane.codec",
    6: "squashcomp.models.symbols.codec",
}
TRANSFORMS: dict[int, type[Transform]] = {
    8: Constant,
    9: Sparse,
    10: Runs,
    11: Masked,
    12: Dictionary,
    13: Repeats,
    14: Step,
    15: Difference,
    16: Scaled,
    17: Widened,
    18: Significant,
    19: Ordered,
    20: FixedPoint,
    21: PrintedSingles,
    32: Copies,
    33: SmallFloats,
}


class Model(Protocol):
    """What a model's module has."""

    __name__: str
    NAME: str  # for `info`
    USES_LINKS: bool  # whether it looks at the references or the contexts of a spec
    WRAPS: bool  # whether it decodes straight into narrow integers

    def decode(self, fields: FieldReader, spec: PlaneSpec) -> NDArray[Any]:
        """The values, contiguous. The spec has at least one integer. The fields are untrusted."""

    def describe(self, fields: FieldReader) -> int:
        """How many bytes after those that this reads are parameters."""


@functools.cache
def load_model(model_id: int) -> Model:
    return cast(Model, import_module(MODELS[model_id]))


@functools.cache
def id_of(listed: str | type[Transform]) -> int:
    return next(key for key, value in (MODELS | TRANSFORMS).items() if value == listed)
