"""Files of a released format must decode for ever. This module uses only the public API."""

import pytest

import squashcomp
from tests.golden.manifest import GOLDEN, digest, folder_of, golden_files, version_of

DIGESTS = golden_files()


@pytest.mark.parametrize("path", DIGESTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_it_still_decodes(path):
    assert digest(squashcomp.decompress(path.read_bytes())) == DIGESTS[path]


def test_each_is_listed_under_the_format_that_it_has():
    assert sorted(GOLDEN.glob("*/*.sqz")) == sorted(DIGESTS)
    assert [p for p in DIGESTS if p.parent != folder_of(version_of(p.read_bytes()))] == []
