"""Put a benchmark's output, read from stdin, into a page of the docs.

Each table replaces the first one under the page's heading of the same name.
"""

import argparse
import re
import sys
from pathlib import Path

from bench.markdown import format_row

Table = list[list[str]]  # the header, the rule under it, and the rows

# A heading, any prose before the next heading, and a table.
SECTION = re.compile(r"^#+ (?P<title>.*)\n(?:(?![#|]).*\n)*(?P<table>(?:\|.*\n)+)", re.MULTILINE)


def _cells(table: str) -> Table:
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def _merged(old: Table, new: Table, keys: int) -> Table:
    """The old table with the new one's cells. A row's first `keys` cells say which row it is."""
    header = old[0]
    rows = {tuple(row[:keys]): dict(zip(header, row, strict=True)) for row in old[2:]}
    if unknown := [column for column in new[0] if column not in header]:
        raise ValueError(f"the page's table has no column {unknown[0]!r}")
    for row in new[2:]:
        rows.setdefault(tuple(row[:keys]), {}).update(zip(new[0], row, strict=True))
    return old[:2] + [[row.get(column, "") for column in header] for row in rows.values()]


def paste(output: str, page: str, keys: int | None = None) -> str:
    measured = list(SECTION.finditer(output))
    if not measured:
        raise ValueError("the input has no tables")
    for new in measured:
        old = next((each for each in SECTION.finditer(page) if each["title"] == new["title"]), None)
        if old is None:
            raise ValueError(f"the page has no table under a heading {new['title']!r}")
        table = _cells(new["table"])
        if keys:
            table = _merged(_cells(old["table"]), table, keys)
        text = "".join(format_row(row) + "\n" for row in table)
        page = page[: old.start("table")] + text + page[old.end("table") :]
    return page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.paste", description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument(
        "--keys", type=int, help="change only the measured cells; this many columns name a row"
    )
    arguments = parser.parse_args()
    try:
        page = paste(sys.stdin.read(), arguments.page.read_text("utf-8"), arguments.keys)
    except ValueError as error:
        sys.exit(f"{arguments.page}: {error}")
    arguments.page.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
