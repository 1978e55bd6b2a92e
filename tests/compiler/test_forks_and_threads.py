"""The same bytes after a fork, and from many threads."""

import pytest

from tests.processes import run

FORK_AFTER_USE = """
    import hashlib
    import io
    import multiprocessing

    import squashcomp
    from corpora.kinds import generate
    from squashcomp.pipeline.describe import describe_stream

    def round_trip(_):
        packed = squashcomp.compress(array, level="fast", threads=2)
        assert squashcomp.decompress(packed, threads=2).tobytes() == array.tobytes()
        return packed

    array = generate("walk", 4_500_000).astype("i4")
    first = round_trip(0)
    assert describe_stream(io.BytesIO(first))[0].blocks > 1, "one block starts no threads"
    with multiprocessing.get_context("fork").Pool(2) as pool:
        streams = [first, *pool.map(round_trip, range(2)), round_trip(0)]
    print(*(hashlib.sha256(packed).hexdigest() for packed in streams))
"""

# The threads go first, so that they also race to import the modules and to load the kernels.
THREADS_FROM_THE_START = """
    import threading
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path

    import squashcomp
    from corpora.kinds import generate

    jobs = 2 * [
        (generate("walk", 500), {}),
        (generate("resonance", 20_000), {}),
        (generate("decimals", 20_000), {"level": "fast"}),
        (generate("chain", 12_000), {"level": "max"}),
        (generate("counts", 900), {"model": "squashed"}),
        (Path("corpora/samples/airport-weather.csv").read_bytes(), {}),
    ]
    together = threading.Barrier(len(jobs))

    def round_trip(job):
        data, options = job
        packed = squashcomp.compress(data, **options)
        assert bytes(squashcomp.decompress(packed)) == bytes(data)
        return packed

    def race(job):
        together.wait()
        return round_trip(job)

    with ThreadPoolExecutor(len(jobs)) as pool:
        raced = list(pool.map(race, jobs))
    print(*(packed == round_trip(job) for packed, job in zip(raced, jobs)))
"""


def test_a_fork_after_use():
    digests = run(FORK_AFTER_USE)
    assert digests == 4 * digests[:1] != []


def test_first_calls_from_many_threads():
    assert run(THREADS_FROM_THE_START) == 12 * ["True"]


# The thread stops at the chosen point of its first call, holding a lock, until the fork is due.
FORK_DURING_FIRST_CALL = """
    import os
    import signal
    import sys
    import threading
    import warnings

    import numpy as np

    import squashcomp

    warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
    array = np.random.default_rng(0).integers(-9, 10, 500).cumsum()
    reached, forking = threading.Event(), threading.Event()
    os.register_at_fork(before=forking.set)

    def stop_there(frame, event, argument):
        if f"{frame.f_globals.get('__name__')}:{frame.f_code.co_name}" == sys.argv[1]:
            sys.settrace(None)
            reached.set()
            forking.wait()

    def first_call():
        sys.settrace(stop_there)
        squashcomp.compress(array)

    thread = threading.Thread(target=first_call)
    thread.start()
    assert reached.wait(60)
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(bytes(squashcomp.decompress(squashcomp.compress(array))) != bytes(array))
    thread.join()
    print(os.waitpid(child, 0)[1])
"""


@pytest.mark.parametrize(
    "point",
    [
        "squashcomp.api:<module>",
        "numba:<module>",
        "squashcomp.compiler.cache:load_overload",
        "squashcomp.models.plane:bounds",
    ],
)
def test_a_fork_during_another_threads_first_call(point):
    assert run(FORK_DURING_FIRST_CALL, point) == ["0"]
