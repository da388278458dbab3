import pytest

from jiboo.errors import UsageError
from jiboo.practice.attempt import Part, Summary
from jiboo.practice.telling import advice, attempt_lines


def mistakes(attempt):
    assert attempt.outcome == "marked"
    parts = ((mark.text, name, part) for mark in attempt.syllables for name, part in mark.parts())
    return [(text, name, part.expected, part.heard) for text, name, part in parts if not part.is_right]


def statuses(attempt):
    return [mark.status for mark in attempt.syllables]


@pytest.mark.parametrize(
    "sentence",
    [
        "我欲食飯。",
        "Guá beh tsia̍h-pn̄g.",
        "gua2 beh4 tsiah8-png7",
        "gua² beh⁴ tsiah⁸-png⁷",
        "Góa beh chia̍h-pn̄g",
        "我 beh 食pn̄g",
        "Gua\u0301\u00a0ｂｅｈ tsıa̍h‑pn̄g\r\n",
        "\ufeff「我\ufe00欲 食飯」",
    ],
)
def test_a_sentence_is_the_same_however_it_is_written(mark, sentence):
    attempt = mark(sentence, "gua1 be2 tsia3 png7")
    assert statuses(attempt) == ["right"] * 4
    assert [each.roman for each in attempt.syllables] == ["guá", "beh", "tsia̍h", "pn̄g"]
    assert attempt.judges_tone
    assert not attempt.notes


def test_each_wrong_part_is_named_with_what_was_heard(mark):
    attempt = mark("天氣真好", "ti7 khi3 tsing7 ho5")
    assert mistakes(attempt) == [
        ("天", "initial", "th", "t"),
        ("天", "final", "inn", "i"),
        ("真", "final", "in", "ing"),
        ("好", "tone", "2", "5"),
    ]
    lines = list(attempt_lines(attempt))
    assert "th: HEARD t" in lines[1]
    assert lines[1].endswith("add a puff of air; say the vowel through the nose")
    assert lines[-1] == "1 of 4 syllables right"


def test_faint_evidence_is_no_mistake(mark):
    assert mistakes(mark("thinn tsin hó", "tinn1 tsin7 ho2", sure=2.5)) == []


@pytest.mark.parametrize(
    "sentence, said, roman",
    [
        ("雞", "kue1", "kue"),
        ("ke", "kue1", "kue"),
        ("字", "li7", "lī"),
        ("jī", "gi7", "gī"),
        ("羊", "ionn5", "iônn"),
    ],
)
def test_a_regional_reading_is_right(mark, sentence, said, roman):
    (only,) = mark(sentence, said).syllables
    assert (only.status, only.roman, only.is_regional) == ("right", roman, True)


@pytest.mark.parametrize("sentence, said", [("茶", "tue5"), ("lâng", "jang5"), ("銀行", "gin7 kiann5")])
def test_an_accent_does_not_excuse_other_words_or_senses(mark, sentence, said):
    assert statuses(mark(sentence, said))[-1] == "wrong"


def test_tones_are_held_to_sandhi(mark):
    assert mistakes(mark("Tâi-uân", "tai7 uan5")) == mistakes(mark("Tâi-uân", "tai3 uan5")) == []
    assert mistakes(mark("Tâi-uân", "tai5 uan5")) == [("Tâi", "tone", "7", "5")]
    assert mark("lâi--ah", "lai5 a3").syllables[1].tone is None


def test_tones_are_not_judged_where_none_are_written(mark):
    attempt = mark("li ho", "li1 ho2")
    assert (statuses(attempt), attempt.judges_tone) == (["right"] * 2, False)
    assert "no tone marks" in attempt.notes[0]


def test_skipped_syllables_leave_the_rest_right(mark):
    sentence = "guá beh khì Tâi-pak bé tsheh"
    attempt = mark(sentence, "gua1 be2 tai7 pak4 be1 tsheh4")
    assert statuses(attempt) == ["right", "right", "skipped", *["right"] * 4]
    assert attempt.syllables[2].start_ms is None
    assert statuses(mark(sentence, "gua1 be2 khi2")) == ["right"] * 3 + ["skipped"] * 4


def test_a_vowel_that_runs_into_its_neighbour_is_not_blamed(mark):
    assert statuses(mark("guá ê tsheh", "guai1 tsheh4", sure=8)) == ["right", "unclear", "right"]


def test_a_false_start_is_no_mistake(mark):
    attempt = mark("tsin hó tsia̍h", "tsin7 ho1 ko1 tsin7 ho1 tsiah8")
    assert statuses(attempt) == ["right"] * 3
    assert "3 more syllables" in attempt.notes[0]


@pytest.mark.parametrize("said", ["thinn7 khi3 tsin7 pai2", "kam sia tak ke lai li ho tsia tsham ka hue gi"])
def test_other_speech_is_not_marked(mark, said):
    attempt = mark("lí hó", said)
    assert (attempt.outcome, attempt.syllables) == ("other_speech", ())
    assert attempt.heard.startswith(said[:3])


def test_what_has_no_reading_is_named_and_the_rest_is_marked(mark):
    attempt = mark("我鿫 coffee 25 本", "gua1 tsong1 ka7 pi1 ji3 tsap4 goo3 phun2")
    assert statuses(attempt) == ["right", "unknown", "unknown", "unknown", "wrong"]
    assert "鿫, coffee, 25" in attempt.notes[0]


@pytest.mark.parametrize(
    "sentence, cause", [("", "no Hokkien"), ("hello!", "no Hokkien"), ("好" * 201, "200")]
)
def test_a_sentence_that_cannot_be_practised_is_refused(tutor, sentence, cause):
    with pytest.raises(UsageError, match=cause):
        tutor.read(sentence)


def test_a_summary_has_the_mistakes_that_recur(mark):
    tries = [("thinn", "tinn1"), ("thâu", "tau5"), ("thâu", "thau5"), ("sann", "sa1"), ("lí hó", "kam sia")]
    attempts = [mark(*each) for each in tries]
    assert attempts[0].syllables[0].initial == Part("th", "t")
    summary = Summary.of(attempts)
    assert (summary.attempts, summary.habits()) == (4, [("initial", "th", "t", 2, 3)])


@pytest.mark.parametrize(
    "expected, heard, words",
    [("am", "an", "lips"), ("ak", "a", "back"), ("a", "an", "on the vowel"), ("a", "ann", "out of")],
)
def test_advice_fits_the_mistake(expected, heard, words):
    assert words in advice("final", expected, heard)
