"""Work of several blocks while Python exits, and an exit that no idle thread holds up."""

import threading

import pytest

from squashcomp.pipeline.threads import ordered_map
from tests.processes import run

SAVE = """
    import atexit
    import sys
    import threading

    def save():
        import numpy as np

        import squashcomp

        array = np.arange(4_200_000, dtype="i4")
        packed = squashcomp.compress(array, level="fast", threads=2)
        print(np.array_equal(squashcomp.decompress(packed, threads=2), array))
        with squashcomp.Writer(sys.argv[1], level="fast", threads=2) as writer:
            writer.append(array)
        with squashcomp.open(sys.argv[1], threads=2) as stored:
            print(np.array_equal(stored[:], array))

    def save_after_main():
        threading.main_thread().join()
        save()

    if sys.argv[2] == "atexit":
        atexit.register(save)
    else:
        threading.Thread(target=save_after_main).start()
"""

ABANDON = """
    from squashcomp.pipeline.threads import ordered_map

    results = ordered_map(abs, range(100), 2)
    print(next(results))
"""

INTERRUPT_A_START = """
    import threading
    import time
    from squashcomp.pipeline.threads import ordered_map

    announcing = threading.Semaphore(0)

    def block_for_ever(event):  # as on the lock that an interrupted wait has left held
        announcing.release()
        time.sleep(3600)

    def interrupt(event):
        announcing.acquire()
        raise KeyboardInterrupt

    threading.Event.set, threading.Event.wait = block_for_ever, interrupt
    try:
        list(ordered_map(abs, range(4), 2))
    except KeyboardInterrupt:
        print("interrupted")
"""
LEAVE_A_TASK_RUNNING = """
    import threading
    import time
    from squashcomp.pipeline.workers import Workers

    started = threading.Event()

    def task():
        started.set()
        threading.main_thread().join()
        time.sleep(0.2)
        print("finished")

    pool = Workers(1)
    pool.submit(task)
    started.wait()
    pool.close()
"""


@pytest.mark.parametrize("when", ["atexit", "thread"])
def test_a_first_call_after_the_main_thread_has_ended(tmp_path, when):
    assert run(SAVE, tmp_path / "rows.sqz", when) == ["True", "True"]


def test_an_abandoned_job_lets_python_exit():
    assert run(ABANDON) == ["0"]


def test_ctrl_c_while_a_thread_starts_lets_python_exit():
    assert run(INTERRUPT_A_START) == ["interrupted"]


def test_exit_waits_for_a_running_task():
    assert run(LEAVE_A_TASK_RUNNING) == ["finished"]


def test_where_no_thread_can_be_started(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert list(ordered_map(abs, range(-5, 0), 2)) == [5, 4, 3, 2, 1]


def test_threads_that_ended_while_idle_are_replaced(monkeypatch):
    monkeypatch.setattr("squashcomp.pipeline.workers.IDLE_SECONDS", 0)
    assert list(ordered_map(abs, range(500), 3)) == list(range(500))
