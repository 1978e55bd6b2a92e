"""Interrupts a Writer at random moments with a real signal, and checks every file.

python -m tests.access.interrupts [COUNT] [THREADS]
"""

import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import squashcomp
from tests.specimens import small_blocks

BLOCK_ROWS = 4
ROWS = np.arange(100, 116, dtype="i4")


def session(writer):
    """Part of a block, a short block, two blocks in one call, and a close with rows held."""
    writer.append(ROWS[:2])
    writer.flush()
    writer.append(ROWS[2:11])
    writer.close()


def resume(writer):
    """Carry on from `writer.rows`, as the manual says. Gives the rows that the file must hold."""
    try:
        writer.append(ROWS[writer.rows :])
        expected = ROWS
    except ValueError:  # the interrupt came after the file was closed
        expected = ROWS[:11]
    writer.close()
    return expected


def give_up(writer):
    """Close at once, as a `with` block does."""
    writer.close()
    return ROWS[: writer.rows]


def is_right(path, expected):
    return np.array_equal(squashcomp.decompress(path.read_bytes(), threads=1), expected)


def interrupted(writer, delay):
    armed = True

    def strike(*_):
        if armed:
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, strike)
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        session(writer)
        armed = False
    except KeyboardInterrupt:
        return True
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return False


def main(count=20_000, threads=1):
    outcomes, random_source, reach = Counter(), random.Random(0), 1.0
    with tempfile.TemporaryDirectory() as folder, small_blocks(BLOCK_ROWS):
        path = Path(folder, "rows.sqz")
        session(squashcomp.Writer(path, threads=threads))  # loads the kernels
        while outcomes.total() < count:
            path.unlink()
            writer = squashcomp.Writer(path, ROWS.dtype, (), threads=threads)
            started = time.perf_counter()
            if not interrupted(writer, random_source.uniform(1e-6, reach)):
                reach = 1.2 * (time.perf_counter() - started)
                continue
            try:
                expected = random_source.choice((resume, give_up))(writer)
                outcomes["right" if is_right(path, expected) else "wrong rows"] += 1
            except Exception as error:
                outcomes[repr(error)] += 1
    print(dict(outcomes))
    return outcomes["right"] != count


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
