"""Where the results go: the terminal, the tables of docs/codes.md, and docs/figures."""

import contextlib
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bench.markdown import print_table

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "codes.md"


def publish(name: str, title: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a table, and put it between the page's two marks for it."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        print_table(title, header, rows)
    print(printed.getvalue(), end="", flush=True)
    table = printed.getvalue()[printed.getvalue().index("\n|") :]
    place = re.compile(rf"(?<=<!-- {name} -->).*?(?=<!-- end -->)", re.DOTALL)
    page, found = place.subn(lambda _: f"\n{table}\n", PAGE.read_text("utf-8"))
    if not found:
        raise LookupError(f"{PAGE} has no place for the table {name}")
    PAGE.write_text(page, "utf-8")


@contextlib.contextmanager
def figure(name: str, rows: int, columns: int) -> Iterator[Any]:
    """A grid of axes, as a flat array, saved as a PNG of few colours."""
    from matplotlib.figure import Figure
    from PIL import Image

    whole = Figure(figsize=(max(7, 3.3 * columns), 0.6 + 3 * rows), layout="constrained")
    yield whole.subplots(rows, columns, squeeze=False).ravel()
    for axes in whole.axes:
        axes.grid(alpha=0.25)
    whole.savefig(image := io.BytesIO(), dpi=100)
    (DOCS / "figures").mkdir(exist_ok=True)
    small = Image.open(image).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    small.save(DOCS / "figures" / f"{name}.png", optimize=True)
