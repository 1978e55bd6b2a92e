"""The released commits, each installed in a virtual environment of its own."""

import os
import pickle
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
VENVS = ROOT / "build" / "releases"
WORKER = Path(__file__).with_name("worker.py")


class Release(NamedTuple):
    version: str
    commit: str
    format: int  # the version of the format that it writes


RELEASES = [Release("1.0.0", "2951e77", format=1)]


def _install(release):
    """The interpreter that has this release."""
    folder = VENVS / release.commit
    python, done = folder / "bin" / "python", folder / ".installed"
    if not done.exists():
        print(f"installing {release.version} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "squashcomp.tar")
            command = ["git", "archive", "--prefix=squashcomp/", "-o", archive, release.commit]
            subprocess.run(command, cwd=ROOT, check=True)
            subprocess.run([python, "-I", "-m", "pip", "install", "-q", archive], check=True)
        done.touch()
    return python


@contextmanager
def encoder(release):
    """Gives `compress(data, options)` as a release does it, or the working tree for `None`.

    See `worker.py` for the options, and for what is returned.
    """
    # -I keeps the working tree out of a release's path.
    command = [_install(release), "-I", WORKER] if release else [sys.executable, WORKER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, **pipes) as worker:

        def compress(data, options):
            pickle.dump((data, options), worker.stdin, protocol=5)  # which keeps byte order
            worker.stdin.flush()
            return pickle.load(worker.stdout)

        yield compress
