"""A kernel cache that is stale, damaged, unwritable or contended costs a compile and no more."""

import shutil

import pytest

from tests.processes import ROOT, SMALL_JOB, finish, run, start

# A kernel that reaches a constant through a helper, each in a file of its own.
PROBE = {
    "probe_constant.py": "STEP = 1\n",
    "probe_helper.py": (
        "from squashcomp.compiler.jit import inline\n"
        "from squashcomp.probe_constant import STEP\n"
        "@inline\n"
        "def advance(value):\n"
        "    return value + STEP\n"
    ),
    "probe_kernel.py": (
        "from squashcomp.compiler.jit import kernel\n"
        "from squashcomp.probe_helper import advance\n"
        "@kernel\n"
        "def probe(value):\n"
        "    return advance(value)\n"
    ),
}
CALL_PROBE = """
    from squashcomp.probe_kernel import probe

    print(probe(10), "loaded" if probe.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with the probe and with nothing cached."""
    skipped = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(ROOT / "squashcomp", tmp_path / "squashcomp", ignore=skipped)
    for name, source in PROBE.items():
        (copy / name).write_text(source)
    return copy


def call_probe(package, **variables):
    return run(CALL_PROBE, root=package.parent, NUMBA_CACHE_DIR=None, **variables)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def block_cache_folders(package):
    """A file in each folder's place, since permission bits do not stop root."""
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()


def test_a_change_in_another_file_is_never_hidden_by_the_cache(package):
    assert call_probe(package) == ["11", "compiled"]
    edit(package / "probe_helper.py", "value + STEP", "value - STEP")
    assert call_probe(package) == ["9", "compiled"]
    edit(package / "probe_constant.py", "1", "3")
    assert call_probe(package) == ["7", "compiled"]
    edit(package / "api.py", "The public functions", "No kernel depends on this")
    assert call_probe(package) == ["7", "loaded"]


def test_a_damaged_kernel_is_compiled_again_and_replaced(package):
    call_probe(package)
    (cached,) = package.rglob("*.kernel")
    intact = cached.read_bytes()
    flipped = bytearray(intact)
    flipped[intact.index(b"probe_kernel")] ^= 1
    for damaged in b"", intact[: len(intact) // 2], flipped:
        cached.write_bytes(damaged)
        assert call_probe(package) == ["11", "compiled"]
    assert call_probe(package) == ["11", "loaded"]


def test_a_read_only_install_caches_in_the_home_folder(package, tmp_path):
    block_cache_folders(package)
    home = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": None}
    assert call_probe(package, **home) == ["11", "compiled"]
    assert call_probe(package, **home) == ["11", "loaded"]


def test_no_writable_folder_at_all(package, tmp_path):
    block_cache_folders(package)
    nowhere = package / "api.py" / "folder"
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    packed, compiles = run(SMALL_JOB, root=tmp_path, **places)
    assert packed == run(SMALL_JOB)[0] and int(compiles) > 0
    assert not list(tmp_path.rglob("*.kernel"))


def test_several_first_runs_at_once_leave_a_sound_cache(tmp_path):
    racers = [start(SMALL_JOB, NUMBA_CACHE_DIR=tmp_path) for _ in range(3)]
    streams, compiles = zip(*map(finish, racers), strict=True)
    assert len(set(streams)) == 1 and max(map(int, compiles)) > 0
    assert run(SMALL_JOB, NUMBA_CACHE_DIR=tmp_path) == [streams[0], "0"]
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".kernel"}
