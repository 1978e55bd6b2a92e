"""How time and memory behave at the extremes: huge pipes, slices, threads, start-up, tiny calls.

Times are wall times on warm kernels, except the first-ever run. Run it on an idle Linux machine.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import squashcomp
from bench.inputs import FORMATS, pieces, recording, size_argument
from bench.markdown import print_table
from bench.peers.numeric import pcodec_variant
from bench.timing import COMMAND, LEVELS, PEAK_MEMORY, check_restored, timed
from squashcomp.cli.messages import amount

Rows = Iterator[list[str]]


def best(job: Callable[[], object], runs: int) -> float:
    return min(timed(job, time.perf_counter)[1] for _ in range(runs))


def _stage(name: str, stdin: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", PEAK_MEMORY, *COMMAND, name, "-T2"]
    return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def pipe_row(form: str, size: int) -> list[str]:
    """Send an input through `compress | decompress`, two threads each, and compare digests."""
    content, sent = list(pieces(form, size)), hashlib.sha256()  # one period, many references
    for piece in content:
        sent.update(piece)
    start = time.perf_counter()
    with _stage("compress", subprocess.PIPE) as first, _stage("decompress", first.stdout) as second:
        first.stdout.close()

        def feed() -> None:
            with first.stdin:
                first.stdin.writelines(content)

        threading.Thread(target=feed, daemon=True).start()
        received = hashlib.file_digest(second.stdout, "sha256")
        reports = [stage.stderr.read().decode() for stage in (first, second)]
    if first.returncode or second.returncode:
        raise RuntimeError(" ".join(reports))
    check_restored(sent.digest(), received.digest())
    peaks = (amount(int(report)) for report in reports)
    return [form, amount(sum(map(len, content))), f"{time.perf_counter() - start:.1f} s", *peaks]


def huge_pipe(sizes: argparse.Namespace) -> Rows:
    pipe_row("raw", min(sizes.pipe_bytes, 10**6))
    yield pipe_row("raw", sizes.pipe_bytes)


def tenfold(sizes: argparse.Namespace) -> Rows:
    for form in FORMATS:
        pipe_row(form, min(sizes.file_bytes, 10**6))
        yield pipe_row(form, sizes.file_bytes)
        yield pipe_row(form, 10 * sizes.file_bytes)


def slicing(sizes: argparse.Namespace) -> Rows:
    array = np.resize(recording(min(sizes.rows, 300_000), 64), (sizes.rows, 64))
    packed, middle = squashcomp.compress(array), slice(sizes.rows // 2, sizes.rows // 2 + 1000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "array.sqz")
        path.write_bytes(packed)

        def read() -> np.ndarray:
            with squashcomp.open(path) as stored:
                return stored[middle]

        check_restored(array[middle], read())
        part, whole = best(read, 5), best(partial(squashcomp.decompress, packed), 1)
    yield [str(array.shape), f"{1e3 * part:.1f} ms", f"{whole:.2f} s", f"{part / whole:.2%}"]


def threads(sizes: argparse.Namespace) -> Rows:
    for form, size in product(FORMATS, (sizes.file_bytes, 4 * sizes.file_bytes)):
        if form == "other" and size > sizes.file_bytes:
            continue  # lzma would take minutes
        data = b"".join(pieces(form, size))
        packed = squashcomp.compress(data)
        check_restored(data, squashcomp.decompress(packed))
        jobs = partial(squashcomp.compress, data), partial(squashcomp.decompress, packed)
        seconds = [[best(partial(job, threads=n), 3) for n in (1, 2)] for job in jobs]
        yield [form, amount(len(data)), *(f"{one / two:.2f}" for one, two in seconds)]


def start_up(_sizes: argparse.Namespace) -> Rows:
    def seconds(command: list[str], runs: int, data: bytes = b"", **variables: str) -> float:
        run = partial(subprocess.run, capture_output=True, check=True, env=os.environ | variables)
        return best(partial(run, command, input=data), runs)

    numba = seconds([sys.executable, "-c", "import numba"], 5)
    figures = {"import numba": numba, "--help": seconds([*COMMAND, "--help"], 5)}
    for form in ("npy", "wav", "csv", "other"):
        data = b"".join(pieces(form, 4000))
        with tempfile.TemporaryDirectory() as cache:
            compress = partial(seconds, COMMAND, data=data, NUMBA_CACHE_DIR=cache)
            figures[f"compress {form}, first ever"] = compress(1)
            figures[f"compress {form}, warm"] = compress(5)
        figures[f"decompress {form}, warm"] = seconds(
            [*COMMAND, "-d"], 5, squashcomp.compress(data)
        )
    for name, value in figures.items():
        yield [name, f"{value:.2f} s", f"{value / numba:.1f}"]


def small_calls(_sizes: argparse.Namespace) -> Rows:
    integers = recording(1000, 1).ravel()
    random = np.random.default_rng(0)
    inputs = {
        "int16": integers,
        "decimals": integers / 100,
        "decimals, 5% NaN": np.where(random.random(1000) < 0.05, np.nan, integers / 100),
        "float32 readings": (integers * 0.0137).astype(np.float32),
        "float64 noise": random.normal(size=1000),
    }
    for kind, values in inputs.items():
        pcodec = pcodec_variant("C", values, 12)
        codecs = {"pcodec-12": (pcodec.encode, pcodec.decode)} | {
            level: (partial(squashcomp.compress, level=level), squashcomp.decompress)
            for level in LEVELS
        }
        for name, (encode, decode) in codecs.items():
            jobs = partial(encode, values), partial(decode, encode(values))
            yield [kind, name, *(f"{1e3 * best(job, 30):.3f} ms" for job in jobs)]


PIPE_COLUMNS = ["format", "size", "time", "peak memory, compress", "peak memory, decompress"]
PARTS = {
    "pipe": (huge_pipe, "A huge pipe, two threads a process", PIPE_COLUMNS),
    "tenfold": (tenfold, "Ten times the input, through a pipe", PIPE_COLUMNS),
    "slice": (slicing, "1,000 rows from the middle", ["shape", "open and read", "all", "share"]),
    "threads": (threads, "Two threads over one", ["format", "size", "encode", "decode"]),
    "start": (start_up, "Start-up on a 4 kB input", ["command", "time", "over importing numba"]),
    "small": (small_calls, "A call on 1,000 values", ["values", "codec", "encode", "decode"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--pipe-bytes", type=size_argument, default=5 * 2**30)
    parser.add_argument("--file-bytes", type=size_argument, default=64 * 2**20)
    parser.add_argument("--rows", type=size_argument, default=8_000_000, help="of the sliced array")
    sizes = parser.parse_args()
    for name in sizes.parts:
        measure, title, columns = PARTS[name]
        print_table(title, columns, measure(sizes))


if __name__ == "__main__":
    main()
