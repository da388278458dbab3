import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from jiboo import journal
from jiboo.errors import MediaError
from jiboo.picture.burned_in import locate_subtitles, read_subtitles

TICKER = "颱風明天登陸各地嚴防豪雨股市今天上漲兩百點高鐵連假加開班次"
# The first two meet and differ in one radical. Traditional text must keep its 台 and 里.
CUES = [
    (0.6, 2.0, "他明天會來台北"),
    (2.0, 3.4, "她明天會來台北"),
    (4.0, 5.8, "我們先去吃飯，好嗎？\n後面還有三公里"),
    (6.4, 7.2, "好"),
]


def times(end_s=8):
    return np.arange(end_s * 25) / 25


@pytest.fixture
def programme(draw, scenery):
    def programme(cues=CUES, furniture=False, y=270, fade_s=1e-9, **place):
        def paint(time_s):
            picture = scenery(time_s, shot=int(time_s / 1.3) % 5)
            for start_s, end_s, text in cues:
                if start_s <= time_s < end_s:
                    opacity = min(1, (time_s - start_s + 0.02) / fade_s, (end_s - time_s) / fade_s)
                    for above, line in enumerate(reversed(text.split("\n"))):
                        draw(picture, line, y - 32 * above, opacity=opacity, **place)
            if furniture:
                draw(picture, "新聞台", 10, 540)
                draw(picture, "新聞台", y, 560)
                draw(picture, f"19:30:0{int(time_s) % 10}", y, 80)
                draw(picture, TICKER, y + 36, -round(time_s * 75) % 700 - 700, left=True)
                draw(picture, TICKER, y + 36, -round(time_s * 75) % 700, left=True)
            return picture

        return paint

    return programme


def assert_reads(path, cues=CUES, within_ms=100):
    found = read_subtitles(path)
    assert [cue.text for cue in found.cues] == [text.replace("\n", " ") for _, _, text in cues]
    expected = [edge_s * 1000 for cue in cues for edge_s in cue[:2]]
    edges = [edge for cue in found.cues for edge in (cue.start_ms, cue.end_ms)]
    assert edges == pytest.approx(expected, abs=within_ms)
    assert found.unsuitable is None
    return found


def test_reads_one_and_two_lines_and_leaves_out_logos_the_clock_and_the_ticker(
    tmp_path, write_video, programme
):
    path = write_video(tmp_path / "-a: b%.mp4", programme(furniture=True), times())
    box = assert_reads(path).box
    assert box == pytest.approx((200 / 640, 243 / 360, 440 / 640, 305 / 360), abs=0.04)
    rough = locate_subtitles(path)
    assert 0.55 < rough.top <= box.top + 0.01
    assert box.bottom - 0.01 <= rough.bottom < 0.9


@pytest.mark.parametrize("place", [{"x": 70, "left": True}, {"y": 50}], ids=["left", "top"])
def test_finds_subtitles_wherever_they_are_set(tmp_path, write_video, programme, place):
    assert_reads(write_video(tmp_path / "a.mkv", programme(**place), times()))


def test_a_cue_that_fades_is_one_cue(tmp_path, write_video, programme):
    cues = [CUES[0], CUES[2]]
    assert_reads(write_video(tmp_path / "a.mp4", programme(cues, fade_s=0.2), times(7)), cues, 150)


def test_a_line_that_is_added_begins_a_new_cue(tmp_path, write_video, programme):
    cues = [(0.4, 2.0, "他明天會來台北"), (2.0, 3.6, "後面還有三公里\n他明天會來台北")]
    assert_reads(write_video(tmp_path / "a.mp4", programme(cues), times(5)), cues)


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="this PyAV cannot write it")
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotated_video_is_read_as_it_is_shown(tmp_path, write_video, programme, turns):
    paint = programme(CUES[:2])
    path = write_video(
        tmp_path / "a.mp4", lambda s: np.rot90(paint(s), -turns), times(4), rotation=90 * turns
    )
    assert assert_reads(path, CUES[:2]).box.top > 0.7


def test_anamorphic_interlaced_broadcast_whose_clock_wraps(tmp_path, write_video, programme):
    paint = programme()

    def woven(time_s):
        fields = [cv2.resize(paint(time_s + late_s), (480, 480)) for late_s in (0, 0.02)]
        fields[0][1::2] = fields[1][1::2]
        return fields[0]

    options = {"flags": "+ildct+ilme", "bf": "2"}
    wraps_s = 2**33 / 90_000 - 3
    path = tmp_path / "a.ts"
    assert_reads(
        write_video(path, woven, times(), "mpeg2video", options, wraps_s, pixel_aspect=Fraction(16, 9))
    )


def test_ten_bit_high_definition(tmp_path, write_video, programme):
    paint = programme(CUES[:2])
    path = tmp_path / "a.mkv"
    write_video(path, lambda s: cv2.resize(paint(s), (1280, 720)), times(4), pixels="yuv420p10le")
    assert_reads(path, CUES[:2])


def test_a_recording_that_states_no_length(tmp_path, write_video, programme):
    assert_reads(
        write_video(tmp_path / "a.mkv", programme(CUES[:2]), times(4), muxing={"live": "1"}), CUES[:2]
    )


def test_a_dropout_moves_nothing_after_it(tmp_path, write_video, programme):
    cues = [CUES[0], CUES[2]]
    path = tmp_path / "a.ts"
    write_video(path, programme(cues), times(7), "mpeg2video", keep=lambda s: not 2.4 <= s < 3.3)
    assert_reads(path, cues)


def test_joined_recordings_play_straight_on(tmp_path, write_video, programme):
    part = write_video(tmp_path / "part.ts", programme(CUES[:2]), times(4), "mpeg2video", offset_s=100)
    (tmp_path / "a.ts").write_bytes(part.read_bytes() * 2)
    assert_reads(tmp_path / "a.ts", CUES[:2] + [(start + 4, end + 4, text) for start, end, text in CUES[:2]])


def test_a_frame_may_last_for_a_whole_cue(tmp_path, write_video, programme):
    changes = sorted({0, 8, *(edge_s for cue in CUES for edge_s in cue[:2])})
    assert_reads(write_video(tmp_path / "a.mkv", programme(), changes, options={"g": "1"}))


def test_simplified_subtitles_become_traditional(tmp_path, write_video, programme):
    cues = [(0.4, 2, "这个问题没有关系"), (2.4, 4, "我们说过很多话")]
    path = write_video(tmp_path / "a.mp4", programme(cues), times(5))
    assert_reads(path, [(0.4, 2, "這個問題沒有關係"), (2.4, 4, "我們說過很多話")])


def test_an_english_line_is_left_out_but_is_inside_the_box(tmp_path, write_video, programme):
    both = [(start, end, f"{text}\nSee you tomorrow") for start, end, text in CUES[:2]]
    path = write_video(tmp_path / "a.mp4", programme(both), times(5))
    assert assert_reads(path, CUES[:2]).box.bottom > 298 / 360


def test_one_line_at_a_rare_keyframe_prompts_a_closer_look(tmp_path, write_video, programme, monkeypatch):
    monkeypatch.setattr("jiboo.picture.burned_in._BUDGET_PIXELS", 0)  # as for a very large picture
    cues = [(3, 5, CUES[0][2]), (9, 11, CUES[1][2]), (13, 15, CUES[2][2])]
    path = write_video(tmp_path / "a.mkv", programme(cues), np.arange(160) / 5, options={"sc_threshold": "0"})
    assert_reads(path, cues)


def test_captions_that_stay_for_long_are_not_speech(tmp_path, write_video, programme):
    captions = [(30 * n, 30 * n + 28, CUES[n % 3][2]) for n in range(4)]
    path = write_video(tmp_path / "a.mkv", programme(captions), range(120), options={"g": "1"})
    assert read_subtitles(path) is None


def test_progress_rises_to_the_end_and_can_stop_the_reading(tmp_path, write_video, programme):
    path, reached = write_video(tmp_path / "a.mp4", programme(), times()), []
    read_subtitles(path, on_progress=reached.append)
    assert reached == sorted(reached)
    assert reached[0] < 5000 < 7900 < reached[-1] < 8100

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read_subtitles(path, on_progress=interrupt)


def test_a_picture_without_subtitles_loads_no_model(tmp_path, write_video, programme):
    path = write_video(tmp_path / "a.mp4", programme([], furniture=True, y=300 - 20), times())
    assert read_subtitles(path, thorough=True) is None
    path = write_video(tmp_path / "b.mp4", programme([]), times())
    script = (
        "import sys, pathlib; from jiboo.picture.burned_in import read_subtitles;"
        "found = read_subtitles(pathlib.Path(sys.argv[1]));"
        "print(found, {'cv2', 'onnxruntime', 'opencc'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "None set()"


def test_sound_alone_has_none_and_a_bad_file_is_named(tmp_path, make_video):
    assert read_subtitles(make_video(tmp_path / "a.wav")) is None
    assert locate_subtitles(tmp_path / "a.wav") is None
    (tmp_path / "bad.mp4").write_text("not a video")
    with pytest.raises(MediaError, match=r"bad\.mp4"):
        read_subtitles(tmp_path / "bad.mp4")


def test_what_an_interrupted_run_had_read_is_not_read_again(tmp_path, write_video, programme, monkeypatch):
    video = write_video(tmp_path / "a.mp4", programme(CUES[:2]), times(4))
    with journal.opened(tmp_path / "journal", "", lambda: None) as first:
        read = read_subtitles(video, journal=first)
    monkeypatch.setattr("jiboo.picture.ocr._model", lambda _: 1 / 0)
    with journal.opened(tmp_path / "journal", "", lambda: None) as second:
        assert read.cues and read_subtitles(video, journal=second) == read
