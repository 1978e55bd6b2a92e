"""Imports point one way: down this list. So frozen code never imports free code."""

import ast
from collections import Counter
from pathlib import Path

import pytest

import squashcomp
from tests.processes import run

PACKAGE = Path(squashcomp.__file__).parent
LAYERS = [
    {"__main__"},
    {"cli", "integrations"},
    {"analysis"},
    {"__init__"},
    {"api"},
    {"access"},
    {"pipeline"},
    {"salvage"},
    {"formats"},
    {"search"},
    {"payload"},
    {"transforms"},
    {"codes", "models"},
    {"entropy"},
    {"container"},
    {"compiler", "errors"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
FROZEN = {name for name in DEPTH if DEPTH["search"] < DEPTH[name] < DEPTH["compiler"]}

DECOMPRESS = """
    import io
    import sys
    from pathlib import Path

    import squashcomp
    from squashcomp.cli.app import run
    from squashcomp.pipeline.recovery import recover_stream

    for path in Path("tests/golden").glob("files*/*.sqz"):
        if path.stem.startswith(tuple(sys.argv[1:])):
            restored = squashcomp.decompress(path.read_bytes())
            assert run(["test", "-q", str(path)]) == 0
            recover_stream(io.BytesIO(path.read_bytes()), io.BytesIO())
            if not isinstance(restored, bytes):
                squashcomp.open(path)[...]
    print(*sys.modules)
"""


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


def test_decompressing_loads_no_search():
    kinds = "table", "text", "npy", "wav-24", "raw", "records", "list", "short", "bayes", "decimals"
    loaded = set(run(DECOMPRESS, *kinds))
    decoders = "payload.table.codec", "codes.blocks", "models.mixture.codec", "models.short"
    assert loaded >= {f"squashcomp.{module}" for module in decoders}
    assert [module for module in loaded if module.startswith("squashcomp.search")] == []


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name.lstrip("_")
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_folders_of_the_tests_are_those_of_the_package():
    folders = {path.parent.name for path in Path(__file__).parent.glob("*/test_*.py")}
    assert folders - set(DEPTH) == {"benchmarks", "docs", "golden"}
