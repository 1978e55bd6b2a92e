"""Reads `constants.txt`, and spells a value as that table does."""

import dataclasses
import enum
import hashlib
import importlib
import operator
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

TABLE = Path(__file__).with_name("constants.txt")
LONGEST_SPELLING = 64


class Pin(NamedTuple):
    module: str  # within the package
    name: str
    value: str
    guards: str  # how the names of the golden files at this boundary begin, if it is one
    others: list[str]  # values that those files must tell from the right one

    def current(self):
        return operator.attrgetter(self.name)(importlib.import_module(f"squashcomp.{self.module}"))


def read_pins():
    pins = []
    for line in TABLE.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            pinned, _, boundary = line.partition(" <- ")
            guards, *others = boundary.split() or [""]
            pins.append(Pin(*pinned.strip().split(maxsplit=2), guards, others))
    return pins


def _plain(value):
    """In built-in types, whose spelling does not depend on a version of Python or numpy."""
    match value:
        case enum.Enum():
            return value.value
        case np.generic():
            return value.dtype.name, value.item()
        case np.ndarray():
            return value.dtype.name, value.tolist()
        case np.dtype():
            return value.descr
        case re.Pattern():
            return value.pattern
        case dict():
            return _plain(list(value.items()))
        case tuple() | list():
            return tuple(map(_plain, value))
        case type():  # a transform, whose fields are stored in their order
            return value.NAME, *(field.type.__name__ for field in dataclasses.fields(value))
    return value


def spell(value):
    text = repr(_plain(value))
    if len(text) > LONGEST_SPELLING:
        return "sha256:" + hashlib.sha256(text.encode()).hexdigest()[:16]
    return text
