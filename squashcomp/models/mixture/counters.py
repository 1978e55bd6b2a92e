"""What happened before at this decision in this context, for eight contexts at a time.

A record holds the counts of each answer, and a correction to the experts' log-odds that is learned
by Newton steps, with its precision. A check in the low bits of a count shows whose record it is.
"""

import numpy as np

from squashcomp.compiler.jit import inline
from squashcomp.compiler.lanes import (
    RECORD,
    Lanes,
    as_bits,
    at_most,
    from_bits,
    load_records,
    repeat,
    store_records,
    where_below,
)
from squashcomp.compiler.memory import aligned_zeros
from squashcomp.models.mixture.numerics import LANES, LN2, chance, limited, log2
from squashcomp.models.plane import Singles

# Frozen: stored files depend on these constants.
INPUTS_EACH = 3

Records = tuple[Lanes, Lanes, Lanes, Lanes]  # correction, precision, noes, yeses

_CHECK = (1 << 10) - 1
_SCRAMBLE, _RESCRAMBLE = 0x2C1B3C6D, 0x297A2D39
_MAX_PRECISION = 96.0
_KEEP = 1 - 1 / 512


def fresh_table(bits: int) -> Singles:
    return aligned_zeros(RECORD << bits, np.float32)


@inline
def find(table: Singles, keys: Lanes) -> tuple[Lanes, Lanes, Records]:
    """Where the keys' records are, their checks, and the records: blank if another's."""
    mixed = keys * _SCRAMBLE
    mixed = (mixed ^ mixed >> 15) * _RESCRAMBLE
    places, checks = (mixed >> 8) & (len(table) - RECORD), (mixed ^ mixed >> 22) & _CHECK
    correction, precision, noes, yeses = load_records(table, places)
    own = where_below((as_bits(noes) ^ checks) & _CHECK, 1, repeat(np.float32(1), LANES), 0.0)
    noes = from_bits(as_bits(noes) & ~_CHECK)
    return places, checks, (correction * own, precision * own, noes * own, yeses * own)


@inline
def opinions(records: Records, base: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The correction, the counts' log-odds if they are unanimous, and their gap from `base`."""
    correction, _, noes, yeses = records
    seen = noes + yeses
    certain = log2((yeses + 0.08) / (noes + 0.08))
    odds = log2((yeses + 0.4) / (noes + 0.4))
    return (
        correction,
        where_below(noes * yeses, 0.1, certain, 0.0),
        (odds - base) * seen / (seen + 3.0),
    )


@inline
def update(
    table: Singles,
    places: Lanes,
    checks: Lanes,
    records: Records,
    base: Lanes,
    prior: Lanes,
    yes: np.float32,
) -> None:
    correction, precision, noes, yeses = records
    believed = chance(base + correction)
    precision = at_most(precision + believed * (1.0 - believed) + 0.002, _MAX_PRECISION)
    correction = limited(correction + (yes - believed) / ((precision + prior) * LN2), 16.0)
    # A little is added to either count, so that neither decays to a subnormal.
    noes = noes * _KEEP + (np.float32(1.000001) - yes)
    yeses = yeses * _KEEP + (yes + np.float32(1e-6))
    marked = from_bits(as_bits(noes) & ~_CHECK | checks)
    store_records(table, places, (correction, precision, marked, yeses))
