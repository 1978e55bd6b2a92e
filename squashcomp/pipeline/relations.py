"""Finding the earlier columns that help a column: as numbers, and as contexts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from squashcomp.models.arrangement import find_helpers, strips
from squashcomp.models.association import Pricer, combined, symbols_of
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Floats, Ints

MAX_REFERENCES = 6
MAX_CONTEXTS = 3

_REFERENCES_BELOW_MAX = 4
_LEAST_SAMPLE_ROWS, _SAMPLE_ROWS, _STRIP_ROWS = 512, 4096, 256
_PAIR_BUDGET = 1 << 21  # symbols priced in the first round, over all pairs of columns
_PAIR_BUDGET_AT_MAX = 1 << 23
_LOOK_BACK = 64  # columns
_LEAST_ROWS = 1000  # in which contexts could save enough to call for the mixture
_SHORTLIST = 6
_LEAST_BITS = 0.015  # for each value
_CHANCE_BITS = 4  # that the best of some unrelated columns seems to save on a whole sample
_LEAST_CONTEXT_SHARE = 0.02  # of a column's bits, which a context must save
_LINK_BITS = 24  # to store one link, and to learn to use it


@dataclass(frozen=True)
class Links:
    """Indices of earlier columns, the most useful first."""

    references: tuple[int, ...] = ()
    contexts: tuple[int, ...] = ()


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


def _sample_rows(columns: int, effort: Effort) -> int:
    budget = _PAIR_BUDGET_AT_MAX if effort == Effort.MAX else _PAIR_BUDGET
    pairs = columns * min(columns, _LOOK_BACK)
    return min(max(budget // pairs, _LEAST_SAMPLE_ROWS), _SAMPLE_ROWS)


def find_links(numbers: Sequence[Floats | None], effort: Effort) -> list[Links]:
    """`numbers` has each column's values as later ones see them, or None if it is constant."""
    links = [Links()] * len(numbers)
    varying = {index: column for index, column in enumerate(numbers) if column is not None}
    if len(varying) < 2:
        return links
    indices, columns = list(varying), list(varying.values())
    rows = len(columns[0])
    sample = strips(rows, _sample_rows(len(columns), effort), _STRIP_ROWS)
    table = np.array([column[sample] for column in columns])
    lags, gains = find_helpers(table, _SAMPLE_ROWS)
    useful = gains > _LEAST_BITS + _LINK_BITS / rows + _CHANCE_BITS / len(sample)
    most = MAX_REFERENCES if effort == Effort.MAX else _REFERENCES_BELOW_MAX
    wanted = effort == Effort.MAX or (effort == Effort.DEFAULT and rows >= _LEAST_ROWS)
    symbols = [symbols_of(row) for row in table] if wanted else []
    for place, index in enumerate(indices):
        references = tuple(indices[place - lag] for lag in lags[place][useful[place]][:most])
        contexts: tuple[int, ...] = ()
        if symbols and place:
            near = range(place - 1, max(place - _LOOK_BACK, 0) - 1, -1)
            earlier = {indices[other]: symbols[other] for other in near}
            contexts = _choose_contexts(symbols[place], earlier, rows)
        links[index] = Links(references, contexts)
    return links
