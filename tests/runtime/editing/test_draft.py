import subprocess
import sys

import pytest

from jiboo import atomic, delivery
from jiboo.document import Document
from jiboo.editing import MINE, Disagreement, EditError
from jiboo.editing.exporting import export
from jiboo.errors import OutputError
from jiboo.rendering import Rendering


def retype(path, old, new, content=None):
    """As in a text editor, which may have read the file long ago."""
    content = content or path.read_text("utf-8")
    assert old in content
    path.write_text(content.replace(old, new), "utf-8")


def mandarin(json):
    return [cue.translation for cue in Document.open(json).cues]


def test_an_edit_survives_a_kill(json):
    script = (
        "import os, sys; from jiboo.editing import Session;"
        "Session.open(sys.argv[1]).edit(1, translation='kept'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, json], check=False).returncode in (-9, 9)
    assert mandarin(json)[0] == "kept"


def test_a_change_made_in_a_text_editor_stays_protected_after_an_edit_is_undone(open_session, json):
    retype(json, "阿明回去了", "別人的")
    session = open_session(json)
    session.delete([1])
    session.undo()
    assert (Document.open(json).edited, mandarin(json)[5]) == (True, "別人的")


def test_looking_writes_nothing(open_session, json, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    with open_session(json) as session:
        assert (session.refresh(), session.has_news()) == (0, False)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == before


def test_someone_elses_change_is_noticed_and_is_not_mine_to_undo(session, json):
    session.edit(3, translation="我的")
    session.edit(6, translation="也是我的")
    assert not any(session.has_news() for _ in range(2))
    retype(json, "也是我的", "別人的")
    assert [session.has_news() for _ in range(2)] == [False, True]
    assert session.refresh() == 1
    session.undo()
    with pytest.raises(EditError):
        session.undo()
    assert mandarin(json)[2::3] == ["天氣很好，我們去散步", "別人的"]


def test_a_copy_that_was_opened_before_my_edits_does_not_take_them_back(session, json):
    session.edit(1, translation="第一")
    buffer = json.read_text("utf-8")
    session.edit(2, translation="第二")
    session.delete([4])
    for theirs in ("別人的", "別人再改"):
        retype(json, "阿明回去了", theirs, buffer)
        session.refresh()
        assert [*mandarin(json)[:2], *mandarin(json)[4:]] == ["第一", "第二", theirs]


def test_two_editors_share_a_cue_and_both_insert(open_session, json):
    one, other = open_session(json), open_session(json)
    one.nudge(1, "end", 1)
    one.edit(one.insert(6), translation="甲")
    other_new = other.insert(2)
    other.review([1])
    other.edit(1, translation="乙")
    one.refresh()
    assert one.entries == other.entries == Document.open(json).entries
    first = one.entry(1)
    assert (first.cue.end_ms, first.cue.translation, first.reviewed, len(one.entries)) == (
        3240,
        "乙",
        True,
        8,
    )
    assert other.entry(other_new).cue.translation == ""


def test_an_editor_that_only_watches_never_writes(open_session, json):
    one, other = open_session(json), open_session(json)
    one.edit(1, text="好")
    one.edit(1, text="𪜶欲去食飯", roman="In beh khì tsia̍h-pn̄g")
    one.nudge(3, "start", -12)
    stored = json.read_bytes()
    other.refresh()
    assert (json.read_bytes(), other.entries) == (stored, one.entries)


def test_cues_that_were_inserted_under_one_id_are_both_kept(open_session, json):
    one, other = (open_session(json, autosave=False) for _ in range(2))
    for session, text in ((one, "甲"), (other, "乙")):
        session.edit(session.insert(6), translation=text)
    assert (one.save(), other.save(), mandarin(json)[6:]) == (0, 1, ["甲", "乙"])


@pytest.mark.parametrize("is_mine", [True, False])
def test_a_conflict_writes_nothing_and_loses_nothing_even_across_sessions(open_session, json, is_mine):
    session = open_session(json)
    retype(json, "他們要去吃飯", "別人的")
    theirs = json.read_bytes()
    for number in (1, 2):
        with pytest.raises(Disagreement):
            session.edit(number, translation=f"我的{number}")
    session = open_session(json)
    with pytest.raises(Disagreement) as raised:
        session.save()
    (conflict,) = raised.value.conflicts
    assert ("我的1" in conflict, "別人的" in conflict, json.read_bytes()) == (True, True, theirs)
    session.save(MINE if is_mine else json)
    winner, loser = ("我的1", "別人的")[:: 1 if is_mine else -1]
    assert mandarin(json)[:2] == [winner, "我的2"]
    assert loser in [entry.cue.translation for entry in Document.open(json).replaced]
    assert open_session(json).is_saved


def test_my_side_of_a_conflict_is_kept_when_it_was_my_only_edit(open_session, session, json):
    open_session(json).edit(1, translation="別人的")
    with pytest.raises(Disagreement):
        session.edit(1, translation="我的")
    session.save(json)
    assert (mandarin(json)[0], Document.open(json).replaced[-1].cue.translation) == ("別人的", "我的")


def test_a_damaged_file_is_left_alone_until_it_is_mended(session, json):
    good = json.read_bytes()
    json.write_bytes(good[:500])
    with pytest.raises(OutputError, match="damaged"):
        session.edit(1, translation="我的")
    assert json.read_bytes() == good[:500]
    json.write_bytes(good)
    session.refresh()
    assert mandarin(json)[0] == "我的"


def test_edits_to_a_read_only_file_come_back(open_session, json):
    json.chmod(0o444)
    with pytest.raises(OutputError, match="read-only"):
        open_session(json).delete([1])
    json.chmod(0o644)
    open_session(json).close()
    assert len(mandarin(json)) == 5


def test_edits_that_no_file_can_take_are_said_to_be_at_risk(home, open_session, json):
    session = open_session(json)
    json.chmod(0o444)
    (home / "unsaved").write_text("no folder")
    with pytest.raises(OutputError):
        session.delete([1])
    assert session.is_at_risk
    json.chmod(0o644)
    assert (session.save(), session.is_at_risk, len(mandarin(json))) == (0, False, 5)


def test_a_change_during_the_write_is_not_overwritten(session, json, monkeypatch):
    def write(path, content):
        monkeypatch.undo()
        atomic._write(path, content)
        retype(json, "阿明回去了", "別人的")

    monkeypatch.setattr(atomic, "_write", write)
    session.edit(1, translation="我的")
    assert mandarin(json)[::5] == ["我的", "別人的"]


def test_edits_in_the_srt_are_taken_in_or_disputed(session, json, tmp_path):
    srt = tmp_path / "ep.nan-zh.srt"
    session.edit(1, translation="我的")
    retype(srt, "阿明回去了", "別人的")
    assert session.refresh() == 1
    assert [session.entry(number).cue.translation for number in (1, 6)] == ["我的", "別人的"]
    session.edit(2, translation="又是我的")
    retype(srt, "阿明很會讀書", "又是別人的")
    with pytest.raises(Disagreement) as raised:
        session.refresh()
    assert (raised.value.files, "又是別人的" in srt.read_text("utf-8")) == ([srt], True)
    session.refresh(srt)
    assert session.entry(2).cue.translation == mandarin(json)[1] == "又是別人的"


@pytest.mark.parametrize("was_edited", [True, False])
def test_a_copy_from_before_an_earlier_session_takes_no_edit_back(open_session, json, was_edited):
    if was_edited:
        open_session(json).edit(3, translation="前天")
    copy = json.read_text("utf-8")
    yesterday = open_session(json)
    yesterday.edit(1, translation="昨天")
    yesterday.name_speaker([5], "阿明")
    yesterday.delete([4])
    session = open_session(json)
    session.edit(2, translation="今天")
    retype(json, "阿明回去了", "別人的", copy)
    assert session.refresh() == 1
    assert [*mandarin(json)[:2], *mandarin(json)[4:]] == ["昨天", "今天", "別人的"]
    assert session.entry(5).speaker == "阿明"


def test_a_copy_that_was_edited_on_another_computer_is_merged(open_session, json, tmp_path):
    session = open_session(json)
    session.edit(1, translation="出門以前")
    (laptop := tmp_path / "laptop.jiboo.json").write_bytes(json.read_bytes())
    session.edit(1, translation="後來")
    for text in ("一", "二", "三"):
        open_session(laptop).edit(6, translation=text)
    json.write_bytes(laptop.read_bytes())
    session.refresh()
    assert mandarin(json)[::5] == ["後來", "三"]


def test_a_watching_editor_does_not_bring_back_what_was_undone(open_session, json):
    stored, one, other = json.read_bytes(), open_session(json), open_session(json)
    one.edit(1, translation="錯的")
    other.refresh()
    one.undo()
    other.refresh()
    assert (json.read_bytes(), other.entries) == (stored, one.entries)


def test_rendering_does_not_overwrite_a_save_made_meanwhile(session, json, monkeypatch):
    def write(path, content):
        monkeypatch.undo()
        session.edit(1, translation="我的")
        atomic._write(path, content)

    monkeypatch.setattr(atomic, "_write", write)
    with pytest.raises(OutputError, match="try again"):
        delivery.render(json, Rendering(("ass",)))
    assert mandarin(json)[0] == "我的"


def test_edits_that_cannot_be_saved_can_be_exported_elsewhere(session, json, tmp_path):
    json.chmod(0o444)
    for text, stem in (("第一", "ep"), ("第二", "ep.v2")):
        with pytest.raises(OutputError):
            session.edit(1, translation=text)
        (srt,) = export(session, Rendering(("srt",)), tmp_path / "stick").files
        assert (srt.name, text in srt.read_text("utf-8")) == (f"{stem}.nan-zh.srt", True)
        assert mandarin(srt.with_name(f"{stem}.jiboo.json"))[0] == text


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_save_keeps_the_files_mode(session, json):
    json.chmod(0o660)
    session.delete([1])
    assert json.stat().st_mode & 0o777 == 0o660
