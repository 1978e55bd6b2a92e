"""Answers each pickled (data, options) on standard input with a pickled stream.

It runs under every release, so it uses only the public API of 1.0.0. The options are those of
`compress`, or `flush_at`: the rows at which a `Writer` flushes. The answer is `None` if a named
code refuses the data.
"""

import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import squashcomp


def _written(rows, flush_at, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.sqz")
        with squashcomp.Writer(path, **options) as writer:
            for batch in np.split(rows, flush_at):
                writer.append(batch)
                writer.flush()
        return path.read_bytes()


def _compress(data, options):
    pack = _written if "flush_at" in options else squashcomp.compress
    try:
        return pack(data, threads=1, **options)
    except squashcomp.InputError:
        if "model" in options:
            return None
        raise


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "the named code would enlarge")
    while sys.stdin.buffer.peek(1):
        pickle.dump(_compress(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
