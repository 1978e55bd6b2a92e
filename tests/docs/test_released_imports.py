"""What the manual of a release imports stays where it is, and not by way of another module."""

from importlib import import_module

import pytest

DOCUMENTED = {
    "analysis.ledger": ["Ledger", "ledger"],
    "codes.builtin": ["CodePredictor"],
    "codes.competitive": [
        "alpha0_regret",
        "competitive_ratio",
        "elias_codeword",
        "expert_regret",
        "gamma_regret",
        "shell_index",
        "unconditional_complexity",
    ],
    "codes.custom": ["codelength", "decode", "encode"],
    "integrations.numcodecs": ["Squash"],
    "integrations.zarr": ["SquashCodec"],
    "pipeline.options": ["make_options"],
    "pipeline.recovery": ["recover_stream"],
    "pipeline.streams": ["compress_stream", "decompress_stream"],
}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_documented_module_is_still_the_home_of_its_names(name):
    module = import_module(f"squashcomp.{name}")
    assert {getattr(module, each).__module__ for each in DOCUMENTED[name]} == {module.__name__}
