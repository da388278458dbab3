"""Files that Jiboo makes, and what comes back from ELAN or Praat."""

from dataclasses import replace

import pytest
from lxml import etree

from jiboo.annotations import files
from jiboo.annotations.words import words_of
from jiboo.annotations.writing import written
from jiboo.cli import main
from jiboo.document import Document
from jiboo.editing import Session
from jiboo.errors import OutputError
from jiboo.provenance import Origins
from jiboo.recogniser import Character

BOTH = pytest.mark.parametrize("suffix", ["eaf", "TextGrid"])


@pytest.fixture
def json(write_result, tmp_path):
    return write_result(tmp_path)


def rewrite(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


@BOTH
def test_a_record_is_verbatim_timed_by_its_speech_and_says_who_wrote_it(json, suffix, sound_tiers, schema):
    document = Document.open(json)
    first, second, third, *_ = document.entries
    said = replace(first.cue, verbatim_text="𪜶𪜶欲去食飯", verbatim_roman="In in beh khì tsia̍h-pn̄g")
    entries = (
        replace(first, cue=replace(said, from_guide=False), added={"speaker": "Ann"}),
        replace(second, added={"speaker": "Ann", "reviewed": True}),
        replace(
            third,
            cue=replace(third.cue, start_ms=1500, text="a\x01<b>"),
            edited=True,
            added={"speaker": "Ann"},
        ),
    )
    content = written(replace(document, entries=entries), suffix.lower()).content
    texts = sound_tiers(content.replace(b"\x01", b""))
    assert (texts["text@Ann"], texts["text 2@Ann"]) == (["𪜶𪜶欲去食飯", "阿明真猴讀冊"], ["a<b>"])
    assert texts["roman@Ann"][0] == said.verbatim_roman
    assert texts["aligned-words@Ann"] == ["𪜶", "𪜶", "欲", "去", "食飯", "阿明", "真", "猴", "讀冊"]
    draft, reviewed = texts["jiboo-status@Ann"]
    assert draft.startswith("model draft, not reviewed #")
    assert draft.endswith("; tones from the dictionary; machine translation")
    assert reviewed == "reviewed; tones from the dictionary"
    turn = files.parse(content, "").file.tiers[0].annotations[0]
    assert (turn.start_ms, turn.end_ms) == (1000, 1900)
    assert suffix != "eaf" or schema.validate(etree.fromstring(content))


def test_words_keep_their_spelling_and_one_that_was_not_heard_fills_its_gap():
    heard = [Character(text, ms, ms + 200, 1.0) for text, ms in (("n", 100), ("ai", 300), ("ke", 900))]
    assert words_of('"N!ai, ǁʼu ke’."', "", heard, 0, 1000) == [
        (100, 500, "N!ai"),
        (500, 900, "ǁʼu"),
        (900, 1000, "ke’"),
    ]
    assert words_of("ke", "", [], 0, 1000) == []


@BOTH
def test_edits_made_on_both_sides_all_arrive(json, suffix, capsys):
    assert main(["render", str(json), "--format", suffix]) == 0
    rewrite(path := json.with_name(f"ep.jiboo.{suffix}"), "阿明真猴讀冊", "阿明真𠢕讀冊")
    rewrite(path, "model draft", "ask her again; model draft")
    session = Session.open(path)
    session.edit(6, translation="阿明回家了")
    session.publish()
    document = Document.open(json)
    assert (document.cues[1].text, document.cues[5].translation) == ("阿明真𠢕讀冊", "阿明回家了")
    assert list(map(Origins(document).is_checked, document.entries)) == [False, True, *[False] * 4]
    text = path.read_text("utf-8")
    assert "阿明回家了" in text and "ask her again" in text and text.count("model draft") == 5
    assert "真𠢕" in json.with_name("ep.nan-zh.srt").read_text("utf-8")
    capsys.readouterr()
    assert main(["render", str(json)]) == 0 and "all up to date" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("winner", "expected"), [("ep.jiboo.eaf", "他們去吃"), ("ep.jiboo.json", "他們想吃")]
)
def test_one_cue_changed_on_both_sides_is_asked_about(json, winner, expected, capsys):
    main(["render", str(json), "--format", "eaf"])
    rewrite(path := json.with_name("ep.jiboo.eaf"), "他們要去吃飯", "他們去吃")
    Session.open(json).edit(1, translation="他們想吃")
    before = path.read_bytes(), json.read_bytes()
    assert main(["render", str(json)]) == 1 and "--prefer" in capsys.readouterr().err
    assert (path.read_bytes(), json.read_bytes()) == before
    assert main(["render", str(json), "--prefer", str(json.with_name(winner))]) == 0
    assert [cue.translation for cue in Document.open(json).cues][:2] == [expected, "阿明很會讀書"]
    assert expected in path.read_text("utf-8")


def test_later_work_on_the_original_joins_the_corrections(story):
    with Session.open(story) as session:
        session.edit(1, text="first")
        session.delete([4])
    rewrite(story, "ee ee", "oo")
    rewrite(story, "points", "looks")
    with Session.open(story) as session:
        assert [entry.cue.text for entry in session.entries] == ["first", "ǁu ʼke", "oo"]
    assert "looks" in story.with_name("story.jiboo.eaf").read_text("utf-8")
    rewrite(story, "I, I go", "I go")
    with pytest.raises(OutputError, match=r"was changed at 00:00:01\.000, and so were its cues"):
        Session.open(story)


def test_a_persons_tones_are_told_from_the_dictionarys(samples, tmp_path, assistant, sound_tiers):
    text = samples["story.eaf"].replace("ǃa\u0301i na na", "食飯矣食飽未好天").replace("ǁu &#x2BC;ke", "落雨")
    (plain := tmp_path / "plain.eaf").write_text(text, "utf-8")
    (read := tmp_path / "read.eaf").write_text(
        text.replace("ft@", "tailo@").replace("it rains", "loh-hōo"), "utf-8"
    )
    tiers = []
    for path in (plain, read):
        session = Session.open(path, autosave=False)
        session.assistant = assistant
        session.edit(2, text="落大雨")
        tiers.append(sound_tiers(written(session.document, "eaf").content))
    assert tiers[0].keys() == sound_tiers(plain.read_bytes()).keys()
    assert tiers[1]["jiboo-status@Ann"] == ["transcribed; tones from the dictionary"]
    session.edit(2, roman="loh tuà-hōo")
    assert "jiboo-status@Ann" not in sound_tiers(written(session.document, "eaf").content)
