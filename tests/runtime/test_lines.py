import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.lines import columns, cuts, has_words, tidy
from jiboo.profile import Profile

PROFILE = Profile.read()
TEXT = st.text("我𪜶a3.,，。、「」！…- \n\u030d\U000e0100♪", max_size=20)


@pytest.mark.parametrize(
    ("text", "width"),
    [("愛睏", 4), ("𪜶𠢕", 4), ("tsia̍h", 5), ("Ài-khùn", 7), ("葛\U000e0100", 2), ("好，…", 6), ("👩‍👧", 2)],
)
def test_width_counts_graphemes(text, width):
    assert columns(text) == width


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("他待人很好。", "他待人很好"),
        ("好。走吧，", "好 走吧"),
        ("你來了，\n坐啊！", "你來了，坐啊！"),
        ("-你好\r\n-再見", "-你好 -再見"),
        ("他說「好。」", "他說「好」"),
        ("3.5 <b> {x} & 1,000", "3.5 <b> {x} & 1,000"),
    ],
)
def test_tidying_changes_only_marks_and_spaces(text, shown):
    assert tidy(text, PROFILE) == shown


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("他說：「好！」就走", "他|說：/「好！」/就|走"),
        ("花1,000.5元買iPhone", "花|1,000.5|元|買|iPhone"),
        ("-好 -走", "-好 /-走"),
        ("葛\U000e0100𪜶 tsia̍h-pn̄g", "葛\U000e0100|𪜶 /tsia̍h-pn̄g"),
        ("好 ！走", "好 ！/走"),
    ],
)
def test_cuts_leave_words_whole_and_marks_on_their_own_side(text, marked):
    for offset, ends_clause in reversed(list(cuts(text))):
        text = text[:offset] + "|/"[ends_clause] + text[offset:]
    assert text == marked


@given(TEXT)
def test_every_piece_between_cuts_has_something_to_read(text):
    offsets = [offset for offset, _ in cuts(text)]
    pieces = [text[start:stop] for start, stop in zip([0, *offsets], [*offsets, None], strict=True)]
    assert "".join(pieces) == text
    assert all(has_words(piece) == has_words(text) for piece in pieces)


@given(TEXT)
def test_a_tidy_line_is_one_line_and_stays_as_it_is(text):
    line = tidy(text, PROFILE)
    assert not set(line) & set("\n。") and not line.endswith(("，", "、", " "))
    assert tidy(line, PROFILE) == line
