import json
from pathlib import Path

import numpy as np
import pytest

from jiboo import journal
from jiboo.settings import Settings
from jiboo.toolkit import Toolkits
from jiboo_trainer.adapting.archive import Archive

TONE = np.sin(np.arange(16_000 * 20) / 10) / 4
CUES = [
    (1000, 2000, "你們怎麼還没来"),
    (2050, 3000, "我们在这里等车"),
    (3300, 4200, "♪ 這是一首歌 ♪"),
    (9000, 9900, "快点过来吧"),
]


@pytest.fixture
def read(tmp_path, write_media, write_srt):
    def add(name, cues=CUES):
        rows = [{"start_ms": start, "end_ms": end, "translation": text} for start, end, text in cues]
        video = write_media(tmp_path / f"{name}.wav", TONE)
        return write_srt(tmp_path / f"{name}.zh.srt", rows) and video

    def read(*names, is_enough=False, is_late=False):
        said = []
        archive = Archive([tmp_path / name for name in names or "."], tmp_path / "adapted", said.append)
        with journal.opened(tmp_path / "journal", None, lambda: None) as known:
            return (
                archive.read(Toolkits().open(Settings()), known, lambda _: is_enough, lambda: is_late),
                said,
                archive.stamp(),
            )

    read.add = add
    return read


def test_cues_that_touch_are_one_line_and_what_cannot_be_used_is_named(read, tmp_path, write_media):
    read.add("ep")
    write_media(tmp_path / "bare.wav", TONE)
    (tmp_path / "broken.mp4").write_text("junk")
    contents, said, stamp = read()
    assert [line[1:3] + line[5:6] for line in contents.lines] == [
        (750, 3250, "你們怎麼還沒來 我們在這裡等車"),
        (8750, 10_150, "快點過來吧"),
    ]
    assert sorted(Path(line.split(":")[0]).name for line in said if "Leaving" in line) == [
        "bare.wav",
        "broken.mp4",
    ]
    assert read() == (contents, said, stamp)
    read.add("ep", CUES[:2])
    assert len(read()[0].lines) == 1 and read()[2] != stamp


def test_reviewed_cues_take_the_place_of_subtitles_and_a_models_do_not(read, tmp_path, write_result):
    result = write_result(tmp_path, 1, read.add("ep"))
    contents, said, _ = read()
    assert not any(line.text for line in contents.lines) and len(said) == 1
    result.write_text(json.dumps(json.loads(result.read_bytes()) | {"reviewed": True}))
    assert [(line.text, line.translation) for line in read()[0].lines] == [
        ("𪜶欲去食飯", "他們要去吃飯"),
        ("", "快點過來吧"),
    ]


def test_episodes_that_there_is_no_time_for_still_give_their_subtitles(read, tmp_path):
    for number in range(7):
        read.add(f"ep{number}")
    contents = read(is_enough=True)[0]
    assert len({line.episode for line in contents.lines}) == 5 and len(contents.unheard) == 2
    assert [len(texts) for _, texts in contents.unheard] == [3, 3]

    late = contents.unheard[0][0]
    (tmp_path / f"{Path(late).name}.nan.srt").write_text(
        "1\n0:00:09,000 --> 0:00:09,900\n緊過來啦\n", "utf-8"
    )
    assert [(line.episode, line.text) for line in read(is_late=True)[0].lines if line.text] == [
        (late, "緊過來啦")
    ]

    whole = read()[0]
    assert not whole.unheard and read(is_late=True)[0] == whole  # as when a run is resumed


def test_of_two_recordings_with_one_name_the_first_that_can_be_used_is_read(read, tmp_path, write_media):
    read.add("ep")
    write_media(tmp_path / "ep.mka", TONE)
    assert [line.audio.suffix for line in read()[0].lines] == [".mka"] * 2
    (tmp_path / "ep.mka").write_text("junk")
    assert [line.audio.suffix for line in read()[0].lines] == [".wav"] * 2


def test_only_the_reviews_of_the_named_episodes_are_read(read, tmp_path, write_result):
    read.add("ep1")
    result = write_result(tmp_path, 1, read.add("ep10"))
    result.write_text(json.dumps(json.loads(result.read_bytes()) | {"reviewed": True}))
    assert any(line.text for line in read("ep10.wav")[0].lines)
    assert not any(line.text for line in read("ep1.wav")[0].lines)


def test_links_are_followed_but_not_bins_or_catalogues(read, tmp_path):
    for name in "series/$RECYCLE.BIN", "disk":
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "series/season").symlink_to(tmp_path / "disk")
    (tmp_path / "series/metadata.csv").write_text("episode,title\n1,Home\n")
    (tmp_path / "series/$RECYCLE.BIN/old.jiboo.json").write_text("junk")
    read.add("disk/ep")
    contents, said, stamp = read("series")
    assert len(contents.lines) == 2 and "metadata.csv" in said[0] and len(said) == 2
    read.add("disk/ep", CUES[:2])
    assert read("series")[2] != stamp


def test_named_tables_keep_their_parts_and_their_own_characters(read, tmp_path):
    for name, text in {"train": "我们在这里等车", "test": "台北的里長"}.items():
        (tmp_path / f"{name}.wav").touch()
        (tmp_path / f"{name}.tsv").write_text(f"audio\ttranslation\n{name}.wav\t{text}\n", "utf-8")
    for names in ["."], ["test.tsv", "train.tsv"]:
        found = [(line.part, line.translation) for line in read(*names)[0].lines]
        assert found == [("test", "台北的里長"), ("train", "我們在這裡等車")]
    assert [line.part for line in read("test.tsv")[0].lines] == [""]
