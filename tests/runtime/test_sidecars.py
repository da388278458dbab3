import pytest

from jiboo.sidecars import Folder

USUAL = """
    ep1.srt ep1.SRT EP1.ass ep1.zh.srt ep1.zh-TW.ass ep1.zh_Hant.vtt ep1.cht.srt ep1_chs.ssa ep1.mp4.srt
    ep1.繁中.srt ep1.chi.default.srt ep1(繁體).srt ep1.zh-Hant.ttml
"""


def sidecars(folder, video, *others):
    for name in (video, *others):
        (folder / name).touch()
    return [path.name for path in Folder(folder).sidecars(folder / video)]


@pytest.mark.parametrize("name", USUAL.split())
def test_the_usual_names_are_found(tmp_path, name):
    assert sidecars(tmp_path, "ep1.mp4", name) == [name]


def test_other_names_are_not(tmp_path):
    names = "ep10.srt ep1.5.srt ep1-2.zh.srt ep1.en.srt ep1.zh.forced.srt ep1.nan-zh.srt ep1.mkv.srt ep1.txt"
    assert sidecars(tmp_path, "ep1.mp4", *names.split()) == []


def test_a_folder_of_subtitles_is_searched_unless_it_has_videos_of_its_own(tmp_path):
    (tmp_path / "Subs").mkdir()
    assert sidecars(tmp_path, "ep1.mp4", "Subs/ep1.zh.srt") == ["ep1.zh.srt"]
    assert sidecars(tmp_path, "ep1.mp4", "Subs/ep1.mkv") == []


def test_a_tag_may_be_part_of_another_videos_name(tmp_path):
    assert sidecars(tmp_path, "ep1.mp4", "ep1.tw.mp4", "ep1.tw.srt", "ep1.tw.zh.srt") == []
    assert sidecars(tmp_path, "ep1.tw.mp4") == ["ep1.tw.zh.srt", "ep1.tw.srt"]


def test_traditional_comes_first_and_simplified_last(tmp_path):
    names = ["[台語] 1.zh-TW.vtt", "[台語] 1.zh.srt", "[台語] 1.srt", "[台語] 1.ass", "[台語] 1.zh-CN.srt"]
    assert sidecars(tmp_path, "[台語] 1.mp4", *names) == names
