import shutil
import sys
from collections import namedtuple
from pathlib import Path

import pytest

from squashcomp.cli.app import run

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"
Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def samples(folder):
    return Path(shutil.copytree(SAMPLES, "samples", ignore=shutil.ignore_patterns(".*")))


@pytest.fixture
def notes():
    """A file that needs no kernel, so that a new process is done with it quickly."""
    path = Path("notes.txt")
    path.write_bytes(b"the quick brown fox jumps over the lazy dog. " * 200)
    return path


@pytest.fixture
def squash(capfdbinary, monkeypatch, tmp_path_factory):
    """Runs a command line in this process."""

    def call(*arguments, stdin=b""):
        piped = tmp_path_factory.mktemp("stdin") / "data"
        piped.write_bytes(stdin)
        with piped.open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            status = run([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Outcome(status, out, err.decode())

    return call


@pytest.fixture
def command():
    """The start of a command line for a new process."""
    return [sys.executable, "-m", "squashcomp"]


@pytest.fixture
def snapshot():
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
