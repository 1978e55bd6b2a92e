"""A Writer keeps each accepted row once, and harms no other data, however the program goes on."""

import contextlib
import errno
import gc
import itertools
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import squashcomp
from squashcomp import InputError, SquashError, Writer
from squashcomp.access import writer as writer_module
from squashcomp.container.blocks import Block, Method, Piece
from squashcomp.container.frames import checksum
from tests import processes
from tests import specimens as make
from tests.access import interrupts

STATEFUL = ("writer.py", "growing.py", "intake.py")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.sqz"


@pytest.fixture
def quick(monkeypatch):
    """Blocks stored as they are, and no waiting for the drive: thousands of files are written."""

    def store(blocks, _options):
        for (segment,) in blocks:
            data = bytes(segment.data)
            yield Block([Piece(Method.STORED, len(data), data)], checksum(data))

    monkeypatch.setattr(writer_module, "encode_blocks", store)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    with make.small_blocks(interrupts.BLOCK_ROWS):
        yield


def stored(path):
    return squashcomp.decompress(path.read_bytes()).tolist()


def struck_session(writer, moment, strike):
    """Call `strike` at the session's line of that number. False if there is none."""
    steps = itertools.count()

    def trace(frame, event, _argument):
        if not frame.f_code.co_filename.endswith(STATEFUL):
            return None
        if event == "line" and next(steps) == moment:
            strike()
        return trace

    before = sys.gettrace()
    gc.disable()  # or an earlier Writer's __del__ would be struck
    sys.settrace(trace)
    try:
        interrupts.session(writer)
    finally:
        sys.settrace(before)
        gc.enable()
    return next(steps) > moment


@pytest.mark.parametrize("carry_on", [interrupts.resume, interrupts.give_up])
def test_an_interrupt_at_any_line_leaves_each_row_once(path, quick, carry_on):
    def interrupt():
        raise KeyboardInterrupt

    for moment in itertools.count():
        path.unlink(missing_ok=True)
        writer = Writer(path, "i4", (), threads=1)
        with contextlib.suppress(KeyboardInterrupt):
            assert not struck_session(writer, moment, interrupt), "it was swallowed"
            break
        assert interrupts.is_right(path, carry_on(writer)), moment
    assert moment > 100


@pytest.mark.parametrize("method", ["flush", "close"])
def test_a_signal_handler_may_call_in_at_any_line(path, quick, method):
    def handler():
        nonlocal promised
        with contextlib.suppress(RuntimeError, ValueError):
            getattr(writer, method)()
        promised = writer.rows

    for moment in itertools.count():
        path.unlink(missing_ok=True)
        writer, promised = Writer(path, "i4", (), threads=1), None
        try:
            if not struck_session(writer, moment, handler):
                break
            promised = 11
        except ValueError as error:
            assert method == "close" and "closed" in str(error)
        assert stored(path) == interrupts.ROWS[:promised].tolist(), moment
    assert moment > 100


def test_close_can_be_repeated_once_the_disk_has_room(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    writer = Writer(path)
    writer.append([1, 2, 3])
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "fsync", full)
        writer.close()
    writer.close()
    assert stored(path) == [1, 2, 3]


def test_a_dropped_writer_finishes_its_file(path):
    Writer(path).append([1, 2, 3])
    assert stored(path) == [1, 2, 3]


def test_files_are_finished_at_exit(tmp_path):
    script = """
        import atexit, itertools, multiprocessing, os, sys, threading

        os.chdir(sys.argv[1])
        atexit.register(lambda: hooked.append(3))  # runs after the Writers' own hook
        from squashcomp import Writer

        def start(name):
            writer = Writer(name)
            writer.append([1, 2])
            return writer

        def work():
            global kept
            kept = start("worker")

        def log_for_ever():
            try:
                for row in itertools.count(3):
                    logger.append(row)
                    logging.set()
            except ValueError:
                pass

        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
        plain, hooked, logger = map(start, ("plain", "hooked", "logger"))
        logging = threading.Event()
        threading.Thread(target=log_for_ever, daemon=True).start()
        logging.wait()
    """
    processes.run(script, tmp_path)
    assert stored(tmp_path / "plain") == stored(tmp_path / "worker") == [1, 2]
    assert stored(tmp_path / "hooked") == [1, 2, 3]
    logged = stored(tmp_path / "logger")
    assert logged == list(range(1, max(3, len(logged)) + 1))


def test_a_forked_child_leaves_the_file_to_its_parent(path):
    script = """
        import os, sys
        import squashcomp

        with squashcomp.Writer(sys.argv[1], "i4", ()) as writer:
            writer.append([1, 2, 3])
            if not os.fork():
                try:
                    writer.append(9)
                except squashcomp.SquashError:
                    print("refused")
                sys.exit()
            os.wait()
            writer.append([4, 5, 6])
    """
    assert processes.run(script, path) == ["refused"]
    assert stored(path) == [1, 2, 3, 4, 5, 6]


def refused_in_a_block(path):
    with pytest.raises(InputError), Writer(path, "i2", overwrite=True) as writer:
        writer.append([1.5])


def refused_then_closed(path):
    with Writer(path, "i2", overwrite=True) as writer, pytest.raises(InputError):
        writer.append([1.5])


def failed_before_any_rows(path):
    with pytest.raises(TimeoutError), Writer(path, overwrite=True) as writer:
        writer.flush()
        raise TimeoutError


def dropped(path):
    Writer(path, overwrite=True)


@pytest.mark.parametrize(
    "use", [refused_in_a_block, refused_then_closed, failed_before_any_rows, dropped]
)
def test_the_old_file_lasts_until_rows_are_accepted(path, use):
    path.write_bytes(b"precious")
    use(path)
    assert path.read_bytes() == b"precious"


def test_overwriting_leaves_nothing_of_a_longer_file(path):
    path.write_bytes(bytes(9999))
    with Writer(path, overwrite=True) as writer:
        writer.append([1, 2])
    assert stored(path) == [1, 2]


def test_a_forgotten_writer_does_not_ruin_a_newer_file(path):
    forgotten = Writer(path)
    forgotten.append([1, 2])
    with Writer(path, overwrite=True) as newer:
        newer.append([3, 4])
    with pytest.raises(SquashError, match="something else has written"):
        forgotten.close()
    assert stored(path) == [3, 4]


def test_flush_syncs_the_file_and_once_its_name(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    with Writer(path) as writer:
        for row in (1, 2):
            writer.append(row)
            writer.flush()
        assert synced == [Path(name).stat().st_ino for name in (path, path.parent, path)]


@pytest.mark.parametrize(("given", "verify"), [({}, True), ({"verify": False}, False)])
def test_blocks_are_verified_unless_declined(path, monkeypatch, given, verify):
    seen, encode = set(), writer_module.encode_blocks
    monkeypatch.setattr(
        writer_module, "encode_blocks", lambda *call: seen.add(call[1].verify) or encode(*call)
    )
    with Writer(path, **given) as writer:
        writer.append(np.arange(3))
    assert seen == {verify}
