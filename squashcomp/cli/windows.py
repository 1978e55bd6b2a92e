"""What the command has to do for itself on Windows."""

import glob
import io
import os
import sys
from typing import IO, Any

import typer

CONTROL_C_EXIT = 0xC000013A - (1 << 32)  # the status that shells know as Ctrl-C, as a C int


def is_terminal(file: IO[Any]) -> bool:
    """On Windows NUL claims to be one too, but Python opens a real console as no `FileIO`."""
    if not file.isatty():
        return False
    binary = getattr(file, "buffer", file)
    return sys.platform != "win32" or not isinstance(getattr(binary, "raw", binary), io.FileIO)


def expand_names(names: list[str] | None) -> list[str]:
    """Windows shells leave `*` and `?` to the program. No name there can contain either."""
    return [path for name in names or () for path in _matches(name)]


def expand_name(name: str) -> str:
    first, *others = _matches(name)
    if others:
        raise typer.BadParameter(f"{name} matches several files, and this command takes one")
    return first


def _matches(name: str) -> list[str]:
    if sys.platform != "win32" or not {"*", "?"} & set(name):
        return [name]
    pattern = name.replace("[", "[[]")  # brackets are ordinary characters
    paths = sorted(glob.glob(pattern, include_hidden=True))
    # A file named "-" is not standard input.
    return [os.path.join(os.curdir, path) if path == "-" else path for path in paths] or [name]
