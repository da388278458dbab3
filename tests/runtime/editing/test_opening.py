import shutil

import pytest

from jiboo import formats
from jiboo.captions import View
from jiboo.document import Document
from jiboo.errors import JibooError
from jiboo.rendering import HOKKIEN, MANDARIN, ROMAN

FIELDS = {HOKKIEN: "text", ROMAN: "roman", MANDARIN: "translation"}


def test_a_result_opens_by_its_json_or_its_subtitles(open_session, json, tmp_path):
    assert {open_session(path).json for path in tmp_path.iterdir()} == {json}


@pytest.mark.parametrize(
    ("name", "lines", "encoding"),
    [
        ("srt", (HOKKIEN, MANDARIN), "utf-16"),
        ("vtt", (MANDARIN, HOKKIEN), "utf-8"),
        ("ass", (HOKKIEN, ROMAN, MANDARIN), "utf-8-sig"),
        ("imsc", (HOKKIEN,), "utf-8"),
        ("srt", (MANDARIN,), "cp950"),
    ],
)
def test_any_subtitle_file_opens_in_its_languages(
    open_session, json, tones, tmp_path_factory, name, lines, encoding
):
    document, folder = Document.open(json), tmp_path_factory.mktemp("theirs")
    video, path = shutil.copy(tones, folder / "film.mkv"), folder / f"film.{formats.FORMATS[name]}"
    path.write_bytes(original := formats.render(name, document, View(lines)).decode().encode(encoding))
    with open_session(video) as session:
        for old, new in zip(document.cues, session.document.cues, strict=True):
            assert (new.start_ms, new.end_ms) == (old.start_ms, old.end_ms)
            for line, field in FIELDS.items():
                assert getattr(new, field).replace("\n", "") == getattr(old, field) * (line in lines)
        assert not session.is_doubtful(session.entries[0])
    assert sorted(folder.iterdir()) == sorted([video, path])
    with open_session(path) as session:
        session.nudge(1, "start", 1)
    (written,) = set(folder.iterdir()) - {video, path, folder / "film.edited.jiboo.json"}
    assert (written.suffix, path.read_bytes()) == (path.suffix, original)
    assert {open_session(each).entry(1).cue.start_ms for each in (video, path, written)} == {1040}


def test_a_damaged_result_is_not_passed_over(open_session, tones, tmp_path):
    (tmp_path / "film.jiboo.json").write_text("{")
    with pytest.raises(JibooError, match="damaged"):
        open_session(shutil.copy(tones, tmp_path / "film.mkv"))


def test_no_line_is_lost_and_speakers_are_kept(open_session, tmp_path):
    cues = ["<v Ana>Hello there\nmy friend", "♪", "OK\n你好嗎", "Goodbye"]
    blocks = (f"00:0{n}.000 --> 00:0{n}.900\n{text}\n\n" for n, text in enumerate(cues))
    (path := tmp_path / "a.vtt").write_text("WEBVTT\n\n" + "".join(blocks), "utf-8")
    entries = open_session(path).entries
    shown = [sorted(f"{entry.cue.text}\n{entry.cue.translation}".strip().splitlines()) for entry in entries]
    assert shown == [["Hello there", "my friend"], ["♪"], ["OK", "你好嗎"], ["Goodbye"]]
    assert entries[0].speaker == "Ana"


def test_a_changed_original_is_pointed_out(open_session, tmp_path):
    (path := tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\n你好嗎\n", "utf-8")
    open_session(path).review([1])
    path.write_text("1\n00:00:01,000 --> 00:00:02,000\n再見\n", "utf-8")
    assert "has changed since" in open_session(path).notes[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.srt", None, "does not exist"),
        ("a.srt", "some words", "is not an SRT"),
        ("a.srt", "1\n00:00:05,000 --> 00:00:02,000\n好\n", "ends before it starts"),
        ("a.jiboo.json", "{", "is damaged"),
        ("a.json", "{}", "is not named"),
        ("a.mp4", "", "has no subtitles yet"),
    ],
)
def test_what_cannot_be_opened_is_explained(open_session, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(JibooError, match=f"{name}: .*{cause}"):
        open_session(tmp_path / name)
