"""The command as a process: terminals, pipes, tar, and what it imports."""

import contextlib
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import squashcomp


@contextlib.contextmanager
def on_terminal(arguments, *streams, **options):
    """Yields the process, and a function that reads the terminal up to a text or to its end."""
    screen, terminal = pty.openpty()
    options |= dict.fromkeys(streams, terminal)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"} | options.pop("env", {})

    def read(until=None):
        shown = b""
        with contextlib.suppress(OSError):  # how Linux reports the end
            while (until is None or until not in shown) and (more := os.read(screen, 4096)):
                shown += more
        return shown.decode(errors="replace")

    with subprocess.Popen(arguments, env=environment, **options) as process:
        os.close(terminal)
        yield process, read
    os.close(screen)


def imported_by(command, *arguments):
    result = subprocess.run(
        [command[0], "-X", "importtime", *command[1:], *arguments], capture_output=True, check=True
    )
    return set(re.findall(r"\| +(\w+)$", result.stderr.decode(), re.MULTILINE))


def test_help_imports_nothing_heavy(command):
    modules = imported_by(command, "--help")
    assert "typer" in modules
    assert not modules & {"numpy", "numba", "rich"}


def test_a_job_without_kernels_imports_no_compiler(command):
    Path("a.sqz").write_bytes(squashcomp.compress(b"a few words"))
    assert not imported_by(command, "decompress", "a.sqz") & {"numba", "rich", "constriction"}


@pytest.mark.parametrize(
    "name", ["", "compress", "decompress", "test", "recover", "info", "analyze"]
)
def test_help_fits_a_terminal(squash, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    status, text, _ = squash(*name.split(), "-h")
    assert (status, text[:17]) == (0, b"Usage: squashcomp")
    assert max(map(len, text.decode().splitlines())) <= 80


def test_version(squash):
    assert squash("--version").out.decode() == f"squashcomp {squashcomp.__version__}\n"


@pytest.mark.parametrize(
    ("words", "expected"), [("squashcomp dec", "decompress"), ("squashcomp --level m", "max")]
)
def test_completion(command, words, expected):
    asked = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    environment = os.environ | asked | {"_SQUASHCOMP_COMPLETE": "complete_bash"}
    assert subprocess.check_output(command, env=environment, text=True).split() == [expected]


def test_tar(command, samples, notes):
    notes.rename(samples / notes)
    Path("out").mkdir()
    tar = ["tar", "--use-compress-program", shlex.join([*command, "-T1"])]
    subprocess.run([*tar, "-cf", "all.tar.sqz", samples], check=True)
    subprocess.run([*tar, "-xf", "all.tar.sqz", "-C", "out"], check=True)
    subprocess.run(["diff", "-r", samples, "out" / samples], check=True)
    assert b"ustar" in squashcomp.decompress(Path("all.tar.sqz").read_bytes())


@pytest.mark.parametrize(
    ("redirected", "status"),
    [("notes.txt -v <&- >&- 2>&-", 0), ("-c notes.txt >&-", 1), ("-o out <&-", 1)],
)
def test_closed_standard_streams(command, notes, redirected, status):
    line = f"{shlex.join(command)} compress {redirected}"
    result = subprocess.run(line, shell=True, capture_output=True)
    assert result.returncode == status
    if status:
        assert result.stderr.endswith(b": Bad file descriptor\n")
    else:
        assert squashcomp.decompress(Path("notes.txt.sqz").read_bytes()) == notes.read_bytes()


def test_non_blocking_standard_streams_are_waited_for(command):
    content = b"far more than a pipe holds. " * 40_000
    packed = squashcomp.compress(content)
    with subprocess.Popen(
        [*command, "-d", "-T1"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: [os.set_blocking(descriptor, False) for descriptor in (0, 1)],
    ) as process:
        # Output begins while the input is open and empty, and then fills its pipe.
        process.stdin.write(packed * 3)
        first = process.stdout.read(1)
        rest, _ = process.communicate(packed)
    assert (process.returncode, first + rest == content * 4) == (0, True)


def test_a_closed_pipe_is_left_quietly(command, notes):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*command, "compress", "-c", notes], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("compress -c notes.txt", 1, "not written to a terminal"),
        ("-d", 1, "not read from a terminal"),
        ("", 2, "Usage: squashcomp"),
    ],
)
def test_compressed_data_stays_off_a_terminal(command, notes, arguments, status, text):
    with on_terminal(command + arguments.split(), "stdin", "stdout", "stderr") as (process, read):
        assert text in read()
    assert process.returncode == status


def test_a_slow_job_shows_progress(command):
    arguments = [*command, "compress", "-o", "out"]
    with on_terminal(arguments, "stderr", stdin=subprocess.PIPE) as (process, read):
        assert "(stdin)" in read(until=b"bytes")
        process.communicate(b"late input")
        assert "(stdin): 10 B -> " in read()


def test_compiling_is_announced_once_and_only_when_it_happens(folder):
    Path("job.py").write_text(
        "from squashcomp.cli.progress import announce_compiling\n"
        "announce_compiling()\n"
        "from squashcomp.compiler.jit import kernel\n"
        "@kernel\n"
        "def double(x): return 2 * x\n"
        "double(1), double(1.0)\n"
    )
    for notices in (1, 0):
        cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
        with on_terminal([sys.executable, "job.py"], "stderr", env=cache) as (process, read):
            assert read().count("Compiling") == notices
        assert process.returncode == 0
