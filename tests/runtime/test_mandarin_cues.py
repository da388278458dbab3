"""A cue that was spoken in Mandarin, on its way through files and edits."""

import csv
from dataclasses import replace

import pytest

from jiboo import formats
from jiboo.captions import View
from jiboo.cue import Cue
from jiboo.delivery import render
from jiboo.document import Document, Entry, Origin
from jiboo.editing import Session
from jiboo.outputs import OutputSet
from jiboo.rendering import Rendering

SAID, MENDED = "他們明天不會來上班", "他們今天不會來上班"
HOKKIEN = Cue(1000, 3000, "食飽未", "Tsia̍h-pá--buē", "吃飽了嗎", 0.9, (), False)
MANDARIN = Cue(4000, 8000, SAID, "", SAID, 0.9, (), False, spoken_language="zh")
GUIDED = replace(MANDARIN, translation="她們明天請假", from_guide=True)


def document(cue=MANDARIN):
    entries = Entry(1, HOKKIEN), Entry(2, cue, added={"speaker": "Speaker 2"})
    return Document(entries, pack=Origin("starter", ""))


@pytest.fixture
def write(tmp_path):
    def write(cue=MANDARIN, **rendering):
        return OutputSet(tmp_path, "a").write(document(cue), Rendering(**rendering))

    return write


@pytest.fixture
def session(write, assistant):
    def session(cue=MANDARIN):
        opened = Session.open(write(cue, formats=())[-1])
        opened.assistant = assistant
        return opened

    return session


def lines(entries):
    """Of each cue after the Hokkien one."""
    return [(e.cue.text, e.cue.roman, e.cue.translation, e.cue.spoken_language) for e in entries[1:]]


def in_mandarin(*texts):
    return [(text, "", text, "zh") for text in texts]


@pytest.mark.parametrize("kind", ["srt", "vtt", "ass", "imsc", "txt"])
def test_a_file_shows_it_once(kind):
    for shown in (("hokkien", "roman", "mandarin"), ("hokkien",), ("mandarin",)):
        assert formats.render(kind, document(), View(shown)).decode().count(SAID) == 1


def test_a_table_has_it_in_both_columns():
    *_, row = csv.DictReader(formats.render("csv", document(), View()).decode().splitlines())
    assert row["text"] == row["translation"] == SAID


@pytest.mark.parametrize(
    ("cue", "shown"),
    [
        (GUIDED, [GUIDED.translation]),
        (replace(GUIDED, confidence=1.0), [SAID, GUIDED.translation]),  # as a person wrote it
        (replace(GUIDED, roman="lâi"), [SAID, GUIDED.translation]),  # with some Hokkien in it
        (replace(MANDARIN, translation=""), [SAID]),
    ],
)
def test_two_wordings_are_shown_only_if_both_say_something(cue, shown):
    assert [line.text for line in View().shown(cue)] == shown


@pytest.mark.parametrize(
    ("shown", "typed", "expected"),
    [
        ("hokkien mandarin", MENDED, in_mandarin(MENDED)),
        ("hokkien mandarin", "好吧", in_mandarin("好吧")),
        ("hokkien", MENDED, in_mandarin(MENDED)),
        ("mandarin", MENDED, in_mandarin(MENDED)),
        ("hokkien mandarin", f"𪜶明仔載袂來\n{SAID}", [("𪜶明仔載袂來", "", SAID, "")]),
    ],
)
def test_a_correction_in_a_file_reaches_both_lines(write, shown, typed, expected):
    srt, json = write(formats=("srt",), lines=tuple(shown.split()))
    srt.write_text(srt.read_text("utf-8").replace(SAID, typed), "utf-8")
    made = render(json)
    assert lines(made.document.entries) == expected and not made.backups
    assert ("stale_roman" in made.document.cues[1].broken_rules) == ("𪜶" in typed)


def test_halves_made_in_a_file_keep_their_language_and_speaker(write):
    srt, json = write(formats=("srt",))
    halves = "06,000\n他們明天\n\n3\n00:00:06,100 --> 00:00:08,000\n不會來上班"
    srt.write_text(srt.read_text("utf-8").replace(f"08,000\n{SAID}", halves), "utf-8")
    entries = render(json).document.entries
    assert lines(entries) == in_mandarin("他們明天", "不會來上班")
    assert [entry.speaker for entry in entries[1:]] == ["Speaker 2"] * 2


@pytest.mark.parametrize("kind", ["eaf", "textgrid"])
def test_it_stays_mandarin_when_corrected_in_elan_or_praat(write, kind):
    file, json = write(formats=(kind,))
    file.write_bytes(file.read_bytes().replace(SAID.encode(), MENDED.encode(), 1))
    assert lines(render(json).document.entries) == in_mandarin(MENDED)


def test_the_editor_keeps_it_mandarin(session):
    editor = session()
    editor.edit(2, text=MENDED)
    editor.spell([1, 2])
    editor.translate([2])
    assert lines(editor.entries) == in_mandarin(MENDED) and not editor.entry(2).needs_review
    editor.split(2, 4)
    assert lines(editor.entries) == in_mandarin("他們今天", "不會來上班")
    assert not any(entry.needs_review for entry in editor.entries[1:])
    editor.merge([2])
    editor.edit(2, translation=SAID)
    assert lines(editor.entries) == in_mandarin(SAID)
    roman = editor.entry(1).cue.roman
    editor.merge([1])
    cue = editor.entry(1).cue
    assert (cue.roman, cue.spoken_language) == (roman, "zh") and "stale_roman" not in cue.broken_rules


def test_the_editor_leaves_a_guides_line_and_can_make_it_hokkien(session):
    editor = session(GUIDED)
    editor.edit(2, text="食飽未")
    assert lines(editor.entries) == [("食飽未", "", GUIDED.translation, "zh")]
    editor.spell([2])
    cue = editor.entry(2).cue
    assert cue.roman.startswith("Tsia̍h") and not cue.spoken_language
