"""`make bench-theory`: print the results, and refresh docs/codes.md and its figures."""

import argparse
from pathlib import Path

from bench.theory import counts, estimators, ratios, slopes, wavelets

SYNTHETIC = {"slopes": slopes, "estimators": estimators, "ratios": ratios, "wavelets": wavelets}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.theory", description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, help="a folder with counts-*.npy files")
    parser.add_argument("--only", choices=[*SYNTHETIC, "counts"], help="run just this part")
    arguments = parser.parse_args()
    for name, part in SYNTHETIC.items():
        if arguments.only in (None, name):
            part.run()
    if arguments.only in (None, "counts"):
        counts.run(arguments.corpus)


main()
