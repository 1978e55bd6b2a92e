"""Feed the readers nonsense under valid checksums, and the file parsers mangled files.

    NUMBA_BOUNDSCHECK=1 python -m tests.container.fuzz SECONDS [--seed N] [--first CASE]

A reader may succeed or raise `SquashError`; a mangled file must round-trip. Each case follows from
the seed and its number alone, so `--first` repeats a failure.
"""

import argparse
import faulthandler
import io
import itertools
import random
import tempfile
import time
import warnings
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

import squashcomp
from squashcomp.container.blocks import unpack_block
from squashcomp.container.frames import Role, pack_frame
from squashcomp.container.index import Index, pack_index, unpack_index
from squashcomp.pipeline.describe import describe_stream
from squashcomp.pipeline.recovery import recover_stream
from tests import specimens as make

MAX_BYTES = 1 << 20
HANG_SECONDS = 120  # a case may have to compile
EDGE_BYTES = (0, 1, 2, 0x3F, 0x40, 0x7F, 0x80, 0xFE, 0xFF)
FAMILIES = ("poisson", "geometric", "gamma_fixed_shape", "normal_fixed_mean")


def arrays():
    """Data that calls for each transform and model."""
    rng = np.random.default_rng(0)
    signal = make.walk((1500,))
    holes = signal / 100
    holes[rng.random(len(holes)) < 0.1] = np.nan
    yield from (signal, signal * 12 + 5, holes, (signal * 0.195).astype("f4"))
    yield from (make.walk((300, 5), ">i4", 900), make.walk((300, 5)).T.copy())
    yield make.walk((40, 40), step=1).cumsum(1).astype("u2")
    yield make.walk((4, 12, 12), "u1")
    yield from (rng.poisson(0.2, (60, 30)), rng.random(900) < 0.1, rng.normal(size=300))
    yield from (rng.choice(rng.integers(0, 2**63, 9), 600), np.tile(signal[:70], 20))
    yield np.repeat(signal[:30], 50)
    yield rng.normal(size=200).astype("f4").astype("c16")
    yield np.arange(500).astype("M8[s]")
    yield np.rec.fromarrays([signal[:200], holes[:200], signal[:200].astype("U4")])


@cache
def files():
    stereo = make.walk((200, 2), "i4")
    return [
        make.table_bytes(200),
        make.table_bytes(60).replace(b",", b";").replace(b".", b",").replace(b"\n", b"\r\n"),
        b"".join(b'%d\t%r\t"x %d"\t\n' % (i * i, i / 7, i * 31 % 97) for i in range(150)),
        make.wav_bytes(stereo, int24=True, extensible=True, before=make.chunk(b"bext", b"odd")),
        make.wav_bytes(stereo.astype("f4"), form=b"RF64", after=make.chunk(b"LIST", b"tail")),
        make.npy_bytes(stereo.T),
        make.npy_bytes(np.ones(20, [("a", "<i2"), ("b", [("c", "<f4", (2,))])]), (3, 0)),
        make.walk((400, 3)).tobytes(),
    ]


@cache
def seed_streams(quick):
    streams = [make.specimen(name) for name in make.RECIPES]
    streams += [make.written(make.walk((20, 2)), close=False), streams[-2] + streams[-2]]
    counts = np.random.default_rng(1).poisson(5, (40, 3)) + 1
    for level in make.LEVELS:
        inputs = [counts, files()[0]] if quick else [counts, *arrays(), *files()]
        streams += [make.pack(data, level=level) for data in inputs]
    streams += [make.pack(counts, model=code) for code in make.CODES]
    if not quick:
        for code, family in itertools.product(make.CODES[:3], FAMILIES):
            streams.append(make.pack(counts, model=code, family=family))
        streams += [make.pack(counts > 5, model="bayes"), make.pack(files()[0], model="gamma")]
        streams.append(make.pack_small(files()[0], text_bytes=2000))
    return streams


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        # Most structure is near the start, so small positions are drawn as often as large ones.
        at = rng.randrange(min(len(data), rng.choice((16, 64, 256, len(data)))) or 1)
        span = rng.choice((1, 1, 2, 4, 16))
        match rng.randrange(8):
            case 0 | 1:
                data[at : at + 1] = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at:][:1])
            case 2:
                data[at : at + span] = bytes([rng.choice(EDGE_BYTES)]) * span
            case 3:
                data[at : at + span] = rng.randbytes(span)
            case 4:  # a long varint in place of a short one
                data[at : at + 1] = b"\xff" * rng.randrange(1, 10) + bytes([rng.randrange(128)])
            case 5:
                del data[at : rng.choice((at + span, len(data)))]
            case 6:
                start = rng.randrange(len(data) or 1)
                data[at:at] = data[start : start + span]
            case 7:
                data[at : at + 1] = bytes(
                    (byte + rng.choice((-1, 1))) % 256 for byte in data[at:][:1]
                )
    return bytes(data)


def mutate_stream(packed, rng):
    """Change one frame, and repair its checksum and its entry in the index."""
    frames = make.frames_of(packed)
    victim = rng.randrange(len(frames))
    out, index = [], Index()
    for number, frame in enumerate(frames):
        role, body = frame.role, bytes(frame.body)
        if role == Role.INDEX:
            body, index = pack_index(unpack_index(frame)[0], index), Index()
        if number == victim and rng.random() < 0.03:
            role = rng.choice(list(Role))
        elif number == victim:
            body = mutate(body, rng)
        out.append(pack_frame(role, body))
        if frame.role == Role.BLOCK:
            index.add_frame(out[-1], unpack_block(frame).size)
    return b"".join(out)


def read_slices(packed, path):
    path.write_bytes(packed)
    with squashcomp.open(path, threads=1) as array:
        if array.nbytes <= MAX_BYTES:
            array[..., ::-2] if array.ndim else array[()]


def run_case(rng, path, counts, quick):
    if rng.random() < 0.1:
        make.round_trip(mutate(rng.choice(files()), rng), level=rng.choice(make.LEVELS[:2]))
        counts["mangled files restored"] += 1
        return
    packed = mutate_stream(rng.choice(seed_streams(quick)), rng)
    counts["mutated streams"] += 1
    readers = {
        "describe": lambda: describe_stream(io.BytesIO(packed)),
        "decompress": lambda: squashcomp.decompress(packed, threads=1, max_bytes=MAX_BYTES),
        "stream": lambda: make.restored_file(packed, max_bytes=MAX_BYTES),
        "recover": lambda: recover_stream(io.BytesIO(packed), io.BytesIO(), max_bytes=MAX_BYTES),
        "open": lambda: read_slices(packed, path),
    }
    for name in ("describe", "decompress", rng.choice(("stream", "recover", "open"))):
        try:
            readers[name]()
            counts[f"{name} succeeded"] += 1
        except squashcomp.SquashError:
            counts[f"{name} refused"] += 1


def fuzz(cases, seed=0, quick=False):
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            try:
                run_case(random.Random(f"{seed}/{case}"), Path(folder, "case.sqz"), counts, quick)
            except BaseException as error:
                error.add_note(f"fuzz seed {seed}, case {case}")
                raise
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--verbose", action="store_true", help="print each case, to find a crash")
    args = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("error", RuntimeWarning)
    print(f"{len(seed_streams(False))} valid streams, {len(files())} valid files", flush=True)
    deadline = time.monotonic() + args.seconds

    def cases():
        for case in itertools.count(args.first):
            if time.monotonic() > deadline:
                return
            if args.verbose:
                print("case", case, flush=True)
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            yield case

    for outcome, count in sorted(fuzz(cases(), args.seed).items()):
        print(f"{count:9}  {outcome}")


if __name__ == "__main__":
    main()
