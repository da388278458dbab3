import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.errors import UsageError
from jiboo.feeds import Feed, describe, parse, spell


@given(st.lists(st.builds(Feed, st.integers(1, 64), st.none() | st.integers(1, 64)), max_size=4))
def test_what_is_spelled_reads_back(feeds):
    assert set(parse(spell(feeds))) == set(feeds)


@pytest.mark.parametrize(
    ("typed", "said"),
    [(2, "track 2 of 3"), ("Right", "track 1 of 3, channel 2"), ("3 + 1", "track 1 of 3 with track 3 of 3")],
)
def test_the_usual_ways_to_name_one(typed, said):
    assert describe(parse(typed), 3) == said


@pytest.mark.parametrize("typed", ["0", "", "1:0", "1+", "-1", "two", "1:2:3"])
def test_anything_else_is_refused(typed):
    with pytest.raises(UsageError, match="count from 1"):
        parse(typed)
