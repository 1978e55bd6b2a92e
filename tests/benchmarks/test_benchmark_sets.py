"""The benchmarks' files are the recorded ones, and so are the peers' sizes for them."""

import hashlib
import json
import zipfile
from collections import Counter

import numpy as np
import pytest

from bench.compare import run_peers
from bench.peers import PEERS
from bench.peers.record import Record
from bench.peers.sample import Sample
from bench.score import FileScore, overall, summarise
from corpora import build, readers
from corpora.catalogue import Item
from corpora.packages import Package

TEXT = b"a,b\n1,2\n"


def test_every_file_has_one_hash_and_the_peers_sizes_for_it():
    files = Counter(item.file for items in build.SETS.values() for item in items)
    assert files == Counter(build.CHECKSUMS.keys())
    kept = Record().files
    assert {file: entry["sha256"] for file, entry in kept.items()} == build.CHECKSUMS
    for entry in kept.values():
        assert {"xz-9e", "zstd-19", "bzip3", "zpaq-m5"} <= entry["peers"].keys() <= PEERS.keys()


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """The downloaded package of a set named "tiny", still empty."""
    item = Item("table-a.csv", Package("wheel", "a", "1"), "a.csv", readers.as_shipped, "", "", "")
    monkeypatch.setattr(build, "BUILD", tmp_path)
    monkeypatch.setitem(build.SETS, "tiny", [item])
    monkeypatch.setitem(build.CHECKSUMS, item.file, hashlib.sha256(TEXT).hexdigest())
    (tmp_path / "downloads" / "a-1").mkdir(parents=True)
    return zipfile.ZipFile(tmp_path / "downloads" / "a-1" / "a.whl", "w")


def test_a_set_is_built_in_its_own_folder_and_checked_on_every_use(wheel, tmp_path):
    with wheel:
        wheel.writestr("a.csv", TEXT)
    path = build.build_corpus("tiny") / "table-a.csv"
    assert (path.parent, path.read_bytes()) == (tmp_path / "tiny", TEXT)
    assert json.loads(path.with_name("manifest.json").read_text())[0]["package"] == "a"
    path.write_bytes(TEXT[:-1])
    with pytest.raises(SystemExit, match="SHA256SUMS"):
        build.build_corpus("tiny")


def test_a_package_with_other_content_is_refused(wheel):
    with wheel:
        wheel.writestr("a.csv", TEXT.upper())
    with pytest.raises(SystemExit, match=r"table-a\.csv has SHA-256"):
        build.build_corpus("tiny")


def test_a_kept_set_up_is_used_until_the_file_changes(tmp_path):
    path, sizes = tmp_path / "signal-a.npy", tmp_path / "sizes.json"
    values = np.random.default_rng(0).integers(0, 256, (2000, 1), "u1") * np.ones(2, "u1")
    np.save(path, values)

    def size():
        return run_peers(Sample.load(path), ["zstd-3"], Record(sizes), {})["zstd-3"]["bytes"]

    smallest = size()
    assert Record(sizes).of(Sample.load(path)) == {"zstd-3": {"bytes": smallest, "variant": "T"}}
    Record(sizes).keep(Sample.load(path), {"zstd-3": {"bytes": 1, "variant": "C"}})
    assert size() > smallest
    np.save(path, values[::-1])
    assert Record(sizes).of(Sample.load(path)) == {}


@pytest.mark.parametrize("peer", ["flac-8", "wavpack-hhx3"])
def test_sound_codecs_take_integer_signals_and_not_doubles(peer, tmp_path):
    path = tmp_path / "signal-a.npy"
    assert list(PEERS[peer](Sample(path, np.zeros((9, 2), "i2"), 2)))
    assert not list(PEERS[peer](Sample(path, np.zeros((9, 2), "f8"), 8)))


def test_a_peer_that_is_not_timed_still_counts_for_size():
    def score(ours):
        levels = {"fast": {"bytes": ours, "enc_s": 0.5, "dec_s": 0.25}}
        return FileScore("a", "image", 10**6, levels, {}, {"xz-9e": 10**5}, {})

    files = [score(25_000), score(200_000), score(200_000)]
    summary = summarise(files, "fast")
    assert summary["lead"] == pytest.approx(1)
    assert (summary["files lost"], summary["worst size vs xz-9e"]) == (2, 0.5)
    assert {c.name: (round(c.ratio), c.encode_mb_s, c.decode_mb_s) for c in overall(files)} == {
        "squashcomp fast": (10, 2, 4),
        "xz-9e": (10, None, None),
    }
