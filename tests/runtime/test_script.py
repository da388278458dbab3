"""Scripts, against words that are made from Tâi-lô, and once against real speech."""

from itertools import count, cycle, islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.glossary import Glossary, Term
from jiboo.hokkien import parse_roman
from jiboo.pack import Pack
from jiboo.pairing import Pairing
from jiboo.pipeline import Pipeline
from jiboo.recogniser import Character, GuideCue, Word
from jiboo.scoring import letters
from jiboo.script import Script, ScriptError

LINES = {
    "今仔日天氣真好。": "kin-á-ji̍t thinn-khì tsin hó",
    "阮欲去菜市仔買魚。": "guán beh khì tshài-tshī-á bé hî",
    "伊佇銀行食頭路。": "i tī gîn-hâng tsia̍h-thâu-lōo",
    "你行路愛較細膩咧！": "lí kiânn-lōo ài khah sè-jī leh",
    "阿媽煮的糜上好食。": "a-má tsú ê muê siōng hó-tsia̍h",
}
AD_LIB = "kok-uī kuan-tsiòng pîng-iú ta̍k-ke àm-an"


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Pack.open(), glossary=Glossary((Term.of("林騉", "Lîm Khun"),)))


def heard(romans, pause_ms=1200):
    """Only the sounds are right. Each takes 200 ms, and a pause comes before each line."""
    now = 0
    for roman in romans:
        now += pause_ms
        for each in parse_roman(roman):
            yield Word((Character("某", now, now + 200, 0.5),), each.syllable.marked)
            now += 200


def timed(pipeline, lines, words, guide=()):
    notes = []
    return list(pipeline._scripted(words, Pairing(guide), Script(tuple(lines)), notes.append)), notes


def texts(cues):
    return [cue.text for cue in cues]


def shown(lines):
    return [line.removesuffix("。") for line in lines]


def test_each_line_keeps_its_wording_and_gets_times_readings_and_mandarin(pipeline):
    cues, notes = timed(pipeline, LINES, heard(LINES.values()))
    assert texts(cues) == shown(LINES) and not notes
    assert [(cue.start_ms, cue.end_ms) for cue in cues[:2]] == [(1200, 2600), (3800, 5400)]
    assert "gîn-hâng" in cues[2].roman and "kiânn" in cues[3].roman
    assert cues[0].translation.startswith("今天") and not any(cue.needs_review for cue in cues)


def test_a_guide_is_the_mandarin(pipeline):
    cues, _ = timed(pipeline, LINES, heard(LINES.values()), [GuideCue(1200, 2600, "今日晴朗")])
    assert [(cue.translation, cue.from_guide) for cue in cues if cue.from_guide] == [("今日晴朗", True)]


def test_unspoken_lines_and_ad_libs_are_left_out_and_told(pipeline):
    lines, romans = list(LINES), list(LINES.values())
    cues, notes = timed(pipeline, ["", *lines], heard([AD_LIB, *romans[:2], *romans[3:]]))
    assert texts(cues) == shown(lines[:2] + lines[3:])
    assert notes[0].endswith("on line 4") and notes[1].endswith("at 0:00:01-0:00:04")


def test_a_misheard_or_missed_word_keeps_the_scripts_wording(pipeline):
    cues, _ = timed(pipeline, ["阮欲去菜市仔買魚，閣欲買肉"], heard(["beh khì tshài-á bé hî pa koh beh bué"]))
    assert texts(cues) == ["阮欲去菜市仔買魚，閣欲買肉"] and cues[0].needs_review


def test_numbers_and_latin_words_keep_their_place_and_time(pipeline):
    said = "i tī nn̄g-tshing khòng tsa̍p-gōo nî bé ai-hóng hōo lîm khun"
    (cue,), _ = timed(pipeline, ["伊佇2015年買 iPhone 予林騉"], heard([said], 0))
    times = {c.text: (c.start_ms, c.end_ms) for c in cue.characters}
    assert (times["2015"], times["iPhone"]) == ((400, 1400), (1800, 2200))
    assert (cue.text, cue.roman) == ("伊佇2015年買 iPhone 予林騉", "I tī 2015 nî bé iPhone hōo Lîm Khun")
    assert "2015" in cue.translation and "iPhone" in cue.translation


def test_repetitions_in_a_script_stay(pipeline):
    (cue,), _ = timed(pipeline, ["「我我我欲去！」"], heard(["guá guá guá beh khì"]))
    assert (cue.text, cue.verbatim_text) == ("「我我我欲去！」", "")


@pytest.mark.parametrize("as_lines", [True, False])
def test_cues_end_with_the_scripts_lines_and_clauses_when_nobody_pauses(pipeline, as_lines):
    cues, _ = timed(pipeline, shown(LINES) if as_lines else ["".join(LINES)], heard(LINES.values(), 0))
    assert "|".join(texts(cues)).replace(" ", "|").replace("！", "|").replace("||", "|") == "|".join(
        map(letters, LINES)
    )
    assert not as_lines or len(cues) == len(LINES)


def test_lines_are_found_far_down_a_script_and_in_another_order(pipeline):
    lines, filler = list(LINES), ["風吹雨落水流東"] * 400
    order = [*lines[2:], *lines[:2]]
    characters = iter(letters("".join(order)))
    words = [
        Word((Character(next(characters), word.start_ms, word.end_ms, 1.0),), word.roman)
        for word in heard(map(LINES.get, order))
    ]
    assert texts(timed(pipeline, [*lines[:2], *filler, *lines[2:]], words)[0]) == shown(order)


def test_cues_come_while_the_speech_goes_on(pipeline):
    taken = count()
    words = (word for word, _ in zip(heard(cycle(LINES.values())), taken, strict=False))
    cues = pipeline._scripted(words, Pairing([]), Script(tuple(LINES) * 200), print)
    assert texts(islice(cues, 100)) == shown(LINES) * 20
    assert next(taken) < 1200


def test_another_recordings_script_is_refused(pipeline):
    with pytest.raises(ScriptError, match="another recording"):
        timed(pipeline, LINES, heard([AD_LIB] * 4))
    assert timed(pipeline, LINES, []) == ([], [])


@given(st.lists(st.sampled_from(" ".join([*LINES.values(), AD_LIB]).split()), max_size=6), st.integers(0, 5))
def test_stray_speech_never_disorders_times(pipeline, extra, at):
    romans = list(LINES.values())
    cues, _ = timed(pipeline, LINES, heard([*romans[:at], " ".join(extra), *romans[at:]], 300))
    characters = [character for cue in cues for character in cue.characters]
    assert "".join(c.text for c in characters) == letters("".join(LINES))
    assert all(a.start_ms <= a.end_ms <= b.start_ms for a, b in pairwise(characters))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp950"])
def test_a_script_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("\r\n".join([*LINES, ""]).encode(encoding))
    assert Script.read(tmp_path / "a.txt").lines == tuple(LINES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no Han characters"),
        ("1\n00:00:01,000 --> 00:00:02,000\n食飽未\n", "is a subtitle file"),
        ("我們沒有很多錢，你們有嗎？\n" * 3, "is in Mandarin"),
    ],
)
def test_what_is_no_script_is_refused(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    with pytest.raises(ScriptError, match=cause):
        Script.read(tmp_path / "a.txt")


def test_real_speech(pipeline, sentences):
    audio, rows = sentences
    cues = list(pipeline.cues([audio], script=Script(tuple(row["text"] for row in rows))))
    assert letters("".join(texts(cues))) == letters("".join(row["text"] for row in rows))
    assert all(min(abs(cue.start_ms - row["start_ms"]) for cue in cues) < 300 for row in rows)
