"""Fresh interpreters, since numba reads its settings and its cache once in a process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
HANG_SECONDS = 900

# A real job that is quick to compile. It prints its stream, then how many kernels it compiled.
SMALL_JOB = """
    import numpy as np
    from numba.core.event import install_recorder

    import squashcomp

    array = np.random.default_rng(0).integers(-9, 10, 500).cumsum()
    with install_recorder("numba:compile") as compiles:
        packed = squashcomp.compress(array)
        assert squashcomp.decompress(packed).tobytes() == array.tobytes()
    print(packed.hex(), len(compiles.buffer))
"""


def start(script, *arguments, root=ROOT, **variables):
    """Run a script on the package under `root`. A variable that is None is unset."""
    settings = os.environ | {"PYTHONPATH": root, "PYTHONDONTWRITEBYTECODE": "1"} | variables
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)],
        cwd=root,
        env={name: str(value) for name, value in settings.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """The words that a script printed. It must succeed without so much as a warning."""
    try:
        out, err = process.communicate(timeout=HANG_SECONDS)
    finally:
        process.kill()
    assert (process.returncode, err) == (0, ""), err
    return out.split()


def run(script, *arguments, **settings):
    return finish(start(script, *arguments, **settings))
