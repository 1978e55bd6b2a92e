#!/usr/bin/env bash
# Install the committed project into fresh virtual environments outside the checkout, once from the
# wheel (itself built from the sdist) and once from a git URL, and run the main job in each.
#
# Usage: bench/install_check.sh [PYTHON...]     (default: python3)
set -euo pipefail
unset PYTHONPATH
project=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
pythons=()
for python in "${@:-python3}"; do
    pythons+=("$("$python" -c 'import sys; print(sys.executable)')")
done
cd "$work"

git clone -q "$project" clone
"${pythons[0]}" -m venv builder
builder/bin/pip install -q build twine
builder/bin/python -m build --outdir dist clone >/dev/null
builder/bin/twine check --strict dist/*

for python in "${pythons[@]}"; do
    for source in dist/*.whl "git+file://$project"; do
        rm -rf venv run
        "$python" -m venv venv
        venv/bin/pip install -q "$source"
        cp -r clone/corpora/samples run
        venv/bin/squashcomp compress -q -r --rm run
        venv/bin/squashcomp decompress -q -r --rm run
        diff -r clone/corpora/samples run
        venv/bin/python - <<'PYTHON'
import importlib.resources
import numpy as np
import squashcomp

counts = np.load("run/flights-per-hour.npy")
for model in ("auto", "squashed"):
    restored = squashcomp.decompress(squashcomp.compress(counts, model=model))
    assert restored.tobytes() == counts.tobytes()
assert importlib.resources.files("squashcomp").joinpath("py.typed").is_file()
PYTHON
        echo "ok: $(venv/bin/python -V), $(venv/bin/squashcomp --version), from $source"
    done
done
