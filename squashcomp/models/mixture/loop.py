"""The mixture's loop, for both directions."""

from squashcomp.compiler.jit import inline, kernel
from squashcomp.compiler.machine import bit_length, clamp, get, put, to_int
from squashcomp.entropy.range_coder import RangeBuffer, resume, suspend
from squashcomp.models.common.padded_rows import (
    PaddedRows,
    is_absent,
    open_row,
    row_start,
    stand_in,
)
from squashcomp.models.mixture.axis import Axis, locate, number_of
from squashcomp.models.mixture.contexts import Guess, HashedContexts, prepare, remember
from squashcomp.models.mixture.error_features import MEDIUM
from squashcomp.models.mixture.forecast import Forecaster, begin_row, forecast, observe
from squashcomp.models.mixture.mixer import Mixer
from squashcomp.models.mixture.questions import MAX_COUNT, Start, code_integer

# Frozen: stored files depend on these constants.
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
    buffer: RangeBuffer,
    padded: PaddedRows,
    axis: Axis,
    forecaster: Forecaster,
    contexts: HashedContexts,
    mixer: Mixer,
    halvings: int,
) -> None:
    """`padded.values` count up from the least. Both sides draw the padded rows as they go."""
    coder, past, clock = resume(buffer), padded.past, 0
    features, network, experts = forecaster.features, forecaster.network, forecaster.experts
    for row in range(padded.rows):
        open_row(padded, row)
        begin_row(forecaster, padded, row)
        for column in range(padded.width):
            at, index = row_start(padded, row) + column, row * padded.width + column
            if is_absent(padded, index):
                put(past, at, stand_in(padded, row, at))
                put(features.errors, at, get(features.averages, MEDIUM))
                continue
            made = forecast(forecaster, past, at, column)
            nearest, cell_bits, phase = _find_cell(axis, made.centre, made.scale)
            guess = Guess(made.centre, made.scale, phase)
            prepare(contexts, past, at, features.neighbours, column, clock, guess)
            start, given = (
                Start(nearest, cell_bits, halvings, made.centre),
                get(padded.values, index),
            )
            coder, integer = code_integer(
                coder, mixer, contexts, network, experts, axis, start, given
            )
            put(padded.values, index, integer)
            number = number_of(axis, integer)
            put(past, at, number)
            error = observe(forecaster, made, (at, column), row, clock, number)
            remember(contexts, clock, integer, error)
            clock += 1
    suspend(coder)
