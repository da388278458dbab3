"""Guides from every source, on real speech."""

import csv
import shutil

import pytest

import jiboo
from jiboo.hokkien import HAN
from jiboo.media import Media


@pytest.fixture(scope="module")
def episode(tmp_path_factory, read_aloud, write_media):
    samples, rows = read_aloud(slice(0, 420, 14))
    path = tmp_path_factory.mktemp("episode") / "a.mkv"
    return write_media(path, samples, picture_s=len(samples) / 16_000, frame_rate=10), rows


@pytest.fixture
def video(episode, tmp_path):
    return shutil.copy(episode[0], tmp_path / "ep1.mkv")


@pytest.fixture(scope="module")
def another_episode(data):
    with (data / "drama" / "dev.tsv").open(encoding="utf-8") as table:
        rows, now_ms = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[:40], 0
    for row in rows:
        row["start_ms"] = now_ms + 300
        row["end_ms"] = now_ms = row["start_ms"] + round(float(row["seconds"]) * 1000)
    return rows


@pytest.fixture
def run(subtitler):
    return lambda video: subtitler.run(*subtitler.plan(video))


def assert_guided(result, rows):
    cues = jiboo.Document.open(result.json).cues
    assert HAN.findall("".join(cue.translation for cue in cues if cue.from_guide)) == HAN.findall(
        "".join(row["translation"] for row in rows)
    )
    assert sum(bool(cue.text) and cue.from_guide for cue in cues) >= len(rows) - 1


def test_a_guide_in_sync_is_left_alone_and_the_audio_decoded_once(
    video, episode, run, write_srt, monkeypatch
):
    decoded, audio = [], Media.audio
    monkeypatch.setattr(Media, "audio", lambda media: decoded.append(media) or audio(media))
    guide = write_srt(video.with_suffix(".srt"), episode[1])
    result = run(video)
    assert (result.guide, result.retimed, len(decoded)) == (guide, "", 1)
    assert_guided(result, episode[1])


def test_a_late_guide_is_fitted_and_the_stages_are_reported(video, episode, subtitler, write_srt):
    write_srt(video.with_suffix(".srt"), episode[1], late_ms=12_000)
    reports = []
    result = subtitler.run(*subtitler.plan(video), reports.append)
    assert result.retimed in {f"moved {seconds} s earlier" for seconds in (11.9, 12, 12.1)}
    assert_guided(result, episode[1])
    assert list(dict.fromkeys(report.stage for report in reports)) == ["fitting the guide", "recognising"]


def test_a_guide_timed_by_timecode_counts_from_the_first_frame(episode, tmp_path, run, write_srt, ffmpeg):
    video = ffmpeg("-t 12 -c copy -timecode 10:00:00:00", tmp_path / "ep1.mov", episode[0])
    write_srt(video.with_suffix(".srt"), episode[1][:2], late_ms=36_000_000)
    result = run(video)
    assert result.retimed == "counted from timecode 10:00:00:00"
    assert_guided(result, episode[1][:2])


def test_another_episodes_sidecar_gives_way_to_the_track(
    episode, another_episode, tmp_path, run, write_srt, ffmpeg
):
    video = ffmpeg("-c copy", tmp_path / "ep1.mkv", episode[0], write_srt(tmp_path / "track.srt", episode[1]))
    wrong = write_srt(tmp_path / "ep1.srt", another_episode)
    result = run(video)
    assert (result.guide, result.guide_part) == (video, "subtitle track 1")
    assert str(*result.passed_over).startswith(f"{wrong}: seems to be for another episode")
    assert_guided(result, episode[1])
    assert run(video).status == "skipped"
    write_srt(wrong, episode[1])
    assert run(video).guide == wrong


def test_another_episodes_guide_fails_the_file_if_it_was_named(video, another_episode, write_srt):
    wrong = write_srt(video.with_name("named.srt"), another_episode)
    (result,) = jiboo.subtitle(video, guide=wrong)
    assert "another episode" in str(result.error)
    assert sorted(video.parent.iterdir()) == [video, wrong]


def test_the_picture_comes_last_unless_it_is_asked_for(episode, tmp_path, run, write_srt, ffmpeg):
    rows, clean = episode[1][:3], tmp_path / "clean" / "a.mp4"
    ffmpeg(f"-t {rows[-1]['end_ms'] / 1000 + 1} -s 480x270 -g 10", clean, episode[0])
    assert "no subtitles were found" in str(jiboo.subtitle(clean, guide="picture")[0].error)
    guide = write_srt(tmp_path / "guide.srt", rows)
    burned = jiboo.subtitle(clean, guide=guide, lines=["mandarin"], burn=True)[0].written[-1]
    assert run(shutil.copy(burned, tmp_path / "ours.mp4")).guide is None

    video = ffmpeg("-c copy", tmp_path / "ep1.mp4", burned)
    result = run(video)
    assert (result.guide, result.guide_part) == (video, "the picture")
    document = jiboo.Document.open(result.json)
    assert all(cue.from_guide for cue in document.cues) and document.source.burned_region[0] > 0.6
    sidecar = guide.rename(video.with_suffix(".srt"))
    assert run(video).guide == sidecar
    assert jiboo.subtitle(video, guide="picture")[0].guide_part == "the picture"
