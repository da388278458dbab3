import os

import pytest

from jiboo.errors import OutputError, UsageError
from jiboo.practice.history import History


@pytest.fixture
def history(home, mark):
    history = History("阿明")
    for _ in range(2):
        history.add(mark("天", "tinn1"))
    return history


def test_a_record_is_private_and_holds_only_counts(history):
    assert history.summary().habits() == [("initial", "th", "t", 2, 2)]
    assert History().summary().attempts == 0
    line = '{"version": 1, "counts": [["final", "inn", "inn", 1], ["initial", "th", "t", 1]]}'
    assert history.path.read_text().split("\n") == ["", line, line]
    if os.name == "posix":
        assert [path.stat().st_mode & 0o777 for path in (history.path, history.path.parent)] == [0o600, 0o700]


@pytest.mark.parametrize(
    "damage", [b'{"version": 1, "cou', b"\xff\0", b'{"version":1,"counts":[["tone",1,2,3]]}']
)
def test_a_damaged_line_costs_only_itself(history, mark, damage):
    history.path.write_bytes(history.path.read_bytes() + b"\r\n" + damage)
    history.add(mark("天", "tinn1"))
    assert (history.summary().attempts, history.damaged) == (3, 1)


def test_a_newer_record_is_not_misread(history):
    history.path.write_text('{"version": 2}')
    with pytest.raises(OutputError, match="newer release"):
        history.summary()


@pytest.mark.parametrize("name", ["", "../other", "a/b", "con"])
def test_a_name_cannot_leave_the_folder(name):
    with pytest.raises(UsageError, match="learner's name"):
        History(name)
