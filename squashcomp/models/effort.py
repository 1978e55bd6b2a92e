"""How hard an encoder searches."""

from enum import IntEnum


class Effort(IntEnum):
    PROBE = 0  # not at all: this only prices a choice
    FAST = 1
    DEFAULT = 2
    MAX = 3


# What each level tries, keeping the shortest. So `max` is never longer than `default`.
EFFORTS = {"fast": [Effort.FAST], "default": [Effort.DEFAULT], "max": [Effort.DEFAULT, Effort.MAX]}
