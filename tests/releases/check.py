"""Compress real and generated data with every release, and restore it with the working tree.

    python -m tests.releases.check [FOLDER...]

The inputs are the samples, large generated data of every kind, and the files in these folders.
"""

import argparse
import hashlib
import traceback
from collections import Counter
from pathlib import Path

import numpy as np

import squashcomp
from corpora import kinds
from tests import specimens as make
from tests.golden.features import SAMPLES
from tests.golden.manifest import digest
from tests.releases.installed import RELEASES, encoder

LARGE_VALUES = 2_200_000  # more than one block
SMALL_VALUES = 40_000
SLOW_UP_TO_BYTES = 400_000  # for `max` and the named codes


def _generated():
    for size in SMALL_VALUES, LARGE_VALUES:
        for kind in kinds.KINDS:
            yield f"{kind} of {size}", kinds.generate(kind, size)
    yield "tiled slices", make.walk((3, 1200, 1000), step=1)
    yield "colour picture", make.walk((900, 1000, 3), "u1", step=1)
    yield "many counts", np.random.default_rng(0).poisson(2, (60, 2500)).astype("u1")
    yield "long table", make.table_bytes(200_000)
    yield "long WAV", make.wav_bytes(make.walk((1_200_000, 2), "i4", 300), int24=True)
    yield "long raw binary", make.walk((800_000, 3)).tobytes()
    yield "long text", make.prose_bytes(100_000) * 16


def _files(folders):
    seen = set()
    for path in (path for folder in folders for path in sorted(folder.iterdir())):
        if (
            path.is_file()
            and (key := hashlib.sha256(data := path.read_bytes()).digest()) not in seen
        ):
            seen.add(key)
            yield path.name, data


def _ways(data):
    yield from ({"level": "fast"}, {"level": "default"})
    if isinstance(data, np.ndarray):
        yield {"level": "fast", "flush_at": [len(data) // 3]}
    if (data.nbytes if isinstance(data, np.ndarray) else len(data)) <= SLOW_UP_TO_BYTES:
        yield {"level": "max"}
        yield from ({"model": code} for code in make.CODES)


def _outcome(packed, data):
    if packed is None:
        return "not for a named code"
    try:
        return "restored" if digest(squashcomp.decompress(packed)) == digest(data) else "FAILED"
    except squashcomp.SquashError:
        traceback.print_exc(limit=-3)
        return "FAILED"


def check(release, folders):
    outcomes = Counter()
    with encoder(release) as compress:
        for inputs in _files(folders), _generated():
            for name, data in inputs:
                for options in _ways(data):
                    outcome = _outcome(compress(data, options), data)
                    outcomes[outcome] += 1
                    if outcome == "FAILED":
                        print(f"FAILED  {name}, {options}", flush=True)
    print(f"{release.version}:", ", ".join(f"{n} {outcome}" for outcome, n in outcomes.items()))
    return outcomes["FAILED"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, help="of more files to compress")
    folders = [SAMPLES, *parser.parse_args().folders]
    return bool(sum(check(release, folders) for release in RELEASES))


if __name__ == "__main__":
    raise SystemExit(main())
