from tests.container.fuzz import fuzz


def test_nonsense_under_valid_checksums_is_refused_or_decoded():
    counts = fuzz(range(1200), quick=True)
    assert counts["decompress refused"] > 800
    assert counts["describe succeeded"] > 100  # so the mutations do get past the container
    assert counts["mangled files restored"] > 80
