"""Other lossless compressors, each tried in several layouts and set-ups, of which the best counts.

In the peers' favour:
 - .npy and .wav headers, dtype, shape and any offset are known and cost no bytes;
 - times are those of the winning set-up alone, without the search or the change of layout (but
   command-line tools do pay for starting up and for their files);
 - Parquet restores a CSV's values, not its text.

A peer imports its library or runs its program only when used, so that a missing one can be skipped.
"""

from functools import partial
from typing import TypedDict

from bench.peers import general, numeric, specialists
from bench.peers.sample import Peer, Sample
from bench.timing import check_restored, steady

PEERS: dict[str, Peer] = {
    "gzip-9": general.gzip,
    "zstd-3": partial(general.zstd, 3),
    "zstd-19": partial(general.zstd, 19),
    "xz-9e": general.xz,
    "bzip3": general.bzip3,
    "zpaq-m5": general.zpaq,
    "blosc2": numeric.blosc,
    "pcodec-8": partial(numeric.pcodec, 8),
    "pcodec-12": partial(numeric.pcodec, 12),
    "pcodec-search": numeric.pcodec_search,
    "openzl": partial(numeric.openzl, False),
    "openzl-search": partial(numeric.openzl, True),
    "flac-8": specialists.flac,
    "wavpack-hhx3": specialists.wavpack,
    "jpegxl-7": partial(specialists.jpeg_xl, 7),
    "jpegxl-9": partial(specialists.jpeg_xl, 9),
    "jpegls": specialists.jpeg_ls,
    "parquet-zstd": specialists.parquet,
}


class Best(TypedDict):
    """A peer's smallest output for a file, and the set-up that gave it."""

    bytes: int
    variant: str


class Measurement(TypedDict):
    bytes: int
    enc_s: float
    dec_s: float


def search_peer(name: str, sample: Sample) -> Best | None:
    """The peer's smallest checked result, or None if the sample is not of its kind."""
    trials = ((variant.encode(variant.source), variant) for variant in PEERS[name](sample))
    smallest = min(trials, key=lambda trial: len(trial[0]), default=None)
    if smallest is None:
        return None
    packed, variant = smallest
    check_restored(variant.source, variant.decode(packed))
    return Best(bytes=len(packed), variant=variant.name)


def time_peer(name: str, sample: Sample, best: Best) -> Measurement:
    (variant,) = (each for each in PEERS[name](sample) if each.name == best["variant"])
    packed, encode_seconds = steady(partial(variant.encode, variant.source))
    restored, decode_seconds = steady(partial(variant.decode, packed))
    check_restored(variant.source, restored)
    return Measurement(bytes=len(packed), enc_s=encode_seconds, dec_s=decode_seconds)
