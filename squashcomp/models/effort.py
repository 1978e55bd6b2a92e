"""How hard an encoder searches."""

from enum import IntEnum


class Effort(IntEnum):
    PROBE = 0  # not at all: this only prices a choice
    FAST = 1
    DEFAULT = 2
    TABLE = 3  # the default for columns of text, where parsing leaves time for a light mixture
    MAX = 4


EFFORT_OF_LEVEL = {"fast": Effort.FAST, "default": Effort.DEFAULT, "max": Effort.MAX}
