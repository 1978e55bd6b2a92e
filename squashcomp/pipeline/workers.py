"""Threads for one call's blocks.

`concurrent.futures` refuses work once the main thread has ended, which is just when an atexit hook
or a background thread saves its data. Only locks and queues written in C are used here, since
Ctrl-C cannot leave one of those held.
"""

import atexit
import contextvars
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

Result = TypeVar("Result")

# A thread with nothing to do ends, so that a job that was abandoned cannot keep Python running.
IDLE_SECONDS = 1.0
THREAD_NAME = "squashcomp"


@atexit.register
def _wait_for_workers() -> None:
    """Python must not unload a library under a running kernel.

    The workers are daemons only because Ctrl-C within `Thread.start` can block one for ever before
    it is alive, and Python itself would wait for that one too.
    """
    for thread in threading.enumerate():
        if thread.name == THREAD_NAME and thread.is_alive():
            thread.join()


class Task(Generic[Result]):
    """A call, to be made in the context of the thread that asked for it."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self._calls, self._context = [call], contextvars.copy_context()
        self._outcome: SimpleQueue[tuple[Result] | BaseException] = SimpleQueue()

    def run(self) -> None:
        try:
            self._outcome.put((self._context.run(self._calls.pop()),))  # lets go of its input
        except BaseException as error:
            self._outcome.put(error)

    def result(self) -> Result:
        """Waits. It can be asked once."""
        outcome = self._outcome.get()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome[0]


class Workers:
    def __init__(self, most: int) -> None:
        self._most, self._alive, self._closed = most, 0, False
        self._lock = threading.Lock()  # so that no thread ends just as a task is left to it
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._threads: list[threading.Thread] = []

    def submit(self, call: Callable[[], Result]) -> Task[Result]:
        task = Task(call)
        with self._lock:
            if self._alive < self._most:
                self._start_thread()
            if self._alive:
                self._queue.put(task.run)
                return task
        task.run()
        return task

    def close(self) -> None:
        """Drop the tasks that have not started, without waiting for those that have."""
        self._closed = True
        for _ in range(self._alive):
            self._queue.put(lambda: None)

    def join(self) -> None:
        self.close()
        for thread in self._threads:
            thread.join()

    def _start_thread(self) -> None:
        thread = threading.Thread(target=self._work, name=THREAD_NAME, daemon=True)
        try:
            thread.start()
        except RuntimeError:  # the system has no more, or Python 3.12 or later is exiting
            return
        self._alive += 1
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def _work(self) -> None:
        while not self._closed:
            try:
                run = self._queue.get(timeout=IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self._queue.empty():
                        self._alive -= 1
                        return
            else:
                if not self._closed:
                    run()
