import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.languages import Language
from jiboo.layout import Layout
from jiboo.lines import are_within, columns, cuts, fitted
from jiboo.pairing import Pairing
from jiboo.profile import ALPHABET, Profile, ProfileError
from jiboo.recogniser import Character, GuideCue, Word
from jiboo.wording import written

LANGUAGE, PROFILE = Language("nmn", "Taa"), Profile.read(script=ALPHABET)
WORDS = st.lists(
    st.sampled_from(["a", "ǃx", "o\u0303\u0301", "n!a", "ދި", "ǂʼ"]), min_size=1, max_size=12
).map("".join)
SPEECH = st.lists(st.tuples(WORDS, st.sampled_from([0, 0, 0, 0, 0, 0, 300, 1200])), min_size=1, max_size=40)


def timed(speech):
    words, now = [], 0
    for text, pause_ms in speech:
        words.append(Word((Character(text, now, now + 40 * len(text), 0.9),), ""))
        now = words[-1].end_ms + pause_ms
    return written(words, LANGUAGE)


@given(SPEECH)
def test_every_word_is_in_one_cue_that_fits_its_lines(speech):
    cues = list(Layout(PROFILE, None).cues(timed(speech), Pairing(())))
    assert " ".join(cue.text for cue in cues) == " ".join(text for text, _ in speech)
    assert all(are_within(fitted([cue.text], PROFILE), PROFILE) for cue in cues)


@given(
    SPEECH,
    st.lists(
        st.sampled_from(["the", "women’s", "gathering,", "1,000", "well-known", "end."]),
        min_size=1,
        max_size=25,
    ),
)
def test_a_guide_is_divided_only_between_its_words(speech, guide):
    words = timed([(text, 0) for text, _ in speech[:12]])
    line = GuideCue(0, words[-1].end_ms, " ".join(guide))
    cues = list(Layout(PROFILE, None).cues(words, Pairing([line])))
    assert " ".join(cue.translation for cue in cues).split() == guide
    assert " ".join(cue.text for cue in cues).split() == [word.text for word in words]


@pytest.mark.parametrize(
    "marked",
    [
        "ka |!Xóõ |n!ai, ‖=Hoan",
        "Il |dit : ‖« oui ! » ‖- Non",
        "ދެން، ‖ކިހިނެއް؟ ‖2024",
        "อากาศ|ดี|มาก ‖เด็กๆ|เล่น",
        "今日は|天気が|良いです。‖「散歩」",
    ],
)
def test_lines_are_cut_between_words_and_marks_stay_with_theirs(marked):
    text = marked.replace("|", "").replace("‖", "")
    for at, ends_clause in reversed(list(cuts(text))):
        text = text[:at] + "|‖"[ends_clause] + text[at:]
    assert text == marked


def test_marks_have_no_width():
    assert [columns(text) for text in ("ދިވެހި", "ที่นี่", "o\u0303\u0301ǃ")] == [3, 2, 2]


def test_a_house_style_may_differ_by_script(tmp_path):
    (path := tmp_path / "house.toml").write_text("max_lines = 1\n[alphabet]\nline_characters = 37")
    assert [
        (each.line_columns, each.max_lines) for each in (Profile.read(path), Profile.read(path, ALPHABET))
    ] == [(32, 1), (37, 1)]
    assert Profile.read("taiwan", ALPHABET).line_columns == 42
    path.write_text("[alphabet]\nletters = 37")
    with pytest.raises(ProfileError, match="no setting called letters"):
        Profile.read(path)
