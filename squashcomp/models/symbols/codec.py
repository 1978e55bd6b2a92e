"""A plane ⇄ bytes under the symbol model, given a recipe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.compiler.memory import aligned_zeros
from squashcomp.container.fields import FieldReader
from squashcomp.entropy.range_coder import RangeBuffer, is_full, writing_buffer
from squashcomp.errors import require
from squashcomp.models.common.payload import Payload, open_payload
from squashcomp.models.plane import Ints, Plane, PlaneSpec
from squashcomp.models.symbols.loop import SymbolState, code_symbols, fresh_state
from squashcomp.models.symbols.recipe import MAX_SPAN, OWN_SERIES, VALUE, Recipe, series_count

# Frozen: stored files depend on these constants.
NAME, USES_LINKS, WRAPS = "symbols", True, False
_FOLDING = 0x2545F4914F6CDD1D  # odd, so that the top half of a product depends on every bit

# Free: these are no part of the format.
_WORDS_EACH, _RAW_BYTES_EACH, _SPARE_WORDS = 2, 4, 16


class SymbolHistory:
    """Every series that a term may read. A series' gaps are closed; a picture keeps its shape."""

    def __init__(self, spec: PlaneSpec, reach: int) -> None:
        self._spec, self._closed = spec, len(spec.shape) == 1
        self.length = spec.count if self._closed else spec.size
        self.first = reach + 1
        self.rows = aligned_zeros((series_count(spec), self.first + self.length), np.int32)
        gaps = None if self._closed else spec.absent
        self._absent = np.zeros(0, np.bool_) if gaps is None else gaps.flatten()
        linked = [column * _FOLDING >> 32 for column in spec.contexts]
        linked += [np.rint(np.clip(column, -MAX_SPAN, MAX_SPAN)) for column in spec.references]
        for series, column in enumerate(linked, OWN_SERIES):
            self._fill(series, column)

    @classmethod
    def of(cls, symbols: Ints, spec: PlaneSpec, reach: int) -> "SymbolHistory":
        history = cls(spec, reach)
        history._fill(VALUE, symbols)
        if len(history._absent):  # they may hold anything, and a trial may look back at them
            history.series(VALUE)[history._absent] = 0
        return history

    def _fill(self, series: int, values: NDArray[Any]) -> None:
        self.series(series)[:] = self._spec.present(values) if self._closed else values.ravel()

    def series(self, series: int) -> NDArray[Any]:
        return self.rows[series, self.first :]

    def code(self, buffer: RangeBuffer, state: SymbolState, stretch: range) -> None:
        first, end = self.first + stretch.start, self.first + stretch.stop
        code_symbols(buffer, state, self._absent, first, end)

    def symbols(self) -> Ints:
        symbols = self.series(VALUE).astype(np.int64)
        spec = self._spec
        return spec.spread_out(symbols) if self._closed else symbols.reshape(spec.shape)


def buffer_for(count: int) -> RangeBuffer:
    return writing_buffer(_WORDS_EACH * count + _SPARE_WORDS, _RAW_BYTES_EACH * count)


def _reach(recipe: Recipe) -> int:
    return max((term.lag for context in recipe.contexts for term in context), default=0)


def symbols_of(plane: Plane, lowest: int, span: int) -> tuple[Ints, Ints]:
    """The values counted from the lowest. If any lie outside the span, its last symbol stands for
    them and for itself, and they are listed too."""
    symbols = plane.values - lowest
    if lowest <= plane.bounds[0] and int(plane.bounds[1]) <= lowest + span:
        return symbols, np.zeros(0, np.int64)
    wild = (plane.values < lowest) | (plane.values >= lowest + span)
    symbols[wild] = span
    return symbols, plane.values[plane.spec.among_present(wild)]


def encode(plane: Plane, recipe: Recipe) -> bytes | None:
    """None if the model does so badly that its output does not fit."""
    symbols, wild = symbols_of(plane, recipe.lowest, recipe.span)
    history = SymbolHistory.of(symbols, plane.spec, _reach(recipe))
    payload = Payload(buffer_for(history.length))
    recipe.write(payload.header)
    payload.header.uint(len(wild))
    for value in wild.tolist():
        payload.header.sint(value)
    payload.end_parameters()
    history.code(payload.buffer, fresh_state(recipe, history.rows), range(history.length))
    return None if is_full(payload.buffer) else payload.getvalue()


def decode(fields: FieldReader, spec: PlaneSpec) -> Ints:
    header, buffer = open_payload(fields)
    recipe = Recipe.read(header, spec)
    wild = [header.sint() for _ in range(header.uint(header.remaining, "a count of wild values"))]
    header.finish()
    history = SymbolHistory(spec, _reach(recipe))
    history.code(buffer, fresh_state(recipe, history.rows), range(history.length))
    values = history.symbols()
    places = np.flatnonzero(spec.among_present(values == recipe.span)) if wild else ()
    require(len(places) == len(wild), "a count of wild values is out of range")
    values += recipe.lowest
    values.put(places, wild)
    return values


def describe(fields: FieldReader) -> int:
    return fields.uint()
