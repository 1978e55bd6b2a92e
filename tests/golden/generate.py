"""Write the golden files that a format lacks: `python -m tests.golden.generate VERSION [NAME…]`.

A released format's are written by the first release that had it, and any other's by the working
tree. A golden file is a promise that every later release decodes it, so none is ever rewritten.
"""

import argparse
from itertools import chain

from tests.golden import boundaries, features
from tests.golden.manifest import digest, folder_of, read_manifest, version_of, write_manifest
from tests.releases.installed import RELEASES, encoder


def generate(version, names):
    folder = folder_of(version)
    digests = read_manifest(folder)
    release = next((release for release in RELEASES if release.format == version), None)
    with encoder(release) as compress:
        for name, data, options in chain(features.inputs(), boundaries.inputs()):
            path = folder / f"{name.replace('_', '-')}.sqz"
            if path.name in digests or (names and path.stem not in names):
                continue
            packed = compress(data, options)
            if version_of(packed) != version:
                raise SystemExit(f"the encoder writes format {version_of(packed)}, not {version}")
            folder.mkdir(exist_ok=True)
            path.write_bytes(packed)
            digests[path.name] = digest(data)
            write_manifest(folder, digests)
            print(f"{len(packed):7}  {path.name}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=int, help="of the format")
    parser.add_argument("names", nargs="*", help="of the files; by default, all")
    generate(**vars(parser.parse_args()))
