"""One file's results, and the summary figures over many.

Lead is the smallest size that any peer reached on a file, divided by squashcomp's: above 1,
squashcomp wins. Sizes are summarised by geometric means. A speed figure is a yardstick's summed
single-thread processor time divided by squashcomp's.
"""

import lzma
from collections import Counter
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

import zstandard

import squashcomp
from bench.peers import Measurement
from bench.peers.numeric import pcodec_variant
from bench.peers.sample import Sample
from bench.timing import check_restored, steady, warm

SIZE_YARDSTICKS = ("pcodec-12", "openzl-search", "zstd-19", "xz-9e", "zpaq-m5")


@dataclass(frozen=True)
class FileScore:
    name: str
    kind: str
    size: int
    levels: dict[str, Measurement]
    peers: dict[str, Measurement]  # timed in this run
    peer_sizes: dict[str, int]  # those, and the others' kept sizes
    yardstick_seconds: dict[str, float]

    @property
    def best_peer(self) -> str:
        return min(self.peer_sizes, key=self.peer_sizes.__getitem__)

    def lead(self, level: str, peer: str | None = None) -> float:
        return self.peer_sizes[peer or self.best_peer] / self.levels[level]["bytes"]


def measure_level(level: str, sample: Sample) -> Measurement:
    data = sample.array if sample.path.suffix == ".npy" else sample.path.read_bytes()
    packed, encode_seconds = warm(partial(squashcomp.compress, data, level=level, threads=1))
    restored, decode_seconds = warm(partial(squashcomp.decompress, packed, threads=1))
    check_restored(data, restored)
    return Measurement(bytes=len(packed), enc_s=encode_seconds, dec_s=decode_seconds)


def time_yardsticks(sample: Sample) -> dict[str, float]:
    """Well-known codecs on the file as it is, in this process, with no search."""
    raw = sample.path.read_bytes()
    xz, xz_seconds = steady(partial(lzma.compress, raw, preset=9 | lzma.PRESET_EXTREME))
    seconds = {
        "encode vs zstd-19": steady(partial(zstandard.compress, raw, 19))[1],
        "encode vs xz-9e": xz_seconds,
        "decode vs xz-9e": steady(partial(lzma.decompress, xz))[1],
        "decode vs xz-9e's encode": xz_seconds,
    }
    if sample.array is not None:
        pcodec = pcodec_variant("C", sample.array.ravel(), 12)
        packed, seconds["encode vs pcodec-12"] = steady(partial(pcodec.encode, pcodec.source))
        seconds["decode vs pcodec-12"] = steady(partial(pcodec.decode, packed))[1]
    return seconds


def summarise(files: list[FileScore], level: str) -> dict[str, float]:
    summary = {
        "lead": geometric_mean(file.lead(level) for file in files),
        "worst lead": min(file.lead(level) for file in files),
        "files lost": sum(file.lead(level) < 1 for file in files),
    }
    for kind in sorted({file.kind for file in files}):
        summary[f"lead {kind}"] = geometric_mean(f.lead(level) for f in files if f.kind == kind)
    for peer in SIZE_YARDSTICKS:
        if all(peer in file.peer_sizes for file in files):
            summary[f"size vs {peer}"] = geometric_mean(file.lead(level, peer) for file in files)
    if "size vs xz-9e" in summary:
        summary["worst size vs xz-9e"] = min(file.lead(level, "xz-9e") for file in files)
    theirs: Counter[str] = Counter()
    for file in files:
        theirs.update(file.yardstick_seconds)
    for figure, seconds in theirs.items():
        direction = "enc_s" if figure.startswith("encode") else "dec_s"
        summary[figure] = seconds / sum(file.levels[level][direction] for file in files)
    return summary


@dataclass(frozen=True)
class Overall:
    """A codec over a set of files."""

    name: str
    ours: bool
    ratio: float
    encode_mb_s: float | None  # None for a peer that was not timed
    decode_mb_s: float | None


def overall(files: list[FileScore]) -> list[Overall]:
    """The levels and the peers that take every one of the files, smallest output first."""
    megabytes = sum(file.size for file in files) / 1e6
    codecs = []
    for name in [*files[0].levels, *files[0].peer_sizes]:
        ours = name in files[0].levels
        sizes = [f.levels[name]["bytes"] if ours else f.peer_sizes.get(name) for f in files]
        if not all(sizes):
            continue
        ratio = geometric_mean(file.size / size for file, size in zip(files, sizes, strict=True))
        timings = [(file.levels | file.peers).get(name) for file in files]
        rates = (
            megabytes / sum(timing[key] for timing in timings) if all(timings) else None
            for key in ("enc_s", "dec_s")
        )
        codecs.append(Overall(f"squashcomp {name}" if ours else name, ours, ratio, *rates))
    return sorted(codecs, key=lambda codec: -codec.ratio)
