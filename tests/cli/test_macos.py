"""On macOS only F_FULLFSYNC empties the drive's cache. The platform is simulated."""

import errno
import fcntl
import importlib
import os
import sys

import pytest

import squashcomp

F_FULLFSYNC = 51


@pytest.fixture
def macos(monkeypatch):
    """Starts the simulation, and gives the list of syncs as (call, inode)."""

    def start(failure=None):
        importlib.import_module("squashcomp.pipeline.streams")  # under the real platform
        calls = []

        def control(descriptor, command):
            assert command == F_FULLFSYNC
            if failure:
                raise OSError(failure, os.strerror(failure))
            calls.append(("full", os.fstat(descriptor).st_ino))

        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
        monkeypatch.setattr(fcntl, "fcntl", control)
        monkeypatch.setattr(os, "fsync", lambda fd: calls.append(("plain", os.fstat(fd).st_ino)))
        return calls

    return start


@pytest.mark.parametrize(("failure", "call"), [(None, "full"), (errno.ENOTSUP, "plain")])
def test_rm_syncs_as_fully_as_the_file_system_can(squash, notes, macos, failure, call):
    calls = macos(failure)
    assert squash("compress", "--rm", notes).status == 0
    assert calls == [(call, os.stat(name).st_ino) for name in ("notes.txt.sqz", ".")]


def test_a_failing_drive_keeps_the_input(squash, notes, macos):
    macos(errno.EIO)
    assert squash("compress", "--rm", notes).status == 1
    assert os.listdir() == ["notes.txt"]


def test_flush_syncs_fully(macos):
    with squashcomp.Writer("a.sqz") as writer:
        writer.append([1, 2])
        writer.flush()
        calls = macos()
        writer.flush()
        assert calls == [("full", os.stat("a.sqz").st_ino)]
