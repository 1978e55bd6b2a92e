"""`make fuzz` proves little unless the setting reaches our own ways of indexing."""

from tests.processes import run

READ_PAST_A_VIEW = """
    import numba
    import numpy as np

    from squashcomp.compiler.lanes import load, total
    from squashcomp.compiler.machine import get

    view = np.zeros(16)[:4]
    for read in lambda a, at: get(a, at + 3), lambda a, at: total(load(a, at, 4)):
        compiled = numba.njit(read)
        compiled(view, 0)
        try:
            compiled(view, 1)
        except IndexError:
            print("refused")
"""


def test_an_index_past_the_end_is_refused():
    assert run(READ_PAST_A_VIEW, NUMBA_BOUNDSCHECK=1) == ["refused", "refused"]
