"""Stored files depend on these constants. If this fails, restore the constant, not the table."""

import pytest

from tests.golden.manifest import golden_files
from tests.golden.pins import FREE_MARK, FROZEN_MARK, marked_constants, read_pins, spell
from tests.test_layers import FROZEN

PINS = read_pins()
CONSTANTS = list(marked_constants())
# The only free constants in frozen packages. One that tunes a search belongs in `search/`.
FREE_AMONG_FROZEN = {
    "codes.custom": "_ROUNDING _MISMATCH",  # checks of a user's predictor
    "codes.lockstep": "_BATCH",  # working memory
    "codes.masses": "_IDEAL_ROUGHNESS",  # for accounts
    "codes.plan": "_INLINE_DIGITS",  # which of two spellings is written
    "codes.request": "PARAMETERS",  # names in the interface
    "container.dtypes": "_PACKED_FROM_BYTES _PACKING_PRESET",  # which of two forms is written
    "container.index": "FIRST_SEARCH_BYTES",  # a size of reads
    "container.long_doubles": (  # facts of this machine, and words for messages
        "FORMAT_NAMES NATIVE_FORMAT NATIVE_BYTES _STANDS_FOR"
    ),
    "container.source": (  # sizes of reads, and waits
        "READ_BYTES SPOOL_MEMORY_BYTES FIRST_PAUSE_SECONDS LONGEST_PAUSE_SECONDS PADDING_STEP_BYTES"
    ),
    "entropy.stages": "RAW_FROM_BITS",  # where an encoder escapes
    "models.common.gamma_code": "MAX_WORDS_EACH",  # an encoder's room, as are those like it
    "models.common.payload": "_LENGTH_BYTES",  # for accounts
    "models.lane.codec": (  # what a kernel takes and returns
        "NO_MASK NO_REFERENCES _NONSENSE _ARENA_BYTES_EACH _MOST_GUESSED"
    ),
    "models.lane.decoding": "_MOST_WORDS_EACH_STEP",
    "models.lane.encoding": "VACANT _MOST_RAW_BITS _RAW_BYTES_EACH",
    "models.listing": "_RAW_BYTES_EACH",
    "models.mixture.codec": "_WORDS_EACH _RAW_BYTES_EACH",
    "models.short": "_WORDS_EACH _RAW_BYTES_EACH",
    "models.symbols.codec": "_WORDS_EACH _RAW_BYTES_EACH _SPARE_WORDS",
    "payload.dtypes": "_LEAST_TILED",  # which of two ways is quicker
    "transforms.copies": "_LONG _FOR_KERNELS",  # how values are moved
    "transforms.scaled": "DOUBLE_BITS MAX_EXACT_COUNT",  # keeps `split` within an int64
}


@pytest.mark.parametrize("module", sorted({pin.module for pin in PINS}))
def test_a_decoder_s_constants_keep_their_values(module):
    pins = [pin for pin in PINS if pin.module == module]
    assert {pin.name: spell(pin.current()) for pin in pins} == {pin.name: pin.value for pin in pins}


def test_the_constants_that_are_marked_as_frozen_are_those_that_are_pinned():
    marked = {(module, name) for module, name, mark in CONSTANTS if mark == FROZEN_MARK}
    assert marked == {(pin.module, pin.name) for pin in PINS}


def test_frozen_packages_hold_no_tuning_knobs():
    others = {
        (module, name, mark)
        for module, name, mark in CONSTANTS
        if module.partition(".")[0] in FROZEN and mark != FROZEN_MARK
    }
    assert others == {
        (module, name, FREE_MARK)
        for module, names in FREE_AMONG_FROZEN.items()
        for name in names.split()
    }


def test_free_packages_hold_no_frozen_constant():
    assert {pin.module.partition(".")[0] for pin in PINS} <= FROZEN | {"compiler"}


def test_each_boundary_names_golden_files():
    names = [path.name for path in golden_files()]
    assert [pin for pin in PINS if not any(name.startswith(pin.guards) for name in names)] == []
