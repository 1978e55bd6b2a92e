import io
import json
import os
from pathlib import Path

import numpy as np
import pytest

import squashcomp


def test_every_sample_comes_back_identical(squash, samples, snapshot):
    before = snapshot()
    assert squash("compress", "-r", "--rm", "-T1", samples).status == 0
    assert set(snapshot()) == {Path(f"{path}.sqz") for path in before}
    assert squash("test", "-r", "-T1", samples).err.count(": intact") == len(before)
    assert squash("decompress", "-r", "--rm", "-T1", samples).status == 0
    assert snapshot() == before


@pytest.mark.parametrize(
    "settings",
    [
        {"level": "fast"},
        {"dtype": "<i2", "channels": 5},
        {"model": "squashed", "family": "geometric", "x0": 30, "n0": 2},
        {"model": "bayes", "family": "normal_fixed_variance", "sigma": 20},
        {"model": "plugin", "family": "normal_fixed_mean", "mean": 40},
        {"model": "plugin", "family": "gamma_fixed_shape", "shape": 2},
    ],
    ids=str,
)
def test_options_mean_what_they_do_in_python(squash, samples, settings):
    path = samples / "flights-per-hour.npy"
    options = [f"--{name}={value}" for name, value in settings.items()]
    expected = squashcomp.compress(path.read_bytes(), threads=1, **settings)
    assert squash("compress", "-c", "-T1", path, *options) == (0, expected, "")


@pytest.mark.parametrize(("flag", "symmetric"), [("--symmetric", True), ("--no-symmetric", False)])
def test_symmetric_flag(squash, samples, flag, symmetric):
    path = samples / "flight-delays.npy"
    expected = squashcomp.compress(path.read_bytes(), model="alpha0", symmetric=symmetric)
    assert squash("compress", "-c", path, "--model", "alpha0", flag).out == expected


def test_a_warning_is_one_line_for_each_file(squash):
    np.save("noise.npy", np.random.default_rng(0).integers(0, 256, 2000, "u1"))
    outcome = squash("compress", "-c", "--model=plugin", "--family=poisson", *["noise.npy"] * 2)
    first, second = outcome.err.splitlines()
    assert (outcome.status, first) == (0, second)
    assert first.startswith("squashcomp: noise.npy: warning: the named code would enlarge")


def test_an_array_is_restored_as_npy(squash):
    array = np.arange(12, dtype=">u2").reshape(3, 4)
    restored = np.load(io.BytesIO(squash("-d", stdin=squashcomp.compress(array)).out))
    assert (restored.dtype, restored.tolist()) == (array.dtype, array.tolist())


@pytest.mark.parametrize("there", [[], ["-c"], ["compress"], ["compress", "-"]])
@pytest.mark.parametrize("back", [["-d"], ["-dc"], ["decompress", "-", "-o", "-"]])
@pytest.mark.parametrize("data", [b"", b"some text"])
def test_filters(squash, there, back, data):
    assert squash(*back, stdin=squash(*there, stdin=data).out) == (0, data, "")


def test_summary_is_one_line_and_can_be_silenced_or_extended(squash, notes):
    line = squash("compress", notes).err
    size = os.path.getsize("notes.txt.sqz")
    assert line == f"notes.txt: 9 kB -> {size} B ({9000 / size:.2f}x)\n"
    assert squash("compress", "-fq", notes).err == ""
    assert squash("compress", "-fv", notes).err.endswith("B/s\n")


def test_several_inputs_carry_on_past_a_missing_one(squash, notes):
    outcome = squash("compress", "-q", "absent", notes)
    assert outcome == (1, b"", "squashcomp: absent: No such file or directory\n")
    assert squashcomp.decompress(Path("notes.txt.sqz").read_bytes()) == notes.read_bytes()


def test_concatenated_files_decode_in_turn(squash, notes):
    Path("more").write_bytes(b"more")
    Path("both.sqz").write_bytes(squash("compress", "-c", notes, "more").out)
    assert squash("decompress", "both.sqz").status == 0
    assert Path("both").read_bytes() == notes.read_bytes() + b"more"
    assert b"stream 2 of 2" in squash("info", "both.sqz").out


def test_recursion_takes_only_regular_files_not_yet_compressed(squash, notes):
    Path("tree/deep").mkdir(parents=True)
    Path("tree/deep/a").write_bytes(b"a")
    Path("tree/old.sqz").write_bytes(squashcomp.compress(b"old"))
    Path("tree/link").symlink_to(notes.resolve())
    os.mkfifo("tree/pipe")
    assert squash("compress", "-r", "--rm", "tree").status == 0
    names = {path.name for path in Path("tree").rglob("*")}
    assert names == {"deep", "a.sqz", "old.sqz", "link", "pipe"}


@pytest.mark.parametrize("name", ["-", "-x", "a b", "é", os.fsdecode(b"caf\xe9"), "n" * 251])
def test_awkward_file_names(squash, name):
    Path(name).write_bytes(b"content")
    assert squash("compress", "--rm", f"./{name}").status == 0
    assert squash("info", f"./{name}.sqz").status == 0
    assert squash("decompress", "--", f"{name}.sqz").status == 0
    assert Path(name).read_bytes() == b"content"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("compress .", 1, "is a folder; -r"),
        ("compress notes.txt -o .", 1, ".: Is a directory"),
        ("compress notes.txt -o no/where", 1, "no/where: No such file"),
        ("compress notes.txt --model squashed", 1, "notes.txt: "),
        ("compress notes.txt --model gamma --level max", 1, "cannot go with"),
        ("compress notes.txt --dtype int7", 1, "unknown dtype"),
        ("compress notes.txt --level 9", 2, "'fast', 'default'"),
        ("compress notes.txt notes.txt -o x", 2, "one file"),
        ("compress notes.txt -c -o x", 2, "with -c"),
        ("compress --frobnicate", 2, "--frobnicate"),
        ("-d notes.txt", 2, "files go after a command"),
        ("-d compress notes.txt", 2, "after the command"),
        ("decompress notes.txt", 1, "does not end in .sqz"),
        ("decompress notes.txt -o x", 1, "not squashcomp data"),
        ("test notes.txt", 1, "not squashcomp data"),
        ("info notes.txt", 1, "notes.txt: "),
        ("recover notes.txt -o x", 1, "notes.txt: "),
        ("analyze absent", 1, "absent"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(
    squash, notes, snapshot, arguments, status, cause
):
    before = snapshot()
    outcome = squash(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, b"", 1)
    assert outcome.err.startswith("squashcomp: ")
    assert cause in outcome.err
    assert snapshot() == before


def test_info_adds_up_to_the_byte(squash, samples, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    squash("compress", "-r", "-T1", samples)
    for path in samples.glob("*.sqz"):
        (stream,) = json.loads(squash("info", "--json", path).out)["streams"]
        parts = sum(part["parameter_bytes"] + part["coded_bytes"] for part in stream["parts"])
        assert parts + stream["container_bytes"] == path.stat().st_size
        assert stream["original_bytes"] == path.with_suffix("").stat().st_size
        lines = squash("info", path).out.decode().splitlines()
        *rows, total = (int(line.split()[0].replace(",", "")) for line in lines if "% " in line)
        assert sum(rows) == total == path.stat().st_size
        assert max(map(len, lines)) <= 80


def test_info_names_what_it_counts(squash):
    walk = np.random.default_rng(0).integers(-99, 100, 1000).cumsum().astype("<i4")
    Path("raw").write_bytes(walk.view("u1").reshape(-1, 4)[:, :3].tobytes() + b"!")
    squash("compress", "raw", "--dtype", "int24", "--channels", 1)
    report = squash("info", "raw.sqz").out.decode()
    assert "int24, shape (1000,)" in report and "other bytes: stored" in report


def test_info_keeps_headings_short(squash):
    rows = "".join(f"{i},{i * i % 97}\n" for i in range(9000))
    Path("table").write_text("archive\0\0\0\0index," + "How much? " * 200 + f"\n{rows}")
    squash("compress", "table")
    report = squash("info", "table.sqz").out.decode()
    assert "  index" in report and "How much?" in report and len(report.splitlines()) < 20


def test_names_stay_plain_text(squash, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    name = "[bold]\x1b[2J\n:smile:.csv"
    rows = "".join(f"{i},{i * i % 97},{i % 7}\n" for i in range(500))
    Path(name).write_text(f"[/red],:smile:,a\x1b[31mb\n{rows}")
    shown = r"[bold]\x1b[2J\n:smile:.csv"
    assert squash("compress", "-T1", name).err.startswith(f"{shown}: ")
    report = squash("info", f"{name}.sqz").out.decode()
    assert all(text in report for text in (shown, "[/red]", "  :smile:", r"a\x1b[31mb"))
    assert "\x1b" not in report + squash("test", name).err


def test_recover_saves_what_a_crashed_writer_had_finished(squash):
    rows = np.arange(600, dtype="int16").reshape(200, 3)
    with squashcomp.Writer("live.sqz") as writer:
        writer.append(rows[:150])
        writer.flush()
        Path("crashed.sqz").write_bytes(Path("live.sqz").read_bytes())
        writer.append(rows[150:])
    assert squash("test", "crashed.sqz").status == 1
    assert squash("recover", "crashed.sqz", "-o", "saved.npy").status == 3
    assert np.array_equal(np.load("saved.npy"), rows[:150])


def test_recover_names_a_damaged_block_and_saves_the_rest(squash):
    blocks = np.random.default_rng(0).integers(1, 1000, (3, 1000), "int16")
    with squashcomp.Writer("three.sqz") as writer:
        for block in blocks:
            writer.append(block)
            writer.flush()
    damaged = bytearray(Path("three.sqz").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("three.sqz").write_bytes(damaged)
    outcome = squash("recover", "three.sqz", "-o", "saved.npy")
    blocks[1] = 0
    assert np.array_equal(np.load("saved.npy"), blocks.ravel())
    assert "missing" in outcome.err


@pytest.mark.parametrize("second", ["b.sqz", "-"])
def test_arrays_restored_to_standard_output_are_joined_or_refused(squash, second):
    rows = np.arange(12).reshape(4, 3)
    Path("a.sqz").write_bytes(squashcomp.compress(rows[:1]))

    def restore(other):
        Path("b.sqz").write_bytes(packed := squashcomp.compress(other))
        return squash("decompress", "-c", "a.sqz", second, stdin=packed)

    status, out, _ = restore(rows[1:])
    assert status == 0 and np.array_equal(np.load(io.BytesIO(out)), rows)
    for other in rows.T, b"text":
        status, out, err = restore(other)
        assert (status, out) == (1, b"") and "cannot be joined" in err
