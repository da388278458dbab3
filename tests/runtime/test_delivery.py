"""Rendering from the document, and taking in what people changed."""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo import render_command
from jiboo.cue import Cue
from jiboo.delivery import render
from jiboo.document import Document, Entry
from jiboo.edits import ConflictError
from jiboo.errors import JibooError
from jiboo.inspection import subtitle_files
from jiboo.outputs import OutputSet
from jiboo.reading import SubtitleFile
from jiboo.recogniser import Character
from jiboo.rendering import Rendering
from jiboo.timecode import timestamp

SRT, VTT, JSON = Path("a.nan-zh.srt"), Path("a.nan-zh.vtt"), Path("a.jiboo.json")
FIRST, SECOND, THIRD = ROWS = [
    (1000, 3000, "𪜶愛睏就去睏\n他們想睡就去睡"),
    (4000, 6000, "食飽未\n吃飽了嗎"),
    (7000, 9000, "多謝你\n謝謝你"),
]
ROMANS = ["In ài-khùn tō khì khùn", "Tsia̍h-pá--buē", "To-siā--lí"]


def heard(start_ms, end_ms, lines, roman):
    text, translation = lines.split("\n")
    characters = (Character(c, start_ms + 300 * n, start_ms + 300 * n + 300, 0.5) for n, c in enumerate(text))
    return Cue(start_ms, end_ms, text, roman, translation, 0.5, tuple(characters), True)


CUES = [heard(*row, roman) for row, roman in zip(ROWS, ROMANS, strict=True)]
DOCUMENT = Document(tuple(Entry(number, cue) for number, cue in enumerate(CUES, 1)))


@pytest.fixture(autouse=True)
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OutputSet(Path(), "a").write(DOCUMENT, Rendering())


def save(*rows, path=SRT):
    blocks = (
        f"{n}\n{timestamp(a, ',')} --> {timestamp(b, ',')}\n{text}\n\n" for n, (a, b, text) in enumerate(rows)
    )
    path.write_text("".join(blocks), "utf-8")


def change(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def shown(path=VTT):
    return SubtitleFile.open(path).shown()


def taken(*rows):
    save(*rows)
    delivery = render(JSON)
    assert shown() == list(rows) and Document.open(JSON).cues == delivery.document.cues
    assert not render(JSON).edits
    return delivery.document, dict(delivery.edits[SRT])


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_any_format_is_written_and_then_kept_up_to_date():
    written = render(SRT, Rendering(("ass", "ttml", "txt", "csv"))).written
    assert [path.suffix for path in written] == [".ass", ".ttml", ".txt", ".csv"]
    assert not render(JSON).written and not Document.open(JSON).edited
    change(SRT, "多謝你", "感謝你")
    assert len(render(JSON).written) == 5 and all("感謝你" in path.read_text("utf-8") for path in written)


def test_a_new_character_has_no_time_and_no_guessed_reading():
    document, kinds = taken((1000, 3000, "𪜶愛睏著去睏\n他們想睡就去睡"), SECOND, THIRD)
    cue = document.cues[0]
    assert kinds == {"reworded": 1} and [entry.edited for entry in document.entries] == [True, False, False]
    assert (cue.roman, cue.broken_rules, cue.from_guide) == ("In ài-khùn 著 khì khùn", ("stale_roman",), True)
    assert cue.characters == CUES[0].characters[:3] + CUES[0].characters[4:]
    assert Document.open(JSON).replaced == DOCUMENT.entries[:1]


def test_new_mandarin_and_punctuation_leave_the_hokkiens_details():
    cue = taken(FIRST, (4000, 6200, "食飽未？\n你吃過了嗎"), THIRD)[0].cues[1]
    assert (cue.roman, cue.characters, cue.from_guide) == (ROMANS[1], CUES[1].characters, False)


def test_a_split_and_a_merge_carry_readings_and_times_along():
    halves = (1000, 1800, "𪜶愛睏\n他們想睡"), (1900, 3000, "就去睏\n就去睡")
    document, kinds = taken(*halves, (4000, 9000, "食飽未，多謝你\n吃飽了嗎，謝謝你"))
    assert kinds == {"split": 1, "merged": 1} and [entry.id for entry in document.entries] == [1, 4, 2]
    assert [cue.roman for cue in document.cues] == ["In ài-khùn", "Tō khì khùn", "Tsia̍h-pá--buē to-siā--lí"]
    assert [len(cue.characters) for cue in document.cues] == [3, 3, 6]
    assert document.cues[0].broken_rules == ("min_duration", "gap")


def test_an_editor_that_merges_by_stacking_lines_does_not_mix_the_languages():
    save(FIRST, original := (4000, 9000, f"{SECOND[2]}\n{THIRD[2]}"))
    delivery = render(JSON)
    assert (delivery.document.cues[1].text, delivery.document.cues[1].translation) == (
        "食飽未\n多謝你",
        "吃飽了嗎\n謝謝你",
    )
    assert shown(delivery.backups[0])[1] == original


def test_a_line_alone_keeps_its_language():
    document, _ = taken(FIRST, (4000, 6000, "吃飽了嗎"), (7000, 9000, "多謝\n你"), (9500, 11_000, "好嗎"))
    lines = [(cue.text, cue.translation) for cue in document.cues[1:]]
    assert lines == [("", "吃飽了嗎"), ("多謝\n你", ""), ("", "好嗎")]


def test_cues_are_inserted_and_deleted():
    document, kinds = taken(FIRST, THIRD, (9500, 11_000, "再會\n再見"))
    assert kinds == {"deleted": 1, "inserted": 1} and [entry.id for entry in document.entries] == [1, 3, 4]
    assert document.replaced == DOCUMENT.entries[1:2] and document.cues[2].needs_review


def test_a_shifted_file_keeps_each_cues_identity_but_not_its_characters_times():
    document, kinds = taken(*((a + 3000, b + 3000, text.replace("了嗎", "沒")) for a, b, text in ROWS))
    assert kinds == {"retimed": 2, "reworded": 1} and [cue.roman for cue in document.cues] == ROMANS
    assert not any(cue.characters for cue in document.cues)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_saving_again_is_no_edit(encoding):
    SRT.write_bytes(content := SRT.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    delivery = render(JSON)
    assert (
        not (delivery.edits or delivery.written or Document.open(JSON).edited) and SRT.read_bytes() == content
    )


@pytest.mark.parametrize("marks", ["?", "??"])
def test_characters_that_big5_lacks_are_not_lost(marks):
    SRT.write_bytes(SRT.read_text("utf-8").replace("𪜶愛", marks + "欲").encode("cp950"))
    assert render(JSON).document.cues[0].text == "𪜶欲睏就去睏" and shown(SRT) == shown(VTT)


def test_styling_stays_until_the_file_must_change_and_is_then_saved():
    change(SRT, "多謝你", r"{\an8}<i>多謝你</i>")
    styled = SRT.read_bytes()
    assert not render(JSON).edits and SRT.read_bytes() == styled
    assert OutputSet(Path(), "a").protected(Rendering(), DOCUMENT) == [SRT]
    change(VTT, "食飽未", "食飽無")
    assert [path.read_bytes() for path in render(JSON).backups] == [styled] and shown(SRT) == shown(VTT)


def test_edits_to_different_things_in_different_files_are_all_kept():
    render(JSON, Rendering(("srt", "ass")))
    change(SRT, "食飽未", "食飽無")
    change(VTT, "吃飽了嗎", "吃飽沒")
    change(Path("a.nan-zh.ass"), "0:00:06.00", "0:00:06.50")
    change(JSON, '"translation": "謝謝你"', '"translation": "感謝你", "speaker": "阿明"')
    render(JSON)
    assert shown(SRT) == shown(VTT) == [FIRST, (4000, 6500, "食飽無\n吃飽沒"), (7000, 9000, "多謝你\n感謝你")]
    assert json.loads(JSON.read_bytes())["cues"][2]["speaker"] == "阿明"


@pytest.mark.parametrize("other", [VTT, JSON])
@pytest.mark.parametrize("srt_wins", [True, False])
def test_a_conflict_is_named_and_nothing_is_written_until_it_is_settled(other, srt_wins):
    change(SRT, "吃飽了嗎", "吃過了嗎")
    change(other, "吃飽了嗎", "吃飯了嗎")
    before = files()
    with pytest.raises(ConflictError, match="--prefer") as raised:
        render(JSON)
    (conflict,) = raised.value.conflicts
    assert all(part in conflict for part in ("00:00:04.000", "吃過", "吃飯", SRT.name, other.name))
    assert files() == before
    render(JSON, prefer=SRT if srt_wins else other)
    assert shown(SRT)[1][2] == shown(VTT)[1][2] == ("食飽未\n吃過了嗎" if srt_wins else "食飽未\n吃飯了嗎")
    assert all(text.encode() in b"".join(files().values()) for text in ("吃過", "吃飯"))


def test_a_file_of_one_language_changes_only_that_language():
    render(JSON, Rendering(("srt",), split=True))
    save(
        (1000, 1900, "他們想睡"), (2000, 3000, "就去睡"), (7000, 9000, "謝謝你"), path=Path("a.jiboo.zh.srt")
    )
    first, second, third, _ = render(JSON).document.cues
    assert (first.text + second.text, third.text, third.translation) == (CUES[0].text, "食飽未", "")
    assert first.text and second.text and "unchecked_split" in first.broken_rules


def test_an_edit_to_the_poj_line_is_stored_as_tailo():
    render(JSON, Rendering(("srt",), roman="poj"))
    change(SRT, "ia̍h-pá--bōe", "ia̍h-pá--bē")
    assert render(JSON).document.cues[1].roman == "Tsia̍h-pá--bē"


@pytest.mark.parametrize(
    ("said", "clean", "roman"),
    [
        ("多謝多謝你！", "多謝你！", "To-siā to-siā--lí"),
        ("多謝多謝恁", "多謝恁", "To-siā to-siā 恁"),
        ("多謝恁", "多謝恁", ""),
    ],
)
def test_an_edit_to_a_verbatim_file_keeps_the_stumble_out_of_the_clean_text(said, clean, roman):
    cue = replace(CUES[2], verbatim_text="多謝多謝你", verbatim_roman="To-siā to-siā--lí")
    OutputSet(Path(), "a").write(Document((Entry(1, cue),)), Rendering(verbatim=True))
    (cue,) = taken((7000, 9000, f"{said}\n謝謝你"))[0].cues
    assert (cue.text, cue.verbatim_roman) == (clean, roman)


def test_a_later_subtitle_run_undoes_nothing():
    change(SRT, "食飽未", "食飽無")
    for _ in ("before the edit is taken in", "and after"):
        OutputSet(Path(), "a").update(Rendering())
        assert "食飽無" in shown(SRT)[1][2] and OutputSet(Path(), "a").protected(Rendering(), DOCUMENT)
        render(JSON)
    assert "食飽無" in shown(VTT)[1][2]


@pytest.mark.parametrize("content", ["", "notes", "1\n00:00:05,000 --> 00:00:01,000\n好\n"])
def test_a_ruined_file_changes_nothing(content):
    SRT.write_text(content, "utf-8")
    before = files()
    with pytest.raises(JibooError, match=SRT.name):
        render(JSON)
    assert files() == before


def test_copies_are_refreshed_unless_someone_changed_them():
    copy, _ = render(JSON, out=Path("out")).written
    change(SRT, "食飽未", "食飽無")
    assert copy in render(JSON, out=Path("out")).written and shown(copy) == shown(SRT)
    change(copy, "多謝你", "感謝你")
    assert render(JSON, out=Path("out")).refused == (copy,) and "感謝你" in shown(copy)[2][2]


words = st.text("愛睏就去食飽未多謝你們嗎<&{", min_size=1, max_size=8)
others = st.tuples(st.integers(0, 1200), st.integers(1, 400), words, words).map(
    lambda row: (10 * row[0], 10 * (row[0] + row[1]), f"{row[2]}\n{row[3]}")
)


def test_whatever_is_saved_is_what_every_format_then_shows():
    @given(st.lists(st.sampled_from(ROWS) | others, min_size=1, max_size=6, unique_by=lambda row: row[0]))
    def check(rows):
        OutputSet(Path(), "a").write(DOCUMENT, Rendering())
        save(*rows)
        render(JSON)
        assert shown(VTT) == shown(SRT) == sorted(rows)

    check()


def test_the_command_says_what_it_took_in_and_goes_on_past_a_failure(capsys):
    change(SRT, "食飽未", "食飽無")
    Path("a.nan-zh.csv").write_text("mine")
    render_command.add_arguments(parser := argparse.ArgumentParser())
    assert render_command.run(parser.parse_args(["b.mp4", ".", "--format", "csv,txt"])) == 1
    out, errors = capsys.readouterr()
    assert "a.nan-zh.srt: 1 reworded" in out and "unknown for new characters at 00:00:04.000" in out
    assert "b.mp4" in errors and "a.nan-zh.csv" in errors and Path("a.nan-zh.csv").read_text() == "mine"


def test_a_video_that_lacks_the_edits_is_named_and_prefer_may_settle_another_episode(capsys):
    OutputSet(Path(), "b").write(DOCUMENT, Rendering())
    Path("a.nan-zh.burn.mp4").touch()
    change(SRT, "食飽未", "食飽無")
    render_command.add_arguments(parser := argparse.ArgumentParser())
    assert render_command.run(parser.parse_args([".", "--prefer", str(SRT)])) == 0
    assert "stale  a.nan-zh.burn.mp4" in capsys.readouterr().out


def test_check_passes_over_what_else_a_shells_wildcard_matches():
    Path("a.mp4").touch()
    assert subtitle_files(sorted(map(str, Path().iterdir()))) == subtitle_files(["*"]) == [SRT, VTT]
    assert subtitle_files(["a.mp4"]) == [Path("a.mp4")]


def test_rendering_and_checking_load_no_model_library():
    change(SRT, "食飽未", "食飽無")
    script = (
        "import sys, pathlib, jiboo.delivery, jiboo.inspection; path = pathlib.Path(sys.argv[1]);"
        "jiboo.delivery.render(path); jiboo.inspection.Inspector().fix(path);"
        "print(*{'numba', 'onnxruntime', 'av'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, SRT]).strip()
