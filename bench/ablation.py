"""What each part of the mixture earns: the bytes that it saves, and the time that it takes.

Every plane that `max` gives to the mixture is coded again with one part switched off, through the
settings that a stream stores. Large arrays are cut short, so that the run takes minutes.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import squashcomp
from bench.markdown import print_table
from bench.peers.sample import Sample
from bench.timing import timed
from corpora.build import build_corpus
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.mixture import codec
from squashcomp.models.mixture.codec import MixtureParams
from squashcomp.models.mixture.settings import OFF, Settings
from squashcomp.models.plane import Plane

Job = tuple[Plane, Geometry, MixtureParams]

MOST_VALUES = 200_000


def _without_bank(index: int) -> Callable[[Settings], Settings]:
    def change(settings: Settings) -> Settings:
        if not settings.banks[index].taps:
            return settings
        # The second bank's absence switches all three off, so one tap stands for none.
        least = OFF._replace(taps=1, memory=8, period=8, ridge=20)
        return settings._replace(
            banks=(*settings.banks[:index], least, *settings.banks[index + 1 :])
        )

    return change


REMOVALS: dict[str, Callable[[Settings], Settings]] = {
    "The network": lambda settings: settings._replace(network_rate=0),
    "Second bank: short memory, or by strip": _without_bank(1),
    "Third bank: by activity": _without_bank(2),
    "Fourth bank: few taps, shortest memory": _without_bank(3),
    "Long LMS filter": lambda settings: settings._replace(long_filter=0),
    "Counters keyed by neighbours and columns": lambda settings: settings._replace(contexts=0),
    "Learning in the mixer": lambda settings: settings._replace(mixer_rate=0),
    "Modelling within the cell": lambda settings: settings._replace(halvings=0),
}


def mixture_jobs(path: Path) -> list[Job]:
    array = Sample.load(path).array
    data = (
        path.read_bytes()
        if array is None
        else array[: max(MOST_VALUES * len(array) // array.size, 1)]
    )
    with mock.patch.object(codec, "encode", wraps=codec.encode) as encode:
        squashcomp.compress(data, level="max", threads=1)
    return [call.args for call in encode.call_args_list]


def measure(jobs: list[Job], change: Callable[[Settings], Settings]) -> tuple[int, float]:
    size, seconds = 0, 0.0
    for plane, geometry, params in jobs:
        changed = replace(params, settings=change(params.settings))
        payload, taken = timed(partial(codec.encode, plane, geometry, changed))
        size, seconds = size + len(payload or plane.values.tobytes()), seconds + taken
    return size, seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ablation", description=__doc__)
    parser.add_argument("--corpus", type=Path, help="default: build it")
    corpus = parser.parse_args().corpus or build_corpus()
    files = {path.stem: mixture_jobs(path) for path in sorted(corpus.glob("*-*"))}

    def row(part: str) -> list[str]:
        change = REMOVALS[part]
        used = [
            name
            for name, jobs in files.items()
            if any(change(job[2].settings) != job[2].settings for job in jobs)
        ]
        whole, without = {}, {}
        for name in used:  # side by side, since a machine's speed drifts
            whole[name] = measure(files[name], lambda settings: settings)
            without[name] = measure(files[name], change)
        growth = {name: without[name][0] / whole[name][0] for name in used}
        saved = 1 - sum(without[name][1] for name in used) / sum(whole[name][1] for name in used)
        worst = max(growth, key=growth.__getitem__)
        mean = geometric_mean(growth.values())
        return [
            part,
            str(len(used)),
            f"{mean - 1:+.2%}",
            f"{growth[worst] - 1:+.1%} ({worst})",
            f"{saved:.0%}",
        ]

    header = ["without", "files that use it", "their size", "at most", "time saved"]
    print_table("Parts of the mixture", header, map(row, REMOVALS))


if __name__ == "__main__":
    main()
