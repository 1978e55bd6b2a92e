"""Compare the levels with other compressors on a corpus, sizes and times in one run.

Prints Markdown tables and draws ratio against speed. Searching every peer's set-ups takes far
longer than the rest, so the results are saved, and --reuse builds on them.
"""

import argparse
import json
import sys
from pathlib import Path

from bench.chart import draw
from bench.markdown import print_table
from bench.peers import PEERS, Measurement, measure_peer
from bench.peers.sample import Sample
from bench.score import FileScore, measure_level, overall, summarise, time_yardsticks
from bench.timing import LEVELS
from corpora.build import BUILD, build_corpus

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "ratio-speed.png"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.compare", description=__doc__)
    add = parser.add_argument
    add("--corpus", type=Path, help="CLASS-NAME.npy, .wav and .csv files (default: build them)")
    add("--files", nargs="+", default=[""], metavar="PREFIX", help="only names that start so")
    add("--levels", nargs="+", default=LEVELS, choices=LEVELS)
    add("--peers", nargs="*", default=list(PEERS), choices=PEERS, metavar="PEER",
        help=f"the peers to run (default: all of {' '.join(PEERS)})")  # fmt: skip
    add("--reuse", type=Path, metavar="JSON",
        help="an earlier --save: sizes of peers not run, set-ups of the rest")  # fmt: skip
    add("--save", type=Path, default=BUILD / "peers.json", metavar="JSON")
    add("--figure", type=Path, default=FIGURE, metavar="PNG")
    return parser.parse_args()


def run_peers(
    sample: Sample, names: list[str], known: dict[str, Measurement], missing: dict[str, str]
) -> dict[str, Measurement]:
    """Adds to `missing` the peers that are not installed."""
    results = {}
    for name in names:
        try:
            if result := measure_peer(name, sample, known.get(name, {}).get("variant")):
                results[name] = result
        except (ImportError, FileNotFoundError) as error:
            missing[name] = str(error)
    return results


def report(title: str, files: list[FileScore], levels: list[str]) -> None:
    summaries = [summarise(files, level) for level in levels]
    print_table(
        f"{title}: summary",
        ["figure", *levels],
        ([name, *(f"{summary[name]:.3f}" for summary in summaries)] for name in summaries[0]),
    )
    print_table(
        f"{title}: ratio and speed",
        ["codec", "ratio", "encode MB/s", "decode MB/s"],
        (
            [
                codec.name,
                f"{codec.ratio:.2f}",
                f"{codec.encode_mb_s:.1f}",
                f"{codec.decode_mb_s:.1f}",
            ]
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
    prefixes = tuple(arguments.files)
    corpus = arguments.corpus or build_corpus(prefixes=prefixes)
    reused = json.loads(arguments.reuse.read_text()) if arguments.reuse else {}
    saved = json.loads(arguments.save.read_text()) if arguments.save.exists() else {}
    arguments.save.parent.mkdir(parents=True, exist_ok=True)

    files: list[FileScore] = []
    missing: dict[str, str] = {}
    for path in sorted(corpus.iterdir()):
        if path.suffix not in (".npy", ".wav", ".csv") or not path.name.startswith(prefixes):
            continue
        print(f"measuring {path.name}", file=sys.stderr)
        sample, known = Sample.load(path), reused.get(path.name, {})
        peers = run_peers(sample, arguments.peers, known, missing)
        known.update(peers)
        saved.setdefault(path.name, {}).update(known)
        arguments.save.write_text(json.dumps(saved, indent=1) + "\n")
        if not known:
            print(f"note: skipped {path.name}: no chosen peer takes it", file=sys.stderr)
            continue
        levels = {level: measure_level(level, sample) for level in arguments.levels}
        sizes = {name: result["bytes"] for name, result in known.items()}
        seconds = time_yardsticks(sample)
        size = path.stat().st_size
        files.append(FileScore(path.name, sample.kind, size, levels, peers, sizes, seconds))
    if not files:
        sys.exit(f"nothing to measure in {corpus}")

    numeric = [file for file in files if file.kind != "table"]
    tables = [file for file in files if file.kind == "table"]
    for title, group in (("Numeric files", numeric), ("Tables", tables)):
        if group:
            report(title, group, arguments.levels)
    for name, reason in missing.items():
        print(f"\nNote: {name} was skipped ({reason}).")
    draw(numeric or tables, arguments.figure)


if __name__ == "__main__":
    main()
