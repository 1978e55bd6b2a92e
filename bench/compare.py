"""Compare the levels with other compressors, on each set of files, and print Markdown tables.

The peers' sizes and best set-ups are the kept ones, so a peer runs only to be timed. A file that
has none kept, as in a folder of your own, is searched once.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.chart import draw
from bench.markdown import print_table
from bench.peers import PEERS, Measurement, search_peer, time_peer
from bench.peers.record import Record
from bench.peers.sample import Sample, samples_in
from bench.score import FileScore, measure_level, overall, summarise, time_yardsticks
from bench.timing import LEVELS
from corpora.build import BUILD, SETS, build_corpus

OTHER_SIZES = BUILD / "other-sizes.json"
# What a set's numeric files and its tables are called in the headings.
TITLES = {"corpus": ("Numeric files", "Tables"), "wide": ("Wide arrays", "Wide tables")}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.compare", description=__doc__)
    add = parser.add_argument
    add("--sets", nargs="+", default=list(SETS), choices=SETS)
    add("--corpus", type=Path, help="CLASS-NAME.npy, .wav and .csv files, in place of the sets")
    add("--files", nargs="+", default=[""], metavar="PREFIX", help="only names that start so")
    add("--levels", nargs="+", default=LEVELS, choices=LEVELS)
    add("--peers", nargs="*", default=list(PEERS), choices=PEERS, metavar="PEER",
        help=f"the peers to run (default: all of {' '.join(PEERS)})")  # fmt: skip
    add("--figure", type=Path, metavar="PNG", help="draw the first table of ratio and speed")
    return parser.parse_args()


def run_peers(
    sample: Sample, names: list[str], record: Record, missing: dict[str, str]
) -> dict[str, Measurement]:
    """Adds to `record` the set-ups it lacks, and to `missing` the peers that are not installed."""
    known, results = record.of(sample), {}
    for name in names:
        try:
            if name not in known and (best := search_peer(name, sample)):
                known[name] = best
                record.keep(sample, known)
            if name in known:
                results[name] = time_peer(name, sample, known[name])
        except (ImportError, FileNotFoundError) as error:
            missing[name] = str(error)
    return results


def score_folder(
    folder: Path, record: Record, arguments: argparse.Namespace, missing: dict[str, str]
) -> Iterator[FileScore]:
    for sample in samples_in(folder, tuple(arguments.files)):
        name, size = sample.path.name, sample.path.stat().st_size
        print(f"measuring {name}", file=sys.stderr)
        peers = run_peers(sample, arguments.peers, record, missing)
        sizes = {peer: result["bytes"] for peer, result in (record.of(sample) | peers).items()}
        if not sizes:
            print(f"note: skipped {name}: no chosen peer takes it", file=sys.stderr)
            continue
        levels = {level: measure_level(level, sample) for level in arguments.levels}
        yield FileScore(name, sample.kind, size, levels, peers, sizes, time_yardsticks(sample))


def _figure(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.3f}"


def _rate(megabytes_a_second: float | None) -> str:
    return "" if megabytes_a_second is None else f"{megabytes_a_second:.1f}"


def report(title: str, files: list[FileScore], levels: list[str]) -> None:
    summaries = [summarise(files, level) for level in levels]
    print_table(
        f"{title}: summary",
        ["figure", *levels],
        ([name, *(_figure(summary[name]) for summary in summaries)] for name in summaries[0]),
    )
    print_table(
        f"{title}: ratio and speed",
        ["codec", "ratio", "encode MB/s", "decode MB/s"],
        (
            [codec.name, f"{codec.ratio:.2f}", _rate(codec.encode_mb_s), _rate(codec.decode_mb_s)]
            for codec in overall(files)
        ),
    )
    print_table(
        f"{title}: bytes (and lead) by file",
        ["file", "original", "best peer", *levels],
        (
            [
                file.name,
                f"{file.size:,}",
                f"{file.peer_sizes[file.best_peer]:,} ({file.best_peer})",
                *(f"{file.levels[level]['bytes']:,} ({file.lead(level):.2f})" for level in levels),
            ]
            for file in files
        ),
    )


def main() -> None:
    arguments = parse_arguments()
    if arguments.corpus:
        record, folders = Record(OTHER_SIZES), {TITLES["corpus"]: arguments.corpus}
    else:
        record, prefixes = Record(), tuple(arguments.files)
        folders = {TITLES[name]: build_corpus(name, prefixes=prefixes) for name in arguments.sets}

    reported: list[list[FileScore]] = []
    missing: dict[str, str] = {}
    for titles, folder in folders.items():
        files = list(score_folder(folder, record, arguments, missing))
        numeric = [file for file in files if file.kind != "table"]
        tables = [file for file in files if file.kind == "table"]
        for title, group in zip(titles, (numeric, tables), strict=True):
            if group:
                report(title, group, arguments.levels)
                reported.append(group)
    if not reported:
        sys.exit(f"nothing to measure in {' or '.join(map(str, folders.values()))}")
    for name, reason in missing.items():
        print(f"\nNote: {name} did not run ({reason}).")
    if arguments.figure:
        draw(reported[0], arguments.figure)


if __name__ == "__main__":
    main()
