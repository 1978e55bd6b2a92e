"""Finding the earlier columns that help a column: as numbers, and as contexts."""

from collections.abc import Sequence

import numpy as np

from squashcomp.models.plane import Floats, Ints
from squashcomp.payload.columns import MAX_CONTEXTS, MAX_REFERENCES, Links
from squashcomp.search.association import Pricer, combined, symbols_of
from squashcomp.search.levels import Level
from squashcomp.search.references import find_reference_rows
from squashcomp.search.sampling import strips

_LEAST_SAMPLE_ROWS, _SAMPLE_ROWS, _STRIP_ROWS = 512, 4096, 256
_LOOK_BACK = 64  # columns
_SHORTLIST = 6
_LEAST_BITS = 0.015  # for each value
_CHANCE_BITS = 4  # that the best of some unrelated columns seems to save on a whole sample
_LEAST_CONTEXT_SHARE = 0.02  # of a column's bits, which a context must save
_LINK_BITS = 24  # to store one link, and to learn to use it


def _choose_contexts(target: Ints, earlier: dict[int, Ints], rows: int) -> tuple[int, ...]:
    pricer = Pricer(target)
    pricer.adopt(pricer.previous)
    least = len(target) * _LINK_BITS / rows
    chosen: list[int] = []
    # A column may speak alone, or only beside the last value or the columns chosen so far.
    partner = pricer.previous
    while earlier and len(chosen) < MAX_CONTEXTS:
        bits = {
            index: min(pricer.given(symbols)[0], pricer.given(combined(partner, symbols))[0])
            for index, symbols in earlier.items()
        }
        best, *others = sorted(bits, key=bits.__getitem__)[:_SHORTLIST]
        if pricer.bits - bits[best] < least + _LEAST_CONTEXT_SHARE * pricer.bits:
            break
        pricer.adopt(earlier[best])
        pricer.adopt(combined(partner, earlier[best]))
        partner = combined(partner, earlier[best]) if chosen else earlier[best]
        chosen.append(best)
        earlier = {index: earlier[index] for index in others}
    return tuple(chosen)


def _sample_rows(columns: int, level: Level) -> int:
    pairs = columns * min(columns, _LOOK_BACK)
    return min(max(level.column_pairs // pairs, _LEAST_SAMPLE_ROWS), _SAMPLE_ROWS)


def find_links(numbers: Sequence[Floats | None], level: Level) -> list[Links]:
    """`numbers` has each column's values as later ones see them, or None if it is constant."""
    links = [Links()] * len(numbers)
    varying = {index: column for index, column in enumerate(numbers) if column is not None}
    if len(varying) < 2:
        return links
    indices, columns = list(varying), list(varying.values())
    rows = len(columns[0])
    sample = strips(rows, _sample_rows(len(columns), level), _STRIP_ROWS)
    table = np.array([column[sample] for column in columns])
    lags, gains = find_reference_rows(table, _SAMPLE_ROWS)
    useful = gains > _LEAST_BITS + _LINK_BITS / rows + _CHANCE_BITS / len(sample)
    most = min(level.references, MAX_REFERENCES)
    symbols = [symbols_of(row) for row in table] if rows >= level.contexts_from_rows else []
    for place, index in enumerate(indices):
        references = tuple(indices[place - lag] for lag in lags[place][useful[place]][:most])
        contexts: tuple[int, ...] = ()
        if symbols and place:
            near = range(place - 1, max(place - _LOOK_BACK, 0) - 1, -1)
            earlier = {indices[other]: symbols[other] for other in near}
            contexts = _choose_contexts(symbols[place], earlier, rows)
        links[index] = Links(references, contexts)
    return links
