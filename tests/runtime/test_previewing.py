import numpy as np
import pytest

import jiboo

GUIDE = "1\n00:00:00,100 --> 00:00:01,000\n他們想睡\n"


def test_length_tracks_and_guide_come_without_a_model(tmp_path, write_media, fake_pipeline):
    video = write_media(tmp_path / "ep1.mkv", np.zeros((2, 32_000)), layout="stereo", picture_s=2)
    (tmp_path / "ep1.zh.srt").write_text(GUIDE, "utf-8")
    (tmp_path / "ep1.zh-TW.sup").write_bytes(b"PG")
    found = jiboo.preview(str(video))
    assert (found.duration_ms, [track.channels for track in found.tracks]) == (2000, [2])
    assert (found.has_picture, found.has_subtitle_tracks, found.json) == (True, False, None)
    assert found.guide == tmp_path / "ep1.zh.srt"
    assert ["ep1.zh-TW.sup" in str(error) for error in found.passed_over] == [True]
    assert not fake_pipeline.made and len(list(tmp_path.iterdir())) == 3


def test_the_project_says_where_the_result_is_and_whether_there_is_a_guide(
    tmp_path, make_video, fake_pipeline
):
    (tmp_path / "jiboo.toml").write_text('out = "subs"\nguide = "none"')
    (tmp_path / "ep1.zh.srt").write_text(GUIDE, "utf-8")
    [result] = jiboo.subtitle(video := make_video(tmp_path / "ep1.wav"))
    found = jiboo.preview(video)
    assert (found.json, found.cues, found.needs_review) == (result.json, 1, 1)
    assert (found.guide_mode, found.guide) == ("none", None)


def test_a_bad_file_is_refused_with_its_cause(tmp_path):
    (tmp_path / "ep1.mp4").touch()
    with pytest.raises(jiboo.JibooError, match="is empty"):
        jiboo.preview(tmp_path / "ep1.mp4")
