"""Change each of the decoder's constants in turn, and show that a test fails.

    python -m tests.golden.change_constants [NAME...]

Every constant is changed once against the test of their values. Each boundary is then moved to the
other values that `constants.txt` gives for it, against its golden files alone.

A trial is a process of its own, in a scratch copy of the project. The change is made as the module
is imported, so the kernel cache stays valid, and is set aside only for a constant that kernels use.
"""

import argparse
import ast
import enum
import importlib
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path

import numpy as np
import pytest

from tests.golden.pins import read_pins, spell

ROOT = Path(__file__).parents[2]
PIN_TEST = "tests/golden/test_constants.py::test_a_decoder_s_constants_keep_their_values"
GOLDEN_TEST = "tests/golden/test_golden_files.py::test_it_still_decodes"
COMPILERS = {"kernel", "inline", "helper"}
UNUSED_ID = 1 << 30
HANG_SECONDS = 900


def changed(value):
    """Another value of the same type."""
    match value:
        case enum.Enum():
            return UNUSED_ID
        case float() | np.floating():
            return value * type(value)(1.001)
        case np.ndarray() if not value.size:
            return np.append(value, 0)
        case int() | np.integer() | np.ndarray():
            return value + 1
        case range():
            return value[1:]
        case bytes():
            return value[:-1] + bytes([value[-1] ^ 1])
        case np.dtype():
            return np.dtype(value.descr[::-1]) if value.names else np.dtype("u2")
        case re.Pattern():
            return re.compile(value.pattern + b"|")
        case dict():
            return dict(zip(value, reversed(value.values()), strict=True))
        case tuple() if hasattr(value, "_make"):
            return value._make([changed(value[0]), *value[1:]])
    return value[1:] + value[:1] if len(set(map(repr, value))) > 1 else value[1:]


def _assigns(statement, name):
    return isinstance(statement, ast.Assign | ast.AnnAssign) and any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
        for node in ast.walk(statement)
    )


def _changed_source(pin, other):
    """The change follows the definition at once, so that all that derives from it changes too."""
    tree = ast.parse(_source_path(pin).read_text(encoding="utf-8"))
    owner, _, name = pin.name.rpartition(".")
    if name.endswith("]"):  # an entry in a list of ids
        return f"{ast.unparse(tree)}\ndel {name}"
    # Tried here first, so that a fault of this script does not pass for a failing test.
    names = vars(importlib.import_module(f"squashcomp.{pin.module}"))
    assert spell(eval(other, names) if other else changed(pin.current())) != pin.value, pin
    body = (
        next(s for s in tree.body if getattr(s, "name", "") == owner).body if owner else tree.body
    )
    (place,) = (place for place, statement in enumerate(body) if _assigns(statement, name))
    if owner:
        body[place : place + 1] = ast.parse(f"{name} = {UNUSED_ID}").body
    else:
        change = f"from __main__ import changed\n{name} = {other or f'changed({name})'}"
        body[place + 1 : place + 1] = ast.parse(change).body
    return ast.unparse(tree)


def _source_path(pin):
    return ROOT.joinpath("squashcomp", *pin.module.split(".")).with_suffix(".py")


def _is_compiled_in(pin):
    """Whether compiled code names it, in its own module or in one that imports from there."""
    for path in ROOT.glob("squashcomp/**/*.py"):
        text = path.read_text(encoding="utf-8")
        if path == _source_path(pin) or f"from squashcomp.{pin.module} import" in text:
            for function in ast.parse(text).body:
                if COMPILERS & set(map(ast.unparse, getattr(function, "decorator_list", ()))) and (
                    re.search(rf"\b{pin.name}\b", ast.unparse(function))
                ):
                    return True
    return False


def _trial(pin, source, tests, cache):
    """Runs in a new process, and exits with the status of the tests."""
    if cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        sys.modules["numba"].config.reload_config()
    usual = SourceFileLoader.get_code

    def get_code(loader, module):
        if module == f"squashcomp.{pin.module}":
            return compile(source, loader.path, "exec")
        return usual(loader, module)

    SourceFileLoader.get_code = get_code
    for stream in sys.stdout, sys.stderr:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    os._exit(pytest.main(["-x", "--assert=plain", "--tb=no", "-p", "no:cacheprovider", *tests]))


def _fails(context, pin, other, tests, cache=None):
    process = context.Process(target=_trial, args=(pin, _changed_source(pin, other), tests, cache))
    process.start()
    process.join(HANG_SECONDS)
    crashed = process.exitcode is not None and process.exitcode < 0
    process.kill()
    return crashed or process.exitcode == pytest.ExitCode.TESTS_FAILED


def _survivors_of_pins(context, pins):
    survivors = 0
    for pin in pins:
        if not _fails(context, pin, None, [f"{PIN_TEST}[{pin.module}]"]):
            survivors += 1
            print(f"SURVIVED  {pin.module}.{pin.name}", flush=True)
    print(f"the test of values: {len(pins)} constants changed, {survivors} survived", flush=True)
    return survivors


def _survivors_of_golden_files(context, pins):
    moves = [(pin, other) for pin in pins for other in pin.others]
    survivors = 0
    for pin, other in moves:
        with tempfile.TemporaryDirectory() as empty:
            cache = empty if _is_compiled_in(pin) else None
            caught = _fails(context, pin, other, [GOLDEN_TEST, "-k", f"/{pin.guards}"], cache)
        survivors += not caught
        outcome = "caught" if caught else "SURVIVED"
        print(f"{outcome:9} {pin.module}.{pin.name} = {other}, by {pin.guards}*", flush=True)
    print(f"golden files alone: {len(moves)} boundaries moved, {survivors} survived")
    return survivors


def change_in_turn(pins):
    pytest_alone = [sys.executable, "-m", "pytest", "-q", PIN_TEST, GOLDEN_TEST]
    subprocess.run(pytest_alone, check=True)  # so any later failure is due to a change
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["constriction", "numba", "pytest"])
    return _survivors_of_pins(context, pins) + _survivors_of_golden_files(context, pins)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="only the constants of these names")
    names = parser.parse_args().names
    pins = read_pins()
    if unknown := set(names) - {pin.name for pin in pins}:
        parser.error(f"not in constants.txt: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in "squashcomp", "tests":
            shutil.copytree(ROOT / folder, Path(scratch, folder))
        shutil.copy(ROOT / "pyproject.toml", scratch)
        os.chdir(scratch)
        sys.path.insert(0, scratch)
        os.environ.pop("NUMBA_CACHE_DIR", None)  # a changed kernel must not outlive the copy
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        return bool(change_in_turn([pin for pin in pins if pin.name in names or not names]))


if __name__ == "__main__":
    raise SystemExit(main())
