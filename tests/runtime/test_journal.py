import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo import journal, plain
from jiboo.recogniser import Character, GuideCue, Word

WORDS = tuple[Word, ...]
characters = st.builds(Character, st.text(max_size=3), st.integers(0), st.integers(0), st.floats(0, 1))
words = st.builds(Word, st.tuples(characters), st.text(max_size=3), mandarin=st.none() | st.builds(GuideCue))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("journal") / "a.journal"


def go_through(path, values, basis="same"):
    """Returns the numbers of the values that had to be worked out."""
    worked = []
    with journal.opened(path, basis, lambda: None) as so_far:
        for number, value in enumerate(values):
            assert (
                so_far.remembered(str(number), WORDS, lambda n=number: worked.append(n) or values[n]) == value
            )
    return worked


@given(
    st.lists(st.tuples(words), min_size=2, max_size=4), st.floats(0, 1), st.binary(max_size=3), st.booleans()
)
def test_damage_costs_only_work(path, values, where, junk, is_cut):
    journal.discard(path)
    assert (len(go_through(path, values)), go_through(path, values)) == (len(values), [])
    content = path.read_bytes()
    at = int(where * len(content))
    path.write_bytes(content[:at] + junk + (b"" if is_cut else content[at + len(junk) :]))
    assert len(go_through(path, values)) <= len(values) - max(0, content[:at].count(b"\n") - 1)
    assert go_through(path, values) == []


def test_one_from_another_basis_format_or_release_is_ignored(tmp_path, monkeypatch):
    path = tmp_path / "a.journal"
    go_through(path, [()])
    assert go_through(path, [()], "other") == [0]
    for name in ("FORMAT_VERSION", "__version__"):
        monkeypatch.setattr(journal, name, 99)
        assert go_through(path, [()], "other") == [0]


def test_one_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert go_through(tmp_path / "file" / "a.journal", [(), ()]) == [0, 1]


@pytest.mark.parametrize(
    "text", ["1", "[1]", '[[[], 2, false, false, "", null]]', "[[]]", "[" * 10_000], ids=range(5)
)
def test_a_value_of_another_shape_is_refused(text):
    with pytest.raises(ValueError):
        plain.load(WORDS, text)
