"""Reads `constants.txt`, spells a value as that table does, and finds what the source marks."""

import ast
import dataclasses
import enum
import hashlib
import importlib
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

TABLE = Path(__file__).with_name("constants.txt")
PACKAGE = Path(__file__).parents[2] / "squashcomp"
LONGEST_SPELLING = 64
FROZEN_MARK = "# Frozen: stored files depend on these constants."
FREE_MARK = "# Free: these are no part of the format."


class Pin(NamedTuple):
    module: str  # within the package
    name: str
    value: str
    guards: str  # how the names of the golden files at this boundary begin, if it is one
    others: list[str]  # values that those files must tell from the right one

    def current(self):
        return eval(self.name, vars(importlib.import_module(f"squashcomp.{self.module}")))


def read_pins():
    pins = []
    for line in TABLE.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            pinned, _, boundary = line.partition(" <- ")
            guards, *others = boundary.split() or [""]
            pins.append(Pin(*pinned.strip().split(maxsplit=2), guards, others))
    return pins


def _constants(statement, module):
    if isinstance(statement, ast.ClassDef):
        if not re.search("Enum|Flag", " ".join(map(ast.unparse, statement.bases))):
            return []
        members = (name for each in statement.body for name in _constants(each, module))
        return [f"{statement.name}.{name}" for name in members]
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    stored = (
        node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", 0), ast.Store)
    )
    names = [node.id for node in stored if isinstance(node, ast.Name) and node.id.isupper()]
    if module == "payload.ids":  # these lists grow, so each entry is pinned by itself
        return [f"{name}[{key.value}]" for name in names for key in statement.value.keys]
    return names


def marked_constants():
    """(module, name, mark) for every constant in the package.

    The frozen mark reaches to the end of its module, and the free one to the next empty line.
    """
    for path in sorted(PACKAGE.rglob("*.py")):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        text = path.read_text(encoding="utf-8")
        lines = text.splitlines(keepends=True)
        for statement in ast.parse(text).body:
            above = "".join(lines[: statement.lineno - 1])
            mark = FROZEN_MARK if FROZEN_MARK in above else None
            if FREE_MARK in above.rpartition("\n\n")[2]:
                mark = FREE_MARK
            yield from ((module, name, mark) for name in _constants(statement, module))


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
