import errno
import os
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import squashcomp
from squashcomp.cli import inputs
from squashcomp.pipeline import streams


@pytest.fixture
def during_compression(monkeypatch):
    """Replace the compressor by `job(compress, sink)`."""
    real = streams.compress_stream

    def install(job):
        def compress_stream(source, sink, options):
            job(lambda: real(source, sink, options), sink)

        monkeypatch.setattr(streams, "compress_stream", compress_stream)

    return install


def test_an_existing_output_needs_force(squash, notes):
    Path("notes.txt.sqz").write_bytes(b"older")
    assert "already exists" in squash("compress", "--rm", notes).err
    assert Path("notes.txt.sqz").read_bytes() == b"older"
    assert squash("compress", "-f", notes).status == 0
    assert squashcomp.decompress(Path("notes.txt.sqz").read_bytes()) == notes.read_bytes()


def test_an_output_that_appears_meanwhile_is_kept(squash, notes, during_compression):
    during_compression(lambda compress, _: (compress(), Path("out").write_bytes(b"theirs")))
    assert squash("compress", notes, "-o", "out").status == 1
    assert Path("out").read_bytes() == b"theirs"


@pytest.mark.parametrize("name", ["compress", "decompress", "recover"])
@pytest.mark.parametrize("output", ["data", "./data", "soft", "hard"])
def test_the_input_is_never_the_output(squash, snapshot, name, output):
    Path("data").write_bytes(squashcomp.compress(b"content"))
    os.symlink("data", "soft")
    os.link("data", "hard")
    before = snapshot()
    outcome = squash(name, "-f", "data", "-o", output)
    assert outcome.status == 1
    assert "is the input itself" in outcome.err
    assert snapshot() == before


def test_the_input_is_not_appended_to(command, notes):
    before = notes.read_bytes()
    with notes.open("ab") as output:
        assert subprocess.call([*command, "compress", "-c", notes], stdout=output) == 1
    assert notes.read_bytes() == before


def test_force_replaces_a_link_and_not_its_target(squash, notes):
    Path("other").write_bytes(b"other")
    os.symlink("other", "notes.txt.sqz")
    assert squash("compress", "-f", notes).status == 0
    assert Path("other").read_bytes() == b"other"


def test_force_with_a_missing_or_damaged_input_keeps_the_output(squash, notes, snapshot):
    Path("cut.sqz").write_bytes(squashcomp.compress(b"content")[:-1])
    before = snapshot()
    assert squash("compress", "-f", "absent", "-o", notes).status == 1
    assert squash("decompress", "-f", "--rm", "cut.sqz", "-o", notes).status == 1
    assert snapshot() == before


@pytest.mark.parametrize("options", [["--rm", "-c"], ["--rm", "-k"], ["--rm", "-o", "-"]])
def test_rm_keeps_an_input_with_no_file_to_replace_it(squash, notes, options):
    assert squash("compress", notes, *options).status == 0
    assert notes.exists()


def test_a_named_pipe_is_written_to_and_not_replaced(squash, notes):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert squash("compress", "-f", "--rm", notes, "-o", "pipe").status == 0
        assert squashcomp.decompress(reader.read()) == notes.read_bytes()
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize("kept", [slice(0, -1), slice(1, None)])
def test_rm_checks_that_the_output_restores_the_input(
    squash, notes, snapshot, during_compression, kept
):
    before = snapshot()
    during_compression(lambda _, sink: sink.write(squashcomp.compress(before[notes][kept])))
    assert squash("compress", "--rm", "--no-verify", notes).err == (
        "squashcomp: notes.txt: kept, as the output failed its check and was discarded: "
        "its content does not match\n"
    )
    assert snapshot() == before


def test_rm_does_not_blame_the_input_for_a_corrupt_output(
    squash, notes, snapshot, during_compression
):
    before = snapshot()
    during_compression(lambda _, sink: sink.write(squashcomp.compress(before[notes])[:-1]))
    outcome = squash("compress", "--rm", notes)
    assert outcome.status == 1
    assert "kept, as the output failed its check and was discarded: corrupt data" in outcome.err
    assert snapshot() == before


def rewrite_in_place(path):
    with path.open("r+b") as file:
        file.write(b"THE")


@pytest.mark.parametrize("options", [[], ["-c"], ["--rm"]])
@pytest.mark.parametrize(
    "change",
    [lambda path: os.truncate(path, 100), lambda path: os.truncate(path, 20_000), rewrite_in_place],
    ids=["shrinks", "grows", "same size"],
)
def test_an_input_that_changes_while_it_is_read_fails(
    squash, notes, during_compression, change, options
):
    os.utime(notes, (1, 1))  # so that a write within the clock's tick still shows
    during_compression(lambda compress, _: (change(notes), compress()))
    status, out, err = squash("compress", notes, *options)
    assert (status, out, os.listdir()) == (1, b"", ["notes.txt"])
    assert "notes.txt: it changed" in err
    assert ("kept" in err) == ("--rm" in options)


@pytest.mark.parametrize("name", ["decompress", "test", "info"])
def test_streams_cut_off_while_they_are_read_fail(squash, monkeypatch, name):
    stream, read = squashcomp.compress(b"content"), inputs.InputFile.read
    Path("a.sqz").write_bytes(stream * 2)
    monkeypatch.setattr(
        inputs.InputFile, "read", lambda *call: os.truncate("a.sqz", len(stream)) or read(*call)
    )
    outcome = squash(name, "a.sqz")
    assert (outcome.status, os.listdir()) == (1, ["a.sqz"])
    assert "it changed" in outcome.err


def test_an_input_that_is_only_renamed_meanwhile_is_compressed(squash, notes, during_compression):
    during_compression(lambda compress, _: (notes.rename("moved"), compress()))
    assert squashcomp.decompress(squash("compress", "-c", notes).out) == Path("moved").read_bytes()


@pytest.mark.parametrize("name", [[], ["compress"]])
@pytest.mark.parametrize(("flags", "verify"), [([], True), (["--no-verify"], False)])
def test_blocks_are_verified_unless_declined(squash, monkeypatch, name, flags, verify):
    seen = []
    monkeypatch.setattr(streams, "compress_stream", lambda *_, options: seen.append(options.verify))
    assert squash(*name, *flags).status == 0
    assert seen == [verify]


def test_rm_keeps_an_input_that_grew_after_the_check(squash, notes, monkeypatch):
    real = os.replace
    monkeypatch.setattr(os, "replace", lambda *names: (real(*names), notes.write_bytes(b"new")))
    assert squash("compress", "--rm", notes).status == 1
    assert notes.read_bytes() == b"new"


def test_rm_syncs_the_file_and_its_folder_first(squash, notes, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, notes.exists()))
    )
    assert squash("compress", "--rm", notes).status == 0
    assert synced == [(os.stat(name).st_ino, True) for name in ("notes.txt.sqz", ".")]
    assert not notes.exists()


def test_a_failed_sync_loses_nothing(squash, notes, snapshot, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = snapshot()
    monkeypatch.setattr(os, "fsync", fail)
    outcome = squash("compress", "--rm", notes)
    assert outcome.err == "squashcomp: notes.txt.sqz: No space left on device\n"
    assert snapshot() == before


def test_mode_and_time_are_copied_and_the_output_is_private_until_then(
    squash, notes, during_compression
):
    modes = []
    during_compression(
        lambda compress, sink: (compress(), modes.append(os.fstat(sink.file.fileno()).st_mode))
    )
    notes.chmod(0o654)
    os.utime(notes, ns=(1, 1_234_567_890_123_456_789))
    expected = notes.stat()
    squash("compress", notes)
    squash("decompress", "notes.txt.sqz", "-o", "back")
    for status in map(os.stat, ("notes.txt.sqz", "back")):
        assert (status.st_mode, status.st_mtime_ns) == (expected.st_mode, expected.st_mtime_ns)
    assert list(map(stat.S_IMODE, modes)) == [0o600]


def test_a_file_made_from_standard_input_gets_the_usual_mode(squash, notes):
    squash("compress", "-o", "out", stdin=b"content")
    assert os.stat("out").st_mode == notes.stat().st_mode


@pytest.mark.parametrize("arguments", ["compress notes.txt", "decompress packed"])
def test_a_full_disk_loses_nothing(command, notes, snapshot, arguments):
    Path("packed").write_bytes(squashcomp.compress(notes.read_bytes()))
    Path("out").write_bytes(b"older")
    before = snapshot()
    result = subprocess.run(
        [*command, *arguments.split(), "-f", "--rm", "-o", "out"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (result.returncode, result.stderr) == (1, b"squashcomp: out: File too large\n")
    assert snapshot() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", ["compress -c notes.txt", "--version"])
def test_a_full_standard_output_is_one_line(command, notes, arguments):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([*command, *arguments.split()], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
    assert b"No space left on device" in result.stderr


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_the_older_output(command, snapshot, name):
    number = signal.Signals[name]
    Path("out").write_bytes(b"older")
    before = snapshot()
    with subprocess.Popen(
        [*command, "compress", "-f", "-o", "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    ) as process:
        process.stdin.write(np.random.default_rng(0).bytes(1000))
        process.stdin.flush()
        while len(os.listdir()) == 1 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (-number, b"")
    assert Path("out").read_bytes() == b"older"
    assert number == signal.SIGKILL or snapshot() == before
