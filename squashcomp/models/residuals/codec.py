"""A plane's folded residuals ⇄ the rest of a payload, given a manner."""

from typing import NamedTuple

import numpy as np

from squashcomp.compiler.memory import aligned_zeros
from squashcomp.container.fields import FieldReader
from squashcomp.errors import require
from squashcomp.models.frame import Ints, Mask
from squashcomp.models.gamma_code import code_list
from squashcomp.models.geometry import Geometry
from squashcomp.models.payload import Payload
from squashcomp.models.residuals.adaptive import fresh_outliers
from squashcomp.models.residuals.alphabet import make_alphabet
from squashcomp.models.residuals.loop import code_residuals, fresh_work
from squashcomp.models.residuals.manner import Manner, spread_weights
from squashcomp.models.residuals.spread import Spread, fresh_spread
from squashcomp.models.residuals.tables import blank_tables
from squashcomp.models.residuals.tracks import Tracks, cut_tracks, steps_in_row
from squashcomp.rangecoder.compiled import Stream
from squashcomp.rangecoder.interleaved import LANES, Tape, read_tape, write_tape, writing_tape

_LEVEL_SAMPLE, _LEAST_SAMPLE = 64, 2048  # values for each level, and in all
_MAX_LEVEL_BITS = 61
_ROUND_UP = 0.9  # a mean of logarithms understates, but all zeros should give zero


class Record(NamedTuple):
    """The errors of a run, from which a better spread can be fitted."""

    tracks: Tracks
    spread: Spread


def blank_residuals(geometry: Geometry, manner: Manner) -> Ints:
    """Flat, with room after the last row for all tracks."""
    spare = LANES * steps_in_row(geometry.width, manner.tracks)
    return aligned_zeros((geometry.rows - 1) * geometry.width + spare, np.int64)


def _level_count(geometry: Geometry) -> int:
    """Each channel has a size of its own. A picture's rows are like the ones before."""
    return 1 if geometry.picture else geometry.rows


def _level_bits(folded: Ints, skipped: Mask | None, count: int) -> Ints:
    """The usual bit length of the residuals, in each of so many equal parts."""
    sample = np.s_[:, :: len(folded) // max(count * _LEVEL_SAMPLE, _LEAST_SAMPLE) | 1]
    lengths = np.frexp(folded.view(np.uint64).reshape(count, -1)[sample])[1]
    coded = np.ones_like(lengths) if skipped is None else ~skipped.reshape(count, -1)[sample]
    means = (lengths * coded).sum(axis=1) / np.maximum(coded.sum(axis=1), 1)
    return np.asarray(np.minimum(means + _ROUND_UP, _MAX_LEVEL_BITS), np.int64)


def _run(
    stream: Stream, tape: Tape, tracks: Tracks, manner: Manner, level_bits: Ints, folded: Ints
) -> tuple[int, Spread]:
    alphabet = make_alphabet(manner.fold, manner.kept_bits)
    tables = blank_tables(alphabet, manner.trust, manner.memory)
    work = fresh_work(folded, alphabet, tables, fresh_outliers())
    spread = fresh_spread(tracks, spread_weights(manner.spread), manner.column_memory)
    levels = 3 << level_bits >> 2
    return code_residuals(stream, tape, work, tracks, spread, levels), spread


def encode(
    payload: Payload, folded: Ints, skipped: Mask | None, geometry: Geometry, manner: Manner
) -> Record:
    """This ends the payload's parameters. `folded` was `blank_residuals`."""
    level_bits = code_list(
        payload.stream,
        _level_bits(folded[: geometry.rows * geometry.width], skipped, _level_count(geometry)),
    )
    payload.end_parameters()
    tracks = cut_tracks(geometry, manner.tracks, skipped)
    tape = writing_tape(tracks.rows * tracks.steps)
    end, spread = _run(payload.stream, tape, tracks, manner, level_bits, folded)
    write_tape(payload.header, tape, end, tracks.in_use)
    return Record(tracks, spread)


def decode(
    header: FieldReader, stream: Stream, skipped: Mask | None, geometry: Geometry, manner: Manner
) -> Ints:
    level_bits = code_list(stream, np.zeros(_level_count(geometry), np.int64))
    require(0 <= level_bits.min() <= level_bits.max() <= _MAX_LEVEL_BITS, "a size is out of range")
    tracks = cut_tracks(geometry, manner.tracks, skipped)
    folded = blank_residuals(geometry, manner)
    tape = read_tape(header, tracks.in_use)
    _run(stream, tape, tracks, manner, level_bits, folded)
    return folded[: geometry.rows * geometry.width]
