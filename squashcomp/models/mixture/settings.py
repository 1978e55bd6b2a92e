"""The mixture's sizes and rates. A stream names a preset, and lists what it changes."""

from enum import IntEnum
from typing import NamedTuple

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.mixture.banks import BANKS, BY_ACTIVITY, BY_STRIP, SINGLE, BankPlan
from squashcomp.models.mixture.filters import STRIDE
from squashcomp.models.mixture.questions import EXACT

# Frozen: stored files depend on these constants.
ALL_TAPS = 255
RATE_UNIT = 1e-4


class Settings(NamedTuple):
    contexts: int = 16  # the first 8 or 16 of the plane's kind, or 0 for those of measurements
    table_bits: int = 16  # log2 of the most counters
    mixer_rate: int = 150  # the rates are in RATE_UNITs
    network_rate: int = 50
    halvings: int = EXACT
    long_filter: int = 0  # 0, or log2 of the taps
    long_rate: int = 80
    banks: tuple[BankPlan, ...] = ()

    def flat(self) -> list[int]:
        return [*self[:-1], *(number for plan in self.banks for number in plan)]


OFF = BankPlan(0, SINGLE, 0, 0, 0)

# Only the first bank may take every regressor: the others may keep a Gram matrix for each key.
_FIRST_BANK_LIMITS = BankPlan(ALL_TAPS, SINGLE, memory=16, period=8, ridge=20)
_OTHER_BANK_LIMITS = _FIRST_BANK_LIMITS._replace(taps=63, key=BY_ACTIVITY)
_LIMITS = Settings(
    contexts=16,
    table_bits=22,
    mixer_rate=2000,
    network_rate=2000,
    halvings=EXACT,
    long_filter=11,
    long_rate=2000,
    banks=(_FIRST_BANK_LIMITS, *(_OTHER_BANK_LIMITS,) * (BANKS - 1)),
)
_LEAST_FILTER = STRIDE.bit_length() - 1


class Preset(IntEnum):
    LIGHT = 0  # only 1.0.0 wrote it
    SERIES = 1
    PICTURE = 2
    COUNTS = 3


_LIGHT_BANKS = (BankPlan(ALL_TAPS, SINGLE, memory=6, period=2, ridge=4), OFF, OFF, OFF)
_SERIES_BANKS = (
    BankPlan(ALL_TAPS, SINGLE, memory=9, period=3, ridge=3),
    BankPlan(47, SINGLE, memory=5, period=0, ridge=6),
    BankPlan(31, BY_ACTIVITY, memory=8, period=2, ridge=8),
    BankPlan(19, SINGLE, memory=4, period=0, ridge=5),
)
_PICTURE_BANKS = (
    BankPlan(ALL_TAPS, SINGLE, memory=11, period=4, ridge=3),
    BankPlan(39, BY_STRIP, memory=4, period=0, ridge=9),
    OFF,
    BankPlan(15, SINGLE, memory=3, period=0, ridge=7),
)
PRESETS = {
    Preset.LIGHT: Settings(
        contexts=8, table_bits=18, mixer_rate=400, network_rate=0, banks=_LIGHT_BANKS
    ),
    Preset.SERIES: Settings(contexts=0, banks=_SERIES_BANKS),
    Preset.PICTURE: Settings(contexts=0, banks=_PICTURE_BANKS),
    Preset.COUNTS: Settings(
        table_bits=20, network_rate=7, banks=(_PICTURE_BANKS[0], OFF, OFF, OFF)
    ),
}


def write_settings(out: FieldWriter, settings: Settings) -> None:
    def changes(preset: Preset) -> list[tuple[int, int]]:
        pairs = zip(settings.flat(), PRESETS[preset].flat(), strict=True)
        return [(index, own) for index, (own, usual) in enumerate(pairs) if own != usual]

    nearest = min(Preset, key=lambda preset: len(changes(preset)))
    out.uint(len(changes(nearest)) * len(Preset) + nearest)
    for index, number in changes(nearest):
        out.uint(index)
        out.uint(number)


def read_settings(fields: FieldReader) -> Settings:
    limits = _LIMITS.flat()
    most = (len(limits) + 1) * len(Preset) - 1
    count, preset = divmod(fields.uint(most, "a preset"), len(Preset))
    numbers = PRESETS[Preset(preset)].flat()
    for _ in range(count):
        index = fields.uint(len(limits) - 1, "a setting's id")
        numbers[index] = fields.uint(limits[index], "a setting")
    first, each = len(Settings._fields) - 1, len(BankPlan._fields)
    banks = tuple(BankPlan(*numbers[at : at + each]) for at in range(first, len(numbers), each))
    settings = Settings._make([*numbers[:first], banks])
    require(not 0 < settings.long_filter < _LEAST_FILTER, "a filter is too short")
    require(settings.contexts in (0, 8, 16), "a count of contexts is out of range")
    return settings
