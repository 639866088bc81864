"""The test suite itself: parallel workers must all collect the same tests."""

import sys

import pytest

from tests.project import REPO, Project

COLLECT = (sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-m", "full or not full")


def collected_ids(**environment):
    output = Project(REPO).sh(*COLLECT, env=environment)
    return [line for line in output.splitlines() if "::" in line]


@pytest.mark.full
def test_no_test_id_depends_on_the_time_or_on_chance():
    """The second collection is seconds later, in another time zone, with sets in another order."""
    first = collected_ids(PYTHONHASHSEED="1", TZ="UTC0")
    second = collected_ids(PYTHONHASHSEED="2", TZ="EAST-13")
    assert first
    assert first == second
