"""Writing a file so that no failure loses anything.

Output goes to a private file beside its destination, and takes the real name in one rename once it
is complete. Until then an older file of that name is untouched.
"""

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from squashcomp.access.syncing import sync, sync_folder
from squashcomp.cli import signals
from squashcomp.cli.inputs import STANDARD, InputFile
from squashcomp.cli.windows import is_terminal
from squashcomp.container.source import write_all
from squashcomp.errors import InputError

PRIVATE = 0o600


@contextlib.contextmanager
def _blame(name: str) -> Iterator[None]:
    """Have the system's errors name the output, not the input or the partial file."""
    try:
        yield
    except OSError as error:
        error.filename = name
        raise


@dataclass
class Sink:
    """An open output that counts the bytes written to it. Without a file it only counts."""

    name: str
    file: BinaryIO | None = None
    is_new_file: bool = False  # and not a pipe or a device
    size: int = 0

    @property
    def is_terminal(self) -> bool:
        return self.file is not None and is_terminal(self.file)

    def write(self, data: bytes | memoryview, /) -> int:
        view = memoryview(data)
        if self.file:
            with _blame(self.name):
                write_all(self.file, view)
        self.size += view.nbytes
        return view.nbytes


def _refuse_source(name: str, status: os.stat_result, source: InputFile) -> None:
    holds_data = stat.S_ISREG(status.st_mode) or stat.S_ISBLK(status.st_mode)
    if holds_data and os.path.samestat(status, source.status):
        raise InputError(f"the output, {name}, is the input itself")


def _refuse_existing(path: str, force: bool) -> None:
    if not force and os.path.lexists(path):
        raise InputError(f"{path} already exists; -f overwrites it")


def _copy_attributes(source: InputFile, partial: str) -> None:
    """Give the output the input's owner, mode and times, as far as the file system allows."""
    status = source.status
    if not (source.named and source.regular):
        umask = os.umask(0o077)
        os.umask(umask)
        mode = 0o666 & ~umask
    else:
        mode = status.st_mode & 0o777
        with contextlib.suppress(OSError):
            os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
        if sys.platform != "win32":
            for owner in ((-1, status.st_gid), (status.st_uid, -1)):
                with contextlib.suppress(OSError):
                    os.chown(partial, *owner)
        if os.stat(partial).st_gid != status.st_gid:
            mode &= ~0o070 | (mode & 0o007) << 3  # another group gets no more than everyone had
    with contextlib.suppress(OSError):
        os.chmod(partial, mode)


@contextlib.contextmanager
def _closing(sink: Sink, file: BinaryIO) -> Iterator[Sink]:
    try:
        yield sink
    finally:
        with _blame(sink.name):
            file.close()


@contextlib.contextmanager
def _new_file(
    path: str, source: InputFile, force: bool, verify: Callable[[str], None] | None
) -> Iterator[Sink]:
    _refuse_existing(path, force)
    folder = os.path.dirname(path) or os.curdir
    partial = os.path.join(folder, f".squashcomp-{os.urandom(8).hex()}.partial")
    with signals.temporary(partial):
        with _blame(path):
            file = open(partial, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE))  # noqa: SIM115
        with _closing(Sink(path, file, is_new_file=True), file) as sink:
            yield sink
            # Syncing is slow, so it is done only when another copy of some data is about to go.
            if verify or os.path.lexists(path):
                with _blame(path):
                    sync(file.fileno())
        if verify:
            verify(partial)
        with _blame(path):
            _copy_attributes(source, partial)
            _refuse_existing(path, force)  # one may have appeared meanwhile
            os.replace(partial, path)
            if verify:
                sync_folder(folder)


def open_sink(
    path: str, source: InputFile, *, force: bool, verify: Callable[[str], None] | None = None
) -> contextlib.AbstractContextManager[Sink]:
    """Open the output for `source`.

    If it is a new file and `verify` is given, that checks the complete file before it takes its
    name, and both file and name are on the disk when the block ends.
    """
    if not path:
        raise InputError("the name of the output is empty")
    standard = sys.stdout.fileno()
    if path != STANDARD and not os.path.exists(path):
        return _new_file(path, source, force, verify)
    name = "(stdout)" if path == STANDARD else path
    status = os.fstat(standard) if path == STANDARD else os.stat(path)
    _refuse_source(name, status, source)
    # Also by a name such as /dev/stdout. Windows gives every device and pipe the inode 0.
    if path == STANDARD or (status.st_ino and os.path.samestat(status, os.fstat(standard))):
        file = open(standard, "wb", closefd=False)  # noqa: SIM115
    elif stat.S_ISREG(status.st_mode):
        return _new_file(path, source, force, verify)
    else:  # a device or a named pipe is written to, never replaced
        _refuse_existing(path, force or not stat.S_ISBLK(status.st_mode))
        file = open(path, "wb")  # noqa: SIM115
    return _closing(Sink(name, file), file)
