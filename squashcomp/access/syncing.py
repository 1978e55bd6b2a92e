"""Waiting until the drive has stored a file, or a file's name."""

import errno
import os
import sys

# How a file system without F_FULLFSYNC, such as a network share, turns it down.
_UNSUPPORTED = (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY)


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's volatile cache
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    if sys.platform != "win32":  # which cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
