"""Peak memory of the command on hard inputs, against the bound that docs/python.md states.

Figures are resident MiB for each thread, beyond what the same command takes on a tiny input.
It needs Linux and warm kernels, and exits with 1 if any figure is over the bound.
"""

import argparse
import filecmp
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench.hard_inputs import HARD, ORDINARY
from bench.markdown import print_table
from bench.timing import COMMAND, LEVELS, PEAK_MEMORY

BOUND_MIB = 512
INPUTS = HARD | ORDINARY


def _peak_mib(*arguments: object) -> float:
    command = [sys.executable, "-c", PEAK_MEMORY, *COMMAND, *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, check=True).stderr
    return int(report.split()[-1]) / 2**20


def _round_trip_mib(data: np.ndarray | bytes, options: list[str], threads: int) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        original, packed, restored = (Path(folder, name) for name in ("in.npy", "in.sqz", "out"))
        original.write_bytes(data) if isinstance(data, bytes) else np.save(original, data)
        peaks = [
            _peak_mib("compress", original, "-o", packed, f"-T{threads}", *options),
            _peak_mib("decompress", packed, "-o", restored, f"-T{threads}"),
        ]
        if not filecmp.cmp(original, restored, shallow=False):
            raise RuntimeError("the round trip changed the data")
    return np.array(peaks)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.memory", description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(HARD), metavar="NAME")
    parser.add_argument("--levels", nargs="+", choices=LEVELS, default=list(LEVELS))
    parser.add_argument("--model", help="a named code, in place of the levels")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--blocks", type=int, default=3, help="for each thread")
    asked = parser.parse_args()
    option, settings = ("--model", [asked.model]) if asked.model else ("--level", asked.levels)
    tiny = np.random.default_rng(0).integers(-9, 10, 10_000).cumsum()
    idle = np.minimum(*(_round_trip_mib(tiny, [], 1) for _ in range(2)))
    peaks = []

    def row(name: str) -> list[str]:
        block, count = INPUTS[name](np.random.default_rng(0)), asked.blocks * asked.threads
        data = block * count if isinstance(block, bytes) else np.concatenate([block] * count)
        cells = [name]
        for setting in settings:
            used = _round_trip_mib(data, [option, setting], asked.threads) - idle
            used = used.clip(0) / asked.threads  # stored blocks are restored without numba
            peaks.extend(used)
            cells.append("{:.0f} / {:.0f}".format(*used))
        return cells

    title = f"MiB a thread, to compress / decompress, beyond {idle[0]:.0f} / {idle[1]:.0f}"
    print_table(title, ["input", *settings], map(row, asked.inputs))
    if max(peaks) > BOUND_MIB:
        sys.exit(f"{max(peaks):.0f} MiB is over the bound of {BOUND_MIB}")


if __name__ == "__main__":
    main()
