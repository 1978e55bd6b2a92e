from squashcomp.pipeline.options import LEVEL_NAMES
from squashcomp.search.levels import LEVELS


def test_each_level_that_a_user_can_name_has_budgets():
    assert tuple(LEVELS) == LEVEL_NAMES
