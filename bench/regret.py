"""What the default's planner loses against one that tries every transform on whole planes.

The wide planner trusts no finder. At each node it encodes every proposal, and none, to the leaves,
and keeps the shortest. Within those trials it does the same again, to the given depth.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import squashcomp
from bench.markdown import print_table
from bench.peers.sample import Sample
from corpora.build import build_corpus
from squashcomp.payload.arrays import MAX_TILE
from squashcomp.search.levels import DEFAULT, LEVELS, Level, Trials


def wide_level(depth: int) -> Level:
    level = DEFAULT
    for _ in range(depth):
        trials = Trials(level, least=MAX_TILE, most=MAX_TILE, thinning=1, saving=0, doubts=True)
        level = replace(DEFAULT, trials=trials)
    return level


def size(path: Path, level: Level) -> int:
    array = Sample.load(path).array
    with mock.patch.dict(LEVELS, default=level):
        return len(squashcomp.compress(path.read_bytes() if array is None else array, threads=1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.regret", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="default: build the corpus")
    parser.add_argument("--depth", type=int, default=2)
    arguments = parser.parse_args()
    levels = [wide_level(depth) for depth in range(arguments.depth + 1)]
    for folder in arguments.folders or [build_corpus()]:
        regrets = {}
        for path in sorted(folder.glob("*-*")):
            sizes = [size(path, level) for level in levels]
            regrets[path.stem] = sizes[0] / min(sizes)
        regrets["geometric mean"] = geometric_mean(regrets.values())
        rows = ([name, f"{regret - 1:.2%}"] for name, regret in regrets.items())
        print_table(f"Regret on {folder.name}", ["file", "larger by"], rows)


if __name__ == "__main__":
    main()
