"""The strong engine's loop, for both directions."""

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import bit_length, clamp, get, put, to_int
from squashcomp.models.canvas import Canvas, is_absent, open_row, row_start, stand_in
from squashcomp.models.mixing.axis import Axis, locate, number_of
from squashcomp.models.mixing.contexts import Contexts, prepare, remember
from squashcomp.models.mixing.forecast import Forecaster, begin_row, forecast, observe
from squashcomp.models.mixing.mixer import Mixer
from squashcomp.models.mixing.questions import MAX_COUNT, Start, code_integer
from squashcomp.models.mixing.senses import MEDIUM
from squashcomp.rangecoder.compiled import Stream, resume, suspend

_CELL_SCALES = 0.9  # cells are between this and twice this many scales wide
_PHASES = 4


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
    senses = forecaster.senses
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
            centre, scale = made.centre, made.scale
            nearest, cell_bits, phase = axis.origin, 0, 0
            if not axis.logarithmic:
                bounded = clamp(centre, axis.lowest, axis.highest)
                nearest, spacing = locate(axis, bounded)
                cell = clamp(scale * _CELL_SCALES / spacing, 0.0, float(MAX_COUNT >> 2))
                cell_bits = bit_length(to_int(cell))
                within = (
                    (nearest & (1 << cell_bits) - 1)
                    + 0.5
                    + (bounded - number_of(axis, nearest)) / spacing
                )
                phase = to_int(clamp(within * _PHASES / (1 << cell_bits), 0.0, _PHASES - 1.0))
            prepare(contexts, past, at, senses.neighbours, column, clock, (centre, scale, phase))
            start = Start(nearest, cell_bits, halvings, centre)
            coder, integer = code_integer(
                coder,
                mixer,
                contexts,
                forecaster.network,
                forecaster.experts,
                axis,
                start,
                get(canvas.values, index),
            )
            put(canvas.values, index, integer)
            number = number_of(axis, integer)
            put(past, at, number)
            remember(
                contexts,
                clock,
                integer,
                observe(forecaster, made, (at, column), row, clock, number),
            )
            clock += 1
    suspend(coder)
