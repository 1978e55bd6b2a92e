"""Compressors of any array of numbers: Blosc2, pcodec and OpenZL."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from bench.peers.sample import Sample, Variant, low_bytes

PCODEC_PREDICTOR_ORDERS = (2, 6, 16, 24)  # 32 makes pcodec 1.1 panic on some arrays


def blosc(sample: Sample) -> Iterator[Variant]:
    import blosc2
    from blosc2 import Filter

    chains = {
        "shuffle": [Filter.SHUFFLE],
        "bitshuffle": [Filter.BITSHUFFLE],
        "bytedelta": [Filter.SHUFFLE, Filter.BYTEDELTA],
    }
    decode = partial(blosc2.decompress2, nthreads=1)
    for (layout, flat), (name, chain) in product(sample.layouts(), chains.items()):
        encode = partial(
            blosc2.compress2,
            codec=blosc2.Codec.ZSTD,
            clevel=9,
            typesize=sample.width,
            filters=chain,
            filters_meta=[sample.width * (step == Filter.BYTEDELTA) for step in chain],
            nthreads=1,
        )
        yield Variant(f"{layout} {name}", low_bytes(flat, sample.width), encode, decode)


def pcodec_variant(name: str, flat: np.ndarray, level: int, **settings: Any) -> Variant:
    from pcodec import ChunkConfig, standalone

    config = ChunkConfig(compression_level=level, enable_8_bit=True, **settings)
    encode = partial(standalone.simple_compress, config=config)
    return Variant(name, flat, encode, standalone.simple_decompress)


def pcodec(level: int, sample: Sample) -> Iterator[Variant]:
    return (pcodec_variant(layout, flat, level) for layout, flat in sample.layouts())


def pcodec_search(sample: Sample) -> Iterator[Variant]:
    """Adds the dictionary mode and the linear predictor, which pcodec never tries by itself."""
    from pcodec import DeltaSpec, ModeSpec

    modes = {"auto": ModeSpec.auto(), "dict": ModeSpec.try_dict()}
    for layout, flat in sample.layouts():
        orders = PCODEC_PREDICTOR_ORDERS if flat.itemsize <= 4 else ()
        deltas = {"auto": DeltaSpec.auto()} | {f"conv{n}": DeltaSpec.try_conv1(n) for n in orders}
        for mode, delta in product(modes, deltas):
            name = f"{layout} {mode} {delta}"
            yield pcodec_variant(name, flat, 12, mode_spec=modes[mode], delta_spec=deltas[delta])


def _openzl_graphs(compressor: Any, dtype: np.dtype) -> Iterator[tuple[str, Any]]:
    """OpenZL's generic graph, then the usual numeric transforms in front of its back ends."""
    from openzl.ext import Type, graphs, nodes

    generic, entropy = graphs.Compress()(compressor), graphs.Entropy()(compressor)
    byte_end = graphs.BruteForce([graphs.Zstd()(compressor), entropy])(compressor)
    ends = {"generic": generic, "fieldlz": graphs.FieldLz()(compressor)}
    if dtype.itemsize > 1:
        ends["transpose"] = nodes.TransposeSplit()(compressor, byte_end)
    if dtype.itemsize <= 2:
        ends["entropy"] = entropy
    alphabet = nodes.DeltaInt()(compressor, generic)
    for name, end in ends.items():
        delta = nodes.DeltaInt()(compressor, nodes.Zigzag()(compressor, end))
        yield name, end
        yield f"delta>{name}", delta
        yield f"delta2>{name}", nodes.DeltaInt()(compressor, delta)
        if name in ("generic", "fieldlz"):
            tokenize = nodes.Tokenize(type=Type.Numeric, sort=True)
            yield f"tokenize>{name}", tokenize(compressor, alphabet, end)
            yield f"tokenize>delta>{name}", tokenize(compressor, alphabet, delta)
    if dtype == "float32":
        fractions = nodes.TransposeSplit()(compressor, byte_end)
        yield "float32", nodes.Float32Deconstruct()(compressor, fractions, byte_end)


def openzl(search: bool, sample: Sample) -> Iterator[Variant]:
    import openzl.ext as zl

    def encode(graph: str, level: int, values: np.ndarray) -> bytes:
        compressor, context = zl.Compressor(), zl.CCtx()
        compressor.select_starting_graph(dict(_openzl_graphs(compressor, values.dtype))[graph])
        context.ref_compressor(compressor)
        context.set_parameter(zl.CParam.FormatVersion, zl.MAX_FORMAT_VERSION)
        context.set_parameter(zl.CParam.CompressionLevel, level)
        return context.compress([zl.Input(zl.Type.Numeric, values.view(f"u{values.itemsize}"))])

    def decode(packed: bytes) -> np.ndarray:
        return zl.DCtx().decompress(packed)[0].content.as_nparray().view(sample.array.dtype)

    for layout, flat in sample.layouts():
        graphs = dict(_openzl_graphs(zl.Compressor(), flat.dtype)) if search else ["generic"]
        for graph, level in product(graphs, (6, 9)):
            name = f"{layout} {graph} level {level}"
            yield Variant(name, flat, partial(encode, graph, level), decode)
