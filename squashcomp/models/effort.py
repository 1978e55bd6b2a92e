"""How hard an encoder searches."""

from enum import IntEnum


class Effort(IntEnum):
    PROBE = 0  # not at all: this only prices a choice
    FAST = 1
    DEFAULT = 2
    TABLE = 3  # the default for columns of text, where parsing leaves time for a light mixture
    MAX = 4


# What each level tries, keeping the shortest. So `max` is never longer than `default`.
ARRAY_EFFORTS = {"fast": [Effort.FAST], "default": [Effort.DEFAULT], "max": [Effort.DEFAULT, Effort.MAX]}
TABLE_EFFORTS = {"fast": [Effort.FAST], "default": [Effort.TABLE], "max": [Effort.TABLE, Effort.MAX]}
