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

    def read(is_enough=False):
        said = []
        archive = Archive([tmp_path], tmp_path / "adapted", said.append)
        with journal.opened(tmp_path / "journal", None, lambda: None) as known:
            return (
                archive.read(Toolkits().open(Settings()), known, lambda _: is_enough),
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


def test_episodes_that_there_is_no_time_for_still_give_their_subtitles(read):
    for number in range(7):
        read.add(f"ep{number}")
    contents = read(is_enough=True)[0]
    assert len({line.episode for line in contents.lines}) == 5 and list(map(len, contents.unheard)) == [3, 3]
