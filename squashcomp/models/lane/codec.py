"""A payload → a plane. One kernel reads the parameters, checks them, and restores the values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.arena import Arena, open_arena, run_in_arena, shortfall, take
from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import get, put, to_int, wrapping_add
from squashcomp.compiler.memory import scratch
from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import RangeBuffer, read_buffer
from squashcomp.errors import require
from squashcomp.models.lane.decoding import restore, take_source
from squashcomp.models.lane.history import (
    extent_of,
    prepare_taps,
    take_history,
)
from squashcomp.models.lane.limits import is_sound
from squashcomp.models.lane.params import (
    FIELDS,
    QUAD,
    TALLIES,
    Stencils,
    code_lists,
    code_params,
    code_stencil,
    take_lists,
)
from squashcomp.models.lane.predictor import (
    draw_references,
    prepare_predictor,
    take_predictor,
)
from squashcomp.models.lane.scale import (
    prepare_scale,
    take_scale,
)
from squashcomp.models.lane.tables import fill_slots, read_tables, take_tables
from squashcomp.models.lane.tiling import (
    Items,
    items_of,
    take_leg,
    tiling_of,
)
from squashcomp.models.lane.tokens import token_count
from squashcomp.models.plane import Floats, Ints, PlaneSpec

# Frozen: stored files depend on these constants.
NAME, USES_LINKS, WRAPS = "lane", True, True

# The types of values and of predictions, in the narrow engine and in the wide one.
PRECISIONS: list[tuple[Any, Any]] = [
    (np.dtype("i4"), np.dtype("f4")),
    (np.dtype("i8"), np.dtype("f8")),
]

# Free: these are no part of the format.
NO_MASK = items_of(np.zeros(0, np.uint8))
NO_REFERENCES = np.zeros((0, 0))
_NONSENSE = -1
_ARENA_BYTES_EACH, _MOST_GUESSED = 8, 1 << 19  # beyond that, a second call is no loss


def mask_items(spec: PlaneSpec) -> Items:
    return NO_MASK if spec.absent is None else items_of(np.ascontiguousarray(spec.absent))


def given_rows(spec: PlaneSpec) -> Floats:
    return np.array(spec.references) if spec.references else NO_REFERENCES


@inline
def _accumulate(numbers: Ints) -> None:
    for index in range(1, len(numbers)):
        put(numbers, index, wrapping_add(get(numbers, index - 1), get(numbers, index)))


@kernel
def _decode(
    arena: Arena,
    buffer: RangeBuffer,
    coded: NDArray[np.uint8],
    absent: Items,
    references: Floats,
    out: Items,
    integer: Any,
    real: Any,
) -> int:
    open_arena(arena)
    tallies, size = take(arena, TALLIES, np.int64), len(out.data) // out.itemsize
    params, sound = code_params(buffer, tallies, take(arena, FIELDS, np.int64))
    if not sound:
        return _NONSENSE
    stencils = Stencils(
        take(arena, 2 * QUAD * params.quads, np.int64), take(arena, 2 * params.scale_taps, np.int64)
    )
    code_stencil(buffer, tallies, stencils.predictor)
    code_stencil(buffer, tallies, stencils.scale)
    tiling = tiling_of(params, size)
    values = extent_of(tiling, stencils.predictor, params.reference_rows, len(references), False)
    sizes = extent_of(tiling, stencils.scale, params.reference_rows, to_int(0), False)
    leg = take_leg(arena, absent, integer)
    if not is_sound(params, tiling, size, values, sizes, leg.values.itemsize):
        return _NONSENSE

    lists = take_lists(arena, params, tiling.starts)
    past = take(arena, values.size if params.quads else 0, real)
    history = take_history(arena, past, values, stencils.predictor)
    predictor = take_predictor(arena, params, tiling, real)
    scale, tables = (
        take_scale(arena, params, sizes, stencils.scale),
        take_tables(arena, params),
    )
    source = take_source(arena, params, coded)
    if shortfall(arena):
        return shortfall(arena)

    code_lists(buffer, tallies, params, lists)
    _accumulate(lists.anchors)
    _accumulate(lists.levels)
    if not read_tables(tables, params, lists, token_count(params, 8 * leg.values.itemsize)):
        return _NONSENSE
    if params.quads:
        if not prepare_predictor(predictor, params, lists):
            return _NONSENSE
        draw_references(history, tiling, references)
        prepare_taps(history)
    fill_slots(source.slots, tables, params)
    prepare_scale(scale, params, lists)
    restore(params, tiling, lists, source, scale, predictor, history, leg, (coded, absent, out))
    return 0


def decode(fields: FieldReader, spec: PlaneSpec) -> NDArray[Any]:
    length, wide = divmod(fields.uint(), 2)
    stored, coded = fields.raw(length), np.frombuffer(fields.rest().toreadonly(), np.uint8)
    itemsize = spec.dtype.itemsize
    data = scratch(spec.size * itemsize)[: spec.size * itemsize]
    given = mask_items(spec), given_rows(spec), Items(data, itemsize, 1), *PRECISIONS[wide]

    def attempt(arena: Arena) -> int:
        return _decode(arena, read_buffer(FieldReader(stored)), coded, *given)

    extra = min(_ARENA_BYTES_EACH * spec.size, _MOST_GUESSED)
    require(run_in_arena(attempt, extra=extra) == 0, "the lane engine's parameters make no sense")
    return np.ndarray(spec.shape, spec.dtype, data)


def describe(fields: FieldReader) -> int:
    return fields.uint() // 2
