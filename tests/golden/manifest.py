"""Where the golden files lie, and what each must restore to.

Each version of the format has a folder, whose manifest has a digest of each file's content. The
inputs are not made again to be compared, since numpy's random streams may change.
"""

import hashlib
import json
from pathlib import Path

import numpy as np

GOLDEN = Path(__file__).parent
MANIFEST = "manifest.json"


def folder_of(version):
    return GOLDEN / ("files" if version == 1 else f"files-{version}")


def version_of(packed):
    return packed[4] & 0x7F


def read_manifest(folder):
    path = folder / MANIFEST
    return json.loads(path.read_text()) if path.exists() else {}


def write_manifest(folder, digests):
    (folder / MANIFEST).write_text(json.dumps(digests, indent=1, sort_keys=True) + "\n")


def golden_files():
    """The digest for each path, in every version."""
    return {
        folder / name: digest
        for folder in sorted(GOLDEN.glob("files*"))
        for name, digest in read_manifest(folder).items()
    }


def digest(data):
    if isinstance(data, np.ndarray):
        # As void, because `tobytes` skips the padding of records that are not contiguous.
        content = data.view(f"V{data.itemsize}").tobytes() if data.nbytes else b""
        data = repr((data.dtype.descr, data.shape)).encode() + content
    return hashlib.sha256(data).hexdigest()
