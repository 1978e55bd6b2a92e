"""The strong engine's loop, for both directions."""

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import bit_length, clamp, get, put, to_int
from squashcomp.models.canvas import Canvas, is_absent, open_row, row_start, stand_in
from squashcomp.models.mixing.axis import Axis, locate, number_of
from squashcomp.models.mixing.contexts import Contexts, Guess, prepare, remember
from squashcomp.models.mixing.forecast import Forecaster, begin_row, forecast, observe
from squashcomp.models.mixing.mixer import Mixer
from squashcomp.models.mixing.questions import MAX_COUNT, Start, code_integer
from squashcomp.models.mixing.senses import MEDIUM
from squashcomp.rangecoder.compiled import Stream, resume, suspend

_CELL_SCALES = 0.9  # cells are between this and twice this many scales wide
_PHASES = 4


@inline
def _find_cell(axis: Axis, centre: float, scale: float) -> tuple[int, int, int]:
    """The predicted integer, log2 of the width of a cell, and where in its cell the centre lies."""
    if axis.logarithmic:
        return axis.origin, 0, 0
    bounded = clamp(centre, axis.lowest, axis.highest)
    nearest, spacing = locate(axis, bounded)
    width = clamp(scale * _CELL_SCALES / spacing, 0.0, float(MAX_COUNT >> 2))
    cell_bits = bit_length(to_int(width))
    beyond = (bounded - number_of(axis, nearest)) / spacing
    within = (nearest & (1 << cell_bits) - 1) + 0.5 + beyond
    phase = to_int(clamp(within * _PHASES / (1 << cell_bits), 0.0, _PHASES - 1.0))
    return nearest, cell_bits, phase


@kernel
def code_plane(
    stream: Stream,
    canvas: Canvas,
    axis: Axis,
    forecaster: Forecaster,
    contexts: Contexts,
    mixer: Mixer,
    halvings: int,
) -> None:
    """`canvas.values` count up from the least. Both sides draw the canvas as they go."""
    coder, past, clock = resume(stream), canvas.past, 0
    senses, network, experts = forecaster.senses, forecaster.network, forecaster.experts
    for row in range(canvas.rows):
        open_row(canvas, row)
        begin_row(forecaster, canvas, row)
        for column in range(canvas.width):
            at, index = row_start(canvas, row) + column, row * canvas.width + column
            if is_absent(canvas, index):
                put(past, at, stand_in(canvas, row, at))
                put(senses.errors, at, get(senses.averages, MEDIUM))
                continue
            made = forecast(forecaster, past, at, column)
            nearest, cell_bits, phase = _find_cell(axis, made.centre, made.scale)
            guess = Guess(made.centre, made.scale, phase)
            prepare(contexts, past, at, senses.neighbours, column, clock, guess)
            start, given = (
                Start(nearest, cell_bits, halvings, made.centre),
                get(canvas.values, index),
            )
            coder, integer = code_integer(
                coder, mixer, contexts, network, experts, axis, start, given
            )
            put(canvas.values, index, integer)
            number = number_of(axis, integer)
            put(past, at, number)
            error = observe(forecaster, made, (at, column), row, clock, number)
            remember(contexts, clock, integer, error)
            clock += 1
    suspend(coder)
