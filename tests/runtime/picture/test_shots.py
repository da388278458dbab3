from bisect import bisect_right

import numpy as np
import pytest

from jiboo.picture.shots import shot_changes

CUTS_MS = [1240, 4600, 5320, 8000, 10_680]
TIMES_S = np.arange(300) / 25


@pytest.fixture
def film(scenery):
    return lambda time_s: scenery(time_s, bisect_right(CUTS_MS, round(time_s * 1000)), (320, 180))


@pytest.mark.parametrize(
    ("name", "codec", "options", "how"),
    [
        ("keyframes at cuts.mp4", "libx264", {"g": "250"}, {}),
        ("fixed keyframes.mkv", "libx264", {"g": "60", "sc_threshold": "0"}, {}),
        ("wraps.ts", "mpeg2video", {"bf": "2", "g": "15"}, {"offset_s": round(2**33 / 90_000) - 5}),
        ("intra.avi", "mjpeg", {}, {"pixels": "yuvj420p"}),
    ],
)
def test_finds_each_cut_to_the_frame(tmp_path, write_video, film, name, codec, options, how):
    path = write_video(tmp_path / name, film, TIMES_S, codec, options, **how)
    assert list(shot_changes(path)) == CUTS_MS
    assert list(shot_changes(path, [10_180, 1000, 7499, 6000])) == [1240, 10_680]
    assert list(shot_changes(path, [])) == []


def test_an_early_keyframe_in_a_large_picture_is_taken_for_a_cut(tmp_path, write_video, scenery):
    def paint(time_s):
        return scenery(time_s, bisect_right([5, 8.2], time_s), (854, 480))

    path = write_video(tmp_path / "a.mp4", paint, TIMES_S[:230], options={"g": "250", "sc_threshold": "80"})
    assert list(shot_changes(path)) == [5000, 8200]


@pytest.mark.parametrize(("codec", "pixels"), [("libx264", "yuv420p"), ("mjpeg", "yuvj420p")])
def test_a_flash_a_fast_pan_and_a_fade_are_no_cuts(tmp_path, write_video, scenery, codec, pixels):
    def paint(time_s):
        picture = scenery(time_s + 40 * np.clip(time_s - 3, 0, 1), size=(320, 180))
        return np.full_like(picture, 255) if time_s == 2 else (picture * min(1, 6 - time_s)).astype(np.uint8)

    assert (
        list(shot_changes(write_video(tmp_path / "a.mkv", paint, TIMES_S[:150], codec, pixels=pixels))) == []
    )


def test_decoding_is_bounded_unless_thorough(tmp_path, write_video, film, monkeypatch):
    monkeypatch.setattr("jiboo.picture.shots._FIRST_PIXELS", 50 * 320 * 180)
    monkeypatch.setattr("jiboo.picture.shots._PIXELS_PER_MS", 0)
    path = write_video(tmp_path / "a.mp4", film, TIMES_S, options={"g": "300", "sc_threshold": "0"})
    assert list(shot_changes(path)) == CUTS_MS[:1]
    assert list(shot_changes(path, thorough=True)) == CUTS_MS


def test_sound_alone_has_no_cuts(tmp_path, make_video):
    assert list(shot_changes(make_video(tmp_path / "a.wav"))) == []
