"""Time every interface with every level, named code and file format, at several sizes.

Each cell is encode / decode in MB/s of wall time, on warm kernels, and every result is checked.
The command's figures include starting it. "slices" appends with Writer, and reads the array back
through `open` in ten slices. The whole matrix takes hours: choose a part with the options.
"""

import argparse
import filecmp
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import zarr

import squashcomp
from bench.inputs import ARRAY_FORMATS, CHANNELS, FORMATS, size_argument, write_input
from bench.markdown import print_table
from bench.timing import COMMAND, LEVELS, check_restored, steady
from squashcomp.cli.messages import amount
from squashcomp.integrations.zarr import SquashCodec

CODES = ["plugin", "squashed", "bayes", "gamma", "alpha0"]
SLOW_SETTING_BYTES = 10_000_000  # max and the named codes stop here
WARM_UP_BYTES = 1_000_000
CHUNK_ROWS = 65_536
SLICES = 10

Settings = dict[str, str | int]
wall = partial(steady, clock=time.perf_counter)


def _flags(settings: Settings) -> list[str]:
    return [f"--{name}={value}" for name, value in settings.items()]


def python(path: Path, form: str, settings: Settings) -> tuple[float, float]:
    data = np.load(path) if form in ARRAY_FORMATS else path.read_bytes()
    packed, encode = wall(partial(squashcomp.compress, data, **settings))
    restored, decode = wall(partial(squashcomp.decompress, packed, threads=settings["threads"]))
    check_restored(data, restored)
    return encode, decode


def _through_command(
    run: Callable[[list[str], Path, Path], object], path: Path, _form: str, settings: Settings
) -> tuple[float, float]:
    packed, restored = path.with_name("packed.sqz"), path.with_name("restored")
    compress = [*COMMAND, "compress", "-q", *_flags(settings)]
    decompress = [*COMMAND, "decompress", "-q", f"--threads={settings['threads']}"]
    encode = wall(partial(run, compress, path, packed))[1]
    decode = wall(partial(run, decompress, packed, restored))[1]
    filecmp.clear_cache()
    check_restored(True, filecmp.cmp(path, restored, shallow=False))
    return encode, decode


def _on_files(command: list[str], source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    subprocess.run([*command, source, "-o", target], check=True)


def _on_pipes(command: list[str], source: Path, target: Path) -> None:
    script = 'a=$1 b=$2; shift 2; cat "$a" | "$@" | cat > "$b"'
    subprocess.run(["sh", "-c", script, "sh", source, target, *command], check=True)


def zarr_store(path: Path, _form: str, settings: Settings) -> tuple[float, float]:
    array = np.load(path)
    stored = zarr.create_array(
        {},
        shape=array.shape,
        dtype=array.dtype,
        chunks=array[:CHUNK_ROWS].shape,
        serializer=SquashCodec(level=settings["level"]),
        compressors=None,
    )
    with zarr.config.set({"async.concurrency": settings["threads"]}):
        encode = wall(partial(stored.__setitem__, ..., array))[1]
        restored, decode = wall(lambda: stored[...])
    check_restored(array, restored)
    return encode, decode


def slices(path: Path, _form: str, settings: Settings) -> tuple[float, float]:
    array, packed = np.load(path), path.with_name("appended.sqz")
    step = -(-len(array) // SLICES)
    spans = [slice(start, start + step) for start in range(0, len(array), step)]

    def write() -> None:
        packed.unlink(missing_ok=True)
        with squashcomp.Writer(packed, **settings) as writer:
            for span in spans:
                writer.append(array[span])

    def read() -> list[np.ndarray]:
        with squashcomp.open(packed, threads=settings["threads"]) as stored:
            return [stored[span] for span in spans]

    encode = wall(write)[1]
    parts, decode = wall(read)
    check_restored(array, np.concatenate(parts))
    return encode, decode


INTERFACES = {
    "python": python,
    "command": partial(_through_command, _on_files),
    "pipe": partial(_through_command, _on_pipes),
    "zarr": zarr_store,
    "slices": slices,
}


def applies(interface: str, setting: str, form: str) -> bool:
    if interface in ("zarr", "slices") and form not in ARRAY_FORMATS:
        return False
    return setting in LEVELS or (interface != "zarr" and form != "other")


@cache
def warm_up(form: str, size: int, **settings: str | int) -> None:
    """Compile and load the kernels, which every interface shares."""
    with tempfile.TemporaryDirectory() as folder:
        python(write_input(Path(folder), form, size), form, settings)


def _rate(size: int, seconds: float) -> str:
    """MB/s to three digits, with no exponent."""
    return np.format_float_positional(size / 1e6 / seconds, 3, fractional=False, trim="-")


def row(interface: str, setting: str, form: str, sizes: list[int], threads: int) -> list[str]:
    settings = {"level" if setting in LEVELS else "model": setting, "threads": threads}
    if form == "raw" and setting in CODES:  # a small sample does not reveal its layout
        settings |= {"dtype": "int16", "channels": CHANNELS[form]}
    cells = [setting, form]
    for size in sizes:
        if size > SLOW_SETTING_BYTES and setting not in ("fast", "default"):
            cells.append("")
            continue
        warm_up(form, min(size, WARM_UP_BYTES), **settings)
        with tempfile.TemporaryDirectory() as folder:
            path = write_input(Path(folder), form, size)
            seconds = INTERFACES[interface](path, form, settings)
            cells.append(" / ".join(_rate(path.stat().st_size, s) for s in seconds))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.matrix", description=__doc__)
    axes = {"interfaces": list(INTERFACES), "settings": LEVELS + CODES, "formats": FORMATS}
    for name, choices in axes.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=choices)
    sizes = [10**3, 10**5, 10**7, 10**9]
    parser.add_argument("--sizes", nargs="+", type=size_argument, default=sizes, metavar="BYTES")
    parser.add_argument("--threads", type=int, default=1)
    chosen = parser.parse_args()
    print(f"Encode / decode in MB/s, threads={chosen.threads}")
    for interface in chosen.interfaces:
        cases = product([interface], chosen.settings, chosen.formats)
        print_table(
            interface.capitalize(),
            ["setting", "format", *(amount(size) for size in chosen.sizes)],
            (row(*case, chosen.sizes, chosen.threads) for case in cases if applies(*case)),
        )


if __name__ == "__main__":
    main()
