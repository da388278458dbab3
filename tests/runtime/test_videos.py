import shutil
from pathlib import Path

import av
import numpy as np
import pytest

import jiboo
from jiboo.picture.box import Box
from jiboo.video import VideoError

MUXED, BURNED = Path("ep1.nan-zh.mux.mp4"), Path("ep1.nan-zh.burn.mp4")


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, fake_pipeline, make_pack, ffmpeg):
    monkeypatch.chdir(tmp_path)
    ffmpeg("-f lavfi -i color=gray:s=160x90:r=10:d=2 -f lavfi -i sine=d=2", tmp_path / "ep1.mp4")
    pack = make_pack()
    return lambda inputs=".", **options: jiboo.subtitle(inputs, model=pack, **options)


def test_videos_are_written_once_and_are_no_inputs(run, fake_pipeline):
    source, stages = Path("ep1.mp4").read_bytes(), []
    (result,) = run(mux=True, burn=True, on_progress=lambda progress: stages.append(progress.stage))
    assert result.written[-2:] == (MUXED, BURNED)
    assert list(dict.fromkeys(stages)) == ["recognising", "muxing", "burning"]
    for inputs in (".", "*.mp4", list(Path().iterdir())):
        assert [result.status for result in run(inputs, mux=True, burn=True)] == ["skipped"]
    BURNED.rename("final.mp4")
    assert [(result.status, bool(result.json)) for result in run()] == [("skipped", True), ("skipped", False)]
    assert (fake_pipeline.runs, Path("ep1.mp4").read_bytes()) == (1, source)


def test_a_recording_among_videos_is_still_subtitled(run, make_video):
    sound = make_video(Path("interview.wav"))
    assert "picture" in str(run(sound, mux=True)[0].error)
    video, recording = run(mux=True)
    assert (
        video.written[-1] == MUXED and recording.status == "subtitled" and "no picture" in recording.notes[0]
    )


def test_a_muxed_video_named_alone_is_not_guided_by_its_own_tracks(run):
    run(mux=True)
    (result,) = run(shutil.copy(MUXED, "again.mp4"))
    assert (result.status, result.guide) == ("subtitled", None) and result.passed_over


def test_a_video_asked_for_later_has_the_corrections(run, fake_pipeline):
    srt = run()[0].written[0]
    srt.write_text(srt.read_text("utf-8").replace("他們想睡", "他們很累"), "utf-8")
    assert run(mux=True)[0].status == "rendered"
    with av.open(MUXED) as container:
        assert "他們很累".encode() in b"".join(map(bytes, container.demux(subtitles=0)))
    assert fake_pipeline.runs == 1


@pytest.mark.parametrize("obstacle", ["font", "ffmpeg", "destination"])
def test_obstacles_are_found_before_recognition(run, fake_pipeline, monkeypatch, obstacle):
    if obstacle == "ffmpeg":
        monkeypatch.setattr("jiboo.video.program._candidates", tuple)
    elif obstacle == "destination":
        BURNED.write_text("somebody's work")
    (result,) = run(burn=True, font="absent.ttf" if obstacle == "font" else None)
    assert {"font": "absent.ttf", "ffmpeg": "needs ffmpeg", "destination": BURNED.name}[obstacle] in str(
        result.error
    )
    assert fake_pipeline.runs == 0


def test_a_failed_video_is_a_failure_but_keeps_the_subtitles(run, fake_pipeline):
    fake_pipeline.text = "\U0010fffd"
    (result,) = run(burn=True)
    assert result.status == "failed" and isinstance(result.error, VideoError)
    assert len(result.written) == 3 and not BURNED.exists()
    assert (run()[0].status, fake_pipeline.runs) == ("skipped", 1)


def test_mandarin_in_the_picture_is_kept_clear_of_whatever_the_guide(run, monkeypatch):
    monkeypatch.setattr("jiboo.picture.burned_in.locate_subtitles", lambda path: Box(0, 0.7, 1, 0.98))
    run(burn=True, guide="none")
    with av.open(BURNED) as container:
        grey = list(container.decode(video=0))[5].to_ndarray(format="gray")
    inked = np.flatnonzero((np.abs(grey - 128.0) > 50).any(axis=1))
    assert len(inked) and inked.max() < 0.7 * len(grey)


def test_a_cue_moves_to_a_shot_change(run, ffmpeg):
    shots = "color=black:s=160x90:r=25:d=1.2[a];color=white:s=160x90:r=25:d=2[b];[a][b]concat"
    video = ffmpeg(f"-f lavfi -i sine=d=3 -filter_complex {shots}", Path("cut.mp4").absolute())
    document = jiboo.Document.open(run(video)[0].json)
    assert (document.source.cuts_ms, document.cues[0].end_ms) == ((1200,), 1120)
