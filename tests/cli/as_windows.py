"""Runs the command under those habits of Windows that matter to it. Needs Linux's /proc.

The file NUL, which a test links to the null device, stands for that device.
"""

import contextlib
import enum
import errno
import importlib
import io
import os
import signal
import stat
import sys
from pathlib import Path

from squashcomp.cli import main, outputs


def without_identity(real):
    """Devices and pipes all have inode 0 on device 0."""

    def call(*arguments, **options):
        status = real(*arguments, **options)
        if stat.S_ISCHR(status.st_mode) or stat.S_ISFIFO(status.st_mode):
            return os.stat_result((status.st_mode, 0, 0, *status[3:]))
        return status

    return call


def unlink(path, real=os.unlink):
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link) == os.path.realpath(path):
                raise PermissionError(errno.EACCES, "The file is in use", path)
    real(path)


def getsignal(number, real=signal.getsignal):
    if number.name == "CTRL_C_EVENT":
        raise ValueError("signal number out of range")
    return real(number)


class Output(io.BufferedWriter):
    """Every character device claims to be a terminal."""

    def isatty(self):
        return stat.S_ISCHR(os.fstat(self.fileno()).st_mode)


def simulate():
    # Libraries are loaded while the platform is still the real one.
    for module in ("squashcomp.cli.app", "squashcomp.pipeline.streams", "zoneinfo"):
        importlib.import_module(module)
    sys.platform = "win32"
    numbers = {"CTRL_C_EVENT": 0, "SIGINT": 2, "SIGTERM": 15, "SIGBREAK": signal.SIGUSR1}
    signal.Signals = enum.IntEnum("Signals", numbers)
    signal.getsignal, os.unlink = getsignal, unlink
    os.stat, os.fstat = without_identity(os.stat), without_identity(os.fstat)
    outputs.open = lambda *given, **options: Output(open(*given, buffering=0, **options))  # noqa: SIM115


if __name__ == "__main__":
    simulate()
    main()
