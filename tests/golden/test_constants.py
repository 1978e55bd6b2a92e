"""Stored files depend on these constants. If this fails, restore the constant, not the table."""

import pytest

from tests.golden.manifest import golden_files
from tests.golden.pins import read_pins, spell

PINS = read_pins()


@pytest.mark.parametrize("module", sorted({pin.module for pin in PINS}))
def test_a_decoder_s_constants_keep_their_values(module):
    pins = [pin for pin in PINS if pin.module == module]
    assert {pin.name: spell(pin.current()) for pin in pins} == {pin.name: pin.value for pin in pins}


def test_each_boundary_names_golden_files():
    names = [path.name for path in golden_files()]
    assert [pin for pin in PINS if not any(name.startswith(pin.guards) for name in names)] == []
