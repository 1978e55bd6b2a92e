"""What the benchmarks share: clocks, and the check that every timed round trip must pass."""

import resource
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.core.event import install_recorder

Result = TypeVar("Result")

COMMAND = [sys.executable, "-m", "squashcomp"]
LEVELS = ["fast", "default", "max"]
NOISY_SECONDS = 0.05
REPEATS = 4

# A child's peak memory starts from its parent's, so a small process stands between.
PEAK_MEMORY = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=sys.stderr)
sys.exit(status)"""


def cpu_seconds() -> float:
    """Processor time of this process and of the programs that it has run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(
    job: Callable[[], Result], clock: Callable[[], float] = cpu_seconds
) -> tuple[Result, float]:
    start = clock()
    result = job()
    return result, clock() - start


def steady(
    job: Callable[[], Result], clock: Callable[[], float] = cpu_seconds
) -> tuple[Result, float]:
    """Like `timed`, but a short job is repeated and its best time kept."""
    result, seconds = timed(job, clock)
    repeats = REPEATS if seconds < NOISY_SECONDS else 0
    return result, min([seconds, *(timed(job, clock)[1] for _ in range(repeats))])


def warm(job: Callable[[], Result]) -> tuple[Result, float]:
    """Like `steady`, but a job that had to compile or load a kernel is timed again."""
    with install_recorder("numba:compiler_lock") as compiling:
        outcome = steady(job)
    return steady(job) if compiling.buffer else outcome


def check_restored(original: Any, restored: Any) -> None:
    if isinstance(original, np.ndarray):
        original, restored = ((a.dtype, a.shape, a.tobytes()) for a in (original, restored))
    if original != restored:
        raise RuntimeError("a round trip changed the data")
