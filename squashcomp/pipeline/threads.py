"""Running blocks on threads, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from squashcomp.compiler.memory import recycling
from squashcomp.errors import whole_number
from squashcomp.pipeline.workers import Task, Workers

Job = TypeVar("Job")
Result = TypeVar("Result")
MAX_DEFAULT_THREADS = 8  # each thread holds a block and a model's working memory


def look_ahead(jobs: Iterable[Job], count: int) -> tuple[int, Iterator[Job]]:
    """How many jobs there are, up to `count`, and all of them. None is kept once it is yielded."""
    rest = iter(jobs)
    first = deque(islice(rest, count))

    def replay() -> Iterator[Job]:
        while first:
            yield first.popleft()
        yield from rest

    return len(first), replay()


def ordered_map(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    threads: int | None,
    holds_gil: Callable[[Job], bool] = lambda job: False,
) -> Iterator[Result]:
    """`map` on a pool of its own, which a fork cannot break as it would a shared one.

    A job that holds the GIL gains nothing from a thread, so it runs here, where Ctrl-C stops it.
    """
    function = recycling(function)
    if threads != 1:
        count, jobs = look_ahead(jobs, 2)
        threads = thread_count(threads) if count > 1 else 1
    if threads == 1:
        yield from map(function, jobs)
        return
    pool = Workers(threads)
    running: deque[Task[Result]] = deque()
    try:
        for job in jobs:
            if holds_gil(job):
                while running:
                    yield running.popleft().result()
                yield function(job)
                continue
            running.append(pool.submit(partial(function, job)))
            if len(running) > threads:  # one job waits, so that no thread does
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
        pool.join()
    finally:
        pool.close()


def thread_count(threads: int | None) -> int:
    """None and 0 both mean a thread for each core."""
    if threads is not None and (count := whole_number("threads", threads, 0)):
        return count
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_THREADS)
