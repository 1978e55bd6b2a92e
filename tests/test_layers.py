"""Imports point one way: down this list."""

import ast
from pathlib import Path

import pytest

import squashcomp

PACKAGE = Path(squashcomp.__file__).parent
LAYERS = [
    {"__main__"},
    {"cli", "integrations"},
    {"analysis"},
    {"__init__"},
    {"api"},
    {"pipeline"},
    {"formats"},
    {"transforms"},
    {"codes", "models"},
    {"rangecoder"},
    {"container"},
    {"compiler", "errors"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "the kernel cache follows only absolute imports"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            continue
        for package, layer, *_ in (f"{name}.".split(".") for name in names):
            if package == "squashcomp":
                yield layer if layer in DEPTH else "__init__"


@pytest.mark.parametrize("layer", sorted(DEPTH))
def test_imports_point_down(layer):
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert paths
    for path in paths:
        upward = {
            name for name in imported_layers(path) if name != layer and DEPTH[name] <= DEPTH[layer]
        }
        assert not upward, f"{path.relative_to(PACKAGE)} imports {upward}"


def test_every_module_is_in_a_layer():
    assert {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    } == set(DEPTH)
