"""`make demo`: a real sample through each code and the default, restored and compared."""

import sys
from pathlib import Path

import numpy as np

import squashcomp
from squashcomp.codes.request import CODES

SAMPLE = Path(__file__).parents[1] / "corpora" / "samples" / "flights-per-hour.npy"


def main() -> int:
    data = np.load(SAMPLE)
    print(f"Departures from New York in each hour of 2013: {data.size:,} counts, ", end="")
    print(f"{data.nbytes:,} bytes.\nThe first run compiles the coders, which takes a while.\n")
    print(
        f"{'model':10}{'ideal bits':>13}{'real bits':>12}{'file bytes':>12}{'ratio':>8}  restored"
    )
    intact = True
    for model in (*CODES, "auto"):
        packed = squashcomp.compress(data, model=model)
        restored = squashcomp.decompress(packed)
        same = restored.dtype == data.dtype and np.array_equal(restored, data)
        intact &= same
        bits = ""
        if model in CODES:
            length = squashcomp.codelength(data, model=model)
            bits = f"{length.discretised_bits:13,.1f}{length.coded_bits:12,}"
        size = f"{len(packed):12,}{data.nbytes / len(packed):8.2f}"
        print(f"{model:10}{bits:25}{size}  {'exactly' if same else 'WRONGLY'}", flush=True)
    print("\nThe five codes learn one parameter and take the hours as independent.")
    print("The default, auto, predicts each hour from those before it.")
    return int(not intact)


if __name__ == "__main__":
    sys.exit(main())
