"""Each page's Python examples run in order, in one namespace, in an empty folder."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    page: text
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if FENCE.search(text := page.read_text(encoding="utf-8"))
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in FENCE.finditer(PAGES[page]):
        padding = "\n" * PAGES[page].count("\n", 0, example.start(1))  # for true line numbers
        exec(compile(padding + example[1], page, "exec"), namespace)
