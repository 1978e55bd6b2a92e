"""A benchmark's tables land in the right place in a page."""

import pytest

from bench.paste import paste

PAGE = """# Speed

## Python

Some prose.

| level | 1 kB | 1 GB |
|---|---|---|
| fast | 1 | 2 |
| max | 3 |  |

## Empty

## Pipe

| level | 1 kB |
|---|---|
| fast | 4 |
"""
TABLE = "| level | 1 kB |\n| --- | --- |\n| max | 9 |\n| new | 8 |\n"
BEFORE, AFTER = PAGE[: PAGE.index("|")], PAGE[PAGE.index("\n## Empty") :]


def test_a_table_replaces_the_one_under_its_heading():
    assert paste(f"\n### Python\n\n{TABLE}\nA note.\n", PAGE) == BEFORE + TABLE + AFTER


def test_keys_keep_the_cells_that_were_not_measured():
    merged = "| level | 1 kB | 1 GB |\n| --- | --- | --- |\n"
    merged += "| fast | 1 | 2 |\n| max | 9 |  |\n| new | 8 |  |\n"
    assert paste(f"### Python\n\n{TABLE}", PAGE, keys=1) == BEFORE + merged + AFTER


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("", "no tables"),
        (f"### Zarr\n\n{TABLE}", "heading 'Zarr'"),
        (f"### Empty\n\n{TABLE}", "heading 'Empty'"),
        (f"### Pipe\n\n{TABLE.replace('1 kB', '5 kB')}", "column '5 kB'"),
    ],
)
def test_output_with_no_place_in_the_page_is_refused(output, message):
    with pytest.raises(ValueError, match=message):
        paste(output, PAGE, keys=1)
