"""The command on a simulated Windows."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import squashcomp

COMMAND = [sys.executable, Path(__file__).with_name("as_windows.py")]
CONTROL_C_EXIT = 0xC000013A

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the simulation reads /proc")


def run(*arguments):
    result = subprocess.run([*COMMAND, *arguments], capture_output=True)
    return result.returncode, result.stdout, result.stderr


def test_a_round_trip_with_rm(notes):
    content = notes.read_bytes()
    assert run("compress", "-q", "--rm", notes) == (0, b"", b"")
    assert run("decompress", "-c", "notes.txt.sqz") == (0, content, b"")
    assert not notes.exists()


def test_nul_is_neither_standard_output_nor_a_terminal(notes):
    os.symlink(os.devnull, "NUL")
    assert run("compress", "-q", notes, "-o", "NUL") == (0, b"", b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR1], ids=["Ctrl-C", "Ctrl-Break"])
def test_an_interrupt_leaves_no_partial_file(number):
    with subprocess.Popen(
        [*COMMAND, "compress", "-o", "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not os.listdir() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (CONTROL_C_EXIT & 0xFF, b"")
    assert not os.listdir()


def test_wildcards_are_expanded_in_file_names(squash, monkeypatch):
    for name in ("b.txt", "a.txt", "x[1].dat", "x1.dat", "-"):
        Path(name).write_text(name)
    assert squash("compress", "-c", "*.txt").status == 1  # elsewhere the shell has had its say
    monkeypatch.setattr(sys, "platform", "win32")
    packed = squash("compress", "-c", "*.txt", "x[1].*", "?").out
    assert squashcomp.decompress(packed) == b"a.txtb.txtx[1].dat-"
    assert "*.csv: No such file" in squash("compress", "*.csv").err
    assert squash("compress", "*.txt", "-o", "out").status == 2
    assert squash("compress", "*.txt").status == squash("info", "a*.sqz").status == 0
    assert "matches several files" in squash("info", "*.sqz").err
