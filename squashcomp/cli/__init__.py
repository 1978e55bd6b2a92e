"""The `squashcomp` command.

Start-up time matters here. Modules in this package import numpy, numba, rich and the pipeline
inside the functions that need them, so `--help` and shell completion load none of them.
"""

import sys


def main() -> None:
    from squashcomp.cli import signals
    from squashcomp.cli.app import run

    signals.install()
    sys.exit(run(sys.argv[1:]))
