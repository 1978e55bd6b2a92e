"""Results as Markdown, fit to paste into the docs."""

from collections.abc import Iterable


def format_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def print_row(cells: Iterable[object]) -> None:
    print(format_row(cells), flush=True)


def print_table(title: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Rows appear as they are produced, so a long run shows its results so far."""
    print(f"\n### {title}\n")
    print_row(header)
    print_row(["---"] * len(header))
    for row in rows:
        print_row(row)
