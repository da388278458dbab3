import errno
import json
from pathlib import Path

import pytest

from jiboo import formats
from jiboo.captions import View
from jiboo.cue import Cue
from jiboo.delivery import render
from jiboo.document import Document
from jiboo.errors import OutputError
from jiboo.live.transcript import Transcript
from jiboo.outputs import targets
from jiboo.recogniser import Character
from jiboo.rendering import Rendering


def cue(number):
    start_ms = 2000 * number
    characters = (Character("𪜶", start_ms, start_ms + 500, 0.9),)
    return Cue(start_ms, start_ms + 1000, "𪜶", "In", f"他們<i>{number}", 0.9, characters, False)


def transcript(folder, cues=0):
    made = Transcript(folder, "talk", Document((), added={"live": {"ended": False}}), targets(Rendering()))
    for number in range(cues):
        assert made.add(cue(number)) == []
    return made


def test_the_files_are_whole_after_every_cue_and_are_what_render_would_write(tmp_path):
    growing = transcript(tmp_path)
    assert Document.open(growing.json).cues == [] and list(tmp_path.iterdir()) == [growing.json]
    for number in range(3):
        growing.add(cue(number))
        assert len(json.loads(growing.json.read_bytes())["cues"]) == number + 1
        document = Document.open(growing.json)
        assert document.cues == [cue(n) for n in range(number + 1)]
        for name in ("srt", "vtt"):
            assert (tmp_path / f"talk.nan-zh.{name}").read_bytes() == formats.render(name, document, View())
    assert render(growing.json).written == ()
    growing.close()
    assert Document.open(growing.json).added == {"live": {"ended": True}}


def test_an_edit_after_a_crash_is_taken_in(tmp_path):
    path, srt = transcript(tmp_path, 3).json, tmp_path / "talk.nan-zh.srt"
    srt.write_bytes(srt.read_bytes().replace("他們".encode(), "她們".encode(), 1))
    assert render(path).edits == {srt: {"reworded": 1}}
    assert "她們" in (tmp_path / "talk.nan-zh.vtt").read_text("utf-8")


def test_a_write_that_is_cut_off_anywhere_loses_no_earlier_cue(tmp_path):
    growing = transcript(tmp_path)
    for number in range(2):
        before = growing.json.read_bytes()
        growing.add(cue(number))
        after, torn = growing.json.read_bytes(), tmp_path / "torn.jiboo.json"
        for length in range(before.rindex(b"\n  ],"), len(after), 3):
            torn.write_bytes(after[:length] + before[length:])
            assert Document.open(torn).cues in ([*map(cue, range(number))], [*map(cue, range(number + 1))])


@pytest.mark.parametrize("has_ended, number", [(False, 1), (True, 3)])
def test_a_typing_mistake_is_not_taken_for_a_crash(tmp_path, has_ended, number):
    growing = transcript(tmp_path, 3)
    if has_ended:
        growing.close()
    growing.json.write_bytes(growing.json.read_bytes().replace(b'"id": %d,' % number, b'"id": %d' % number))
    with pytest.raises(OutputError, match="damaged"):
        Document.open(growing.json)


def test_no_file_is_ever_replaced(tmp_path):
    (tmp_path / "talk.nan-zh.srt").write_text("theirs")
    names = [transcript(tmp_path, 1).json.name for _ in range(2)]
    assert names == ["talk.v2.jiboo.json", "talk.v3.jiboo.json"]
    assert (tmp_path / "talk.nan-zh.srt").read_text() == "theirs"


@pytest.mark.parametrize("cues", [0, 2])
def test_a_file_that_someone_saves_meanwhile_is_left_to_them(tmp_path, cues):
    growing = transcript(tmp_path, cues)
    (tmp_path / "talk.nan-zh.srt").write_text("theirs")
    (notice,) = growing.add(cue(5))
    assert "talk.v2.jiboo.json" in notice.text and Document.open(growing.json).cues == [cue(5)]
    assert (tmp_path / "talk.nan-zh.srt").read_text() == "theirs"


def test_cues_outlast_a_full_disk_or_their_loss_is_an_error(tmp_path, monkeypatch):
    growing, real, is_full = transcript(tmp_path, 1), Path.open, True

    def opened(path, mode="r", *args, **how):
        if is_full and path == growing.json and how.get("buffering") == 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, mode, *args, **how)

    monkeypatch.setattr(Path, "open", opened)
    assert [len(growing.add(cue(number))) for number in (1, 2)] == [1, 0]
    assert Document.open(growing.json).cues == [cue(0)] and render(growing.json).edits == {}
    is_full = False
    growing.add(cue(3))
    document = Document.open(growing.json)
    assert document.cues == [*map(cue, range(4))]
    assert (tmp_path / "talk.nan-zh.srt").read_bytes() == formats.render("srt", document, View())
    is_full = True
    growing.add(cue(4))
    with pytest.raises(OutputError, match=r"No space.*last 1 cue"):
        growing.close()
