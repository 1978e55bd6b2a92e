"""The `squashcomp` command.

Start-up time matters here. Modules in this package import numpy, numba, rich and the pipeline
inside the functions that need them, so `--help` and shell completion load none of them.
"""

import os
import sys


def _fill_closed_streams() -> None:
    """Keep a file that we open from becoming standard output or error, as xz does.

    Input and output are opened the wrong way round, so that using them is still an error.
    """
    for name, mode, flags in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


def main() -> None:
    from squashcomp.cli import signals
    from squashcomp.cli.app import run

    _fill_closed_streams()
    signals.install()
    sys.exit(run(sys.argv[1:]))
