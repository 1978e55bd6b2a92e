"""Compressors of bytes."""

from collections.abc import Callable, Iterator
from functools import partial

from bench.peers.sample import Peer, Sample, Variant, through_files, through_pipe


def _bytewise(encode: Callable[[bytes], bytes], decode: Callable[[bytes], bytes]) -> Peer:
    return lambda sample: (Variant(*layout, encode, decode) for layout in sample.byte_layouts())


def zstd(level: int, sample: Sample) -> Iterator[Variant]:
    import zstandard

    return _bytewise(partial(zstandard.compress, level=level), zstandard.decompress)(sample)


gzip = _bytewise(through_pipe("gzip -9 -n"), through_pipe("gzip -d"))
xz = _bytewise(through_pipe("xz -9e -T1"), through_pipe("xz -d -T1"))
bzip3 = _bytewise(through_pipe("bzip3 -e -j 1"), through_pipe("bzip3 -d -j 1"))
zpaq = _bytewise(
    through_files("zpaq add x.zpaq x -m5 -t1 -noattributes", "x", "x.zpaq"),
    through_files("zpaq extract x.zpaq -t1", "x.zpaq", "x"),
)
