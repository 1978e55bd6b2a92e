"""Rebuild the benchmark corpus from public packages: `python -m corpora.build [DIR]`."""

import argparse
import hashlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from corpora.catalogue import ITEMS, Item

BUILD = Path(__file__).parents[1] / "build"
CORPUS = BUILD / "corpus"


def _write(item: Item, path: Path) -> None:
    content = item.read(item.package.open(item.inner, BUILD / "downloads"))
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        if isinstance(content, bytes):
            file.write(content)
        else:
            np.save(file, np.ascontiguousarray(content, content.dtype.newbyteorder("<")))
    partial.replace(path)


def _origin(item: Item, path: Path) -> dict[str, str]:
    return {
        "file": item.file,
        "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        "registry": "Debian 12" if item.package.kind == "deb" else "PyPI",
        "package": item.package.name,
        "version": item.package.version,
        "inner_path": item.inner,
        "licence": item.licence,
        "credit": item.credit,
        "description": item.description,
    }


def build_corpus(folder: Path = CORPUS, prefixes: tuple[str, ...] = ("",)) -> Path:
    """Write the missing files whose names start with one of `prefixes`, and a manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    for item in ITEMS:
        if item.file.startswith(prefixes) and not (folder / item.file).exists():
            print(f"building {item.file}", file=sys.stderr)
            try:
                _write(item, folder / item.file)
            except (ImportError, OSError, subprocess.CalledProcessError) as error:
                print(f"note: skipped {item.file}: {error}", file=sys.stderr)
    manifest = [_origin(item, path) for item in ITEMS if (path := folder / item.file).exists()]
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=CORPUS)
    build_corpus(parser.parse_args().folder)
