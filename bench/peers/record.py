"""The peers' smallest sizes, kept because the search for them takes far longer than the rest.

`python -m bench.peers.record` searches again and rewrites sizes.json, which holds no times.
"""

import argparse
import json
import sys
from pathlib import Path

from bench.peers import PEERS, Best, search_peer
from bench.peers.sample import Sample, samples_in
from corpora.build import SETS, build_corpus, sha256

SIZES = Path(__file__).with_name("sizes.json")


class Record:
    """Each file's results by peer. They count only for a file with the same name and hash."""

    def __init__(self, path: Path = SIZES) -> None:
        self.path = path
        self.files = json.loads(path.read_text()) if path.exists() else {}

    def of(self, sample: Sample) -> dict[str, Best]:
        entry = self.files.get(sample.path.name)
        return dict(entry["peers"]) if entry and entry["sha256"] == sha256(sample.path) else {}

    def keep(self, sample: Sample, results: dict[str, Best]) -> None:
        peers = self.of(sample) | results
        self.files[sample.path.name] = {"sha256": sha256(sample.path), "peers": peers}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(json.dumps(self.files, indent=1, sort_keys=True) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.peers.record", description=__doc__)
    add = parser.add_argument
    add("--sets", nargs="+", default=list(SETS), choices=SETS)
    add("--files", nargs="+", default=[""], metavar="PREFIX", help="only names that start so")
    add("--peers", nargs="+", default=list(PEERS), choices=PEERS, metavar="PEER")
    arguments = parser.parse_args()
    record, prefixes = Record(), tuple(arguments.files)
    for name in arguments.sets:
        for sample in samples_in(build_corpus(name, prefixes=prefixes), prefixes):
            print(f"searching {sample.path.name}", file=sys.stderr)
            results = {peer: search_peer(peer, sample) for peer in arguments.peers}
            record.keep(sample, {peer: best for peer, best in results.items() if best})


if __name__ == "__main__":
    main()
