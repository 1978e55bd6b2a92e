"""What a terminal shows during a long job: a progress bar, and a notice while kernels compile."""

import contextlib
import functools
import sys
import threading
import time
from collections.abc import Callable, Iterator

from squashcomp.cli.messages import plain, say

BAR_DELAY_SECONDS = 1.0  # a quicker job draws nothing, and so never imports rich
REFRESH_SECONDS = 0.1
NAME_COLUMNS = 24


@functools.cache
def announce_compiling() -> None:
    """From now on, tell a terminal when the first kernel has to be compiled."""
    if sys.stderr.isatty():
        threading.Thread(target=_listen_for_compiler, daemon=True).start()


def _listen_for_compiler() -> None:
    # Many jobs need no kernel, so wait for the job itself to import numba.
    while "numba" not in sys.modules:
        time.sleep(REFRESH_SECONDS / 4)
    import numba  # blocks until that import is complete

    @functools.cache
    def announce() -> None:
        say("Compiling for this machine, once. Later runs reuse the result.")

    class Notice(numba.core.event.Listener):  # type: ignore[misc]
        def on_start(self, _event: object) -> None:
            announce()

        on_end = on_start

    numba.core.event.register("numba:compile", Notice())


def _draw(name: str, total: int | None, done: Callable[[], int], finished: threading.Event) -> None:
    if finished.wait(BAR_DELAY_SECONDS):
        return
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    label = Column(max_width=NAME_COLUMNS, no_wrap=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False, table_column=label),
        progress.BarColumn(bar_width=None),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
        console=Console(stderr=True, emoji=False),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        expand=True,
    ) as bar:
        bar.console.show_cursor()  # a signal ends the process without restoring the terminal
        task = bar.add_task(plain(name), total=total, completed=done())
        while not finished.wait(REFRESH_SECONDS):
            if done() == total:  # all is read, but the last blocks are still being coded: pulse
                bar.reset(task, start=False, completed=done())
            else:
                bar.update(task, completed=done(), refresh=True)


@contextlib.contextmanager
def progress_bar(name: str, total: int | None, done: Callable[[], int]) -> Iterator[None]:
    """Show the bytes `done` so far out of `total`, if that is known."""
    finished = threading.Event()
    painter = threading.Thread(target=_draw, args=(name, total, done, finished), daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()
