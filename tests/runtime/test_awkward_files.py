"""Each kind of file that trips subtitle tools, with the starter pack and default settings."""

import csv
import os
import shutil

import numpy as np
import pytest

import jiboo
from jiboo.cli import main
from jiboo.timecode import Timecode

PICTURE = "-f lavfi -i color=gray:s=64x48:r=30000/1001:d=32"


@pytest.fixture(scope="module")
def parts(tmp_path_factory, write_media, sentences, music, ffmpeg):
    """A folder of ingredients. In speech.wav, one sentence starts at 1 s and another at 20 s."""
    folder, (samples, rows), speech = tmp_path_factory.mktemp("parts"), sentences, np.zeros(27 * 16_000)
    for start_s, row in zip((1, 20), rows, strict=False):
        said = samples[row["start_ms"] * 16 : (row["end_ms"] + 100) * 16]
        speech[start_s * 16_000 :][: len(said)] = said
    for name, sound in {"speech": speech, "music": music[0][: len(speech)], "silence": 0 * speech}.items():
        ffmpeg("-ar 48000", folder / f"{name}.wav", write_media(folder / "16k.wav", sound))
    ffmpeg(f"{PICTURE} -c:v mpeg2video", folder / "picture.mov")
    return folder


@pytest.fixture
def make(parts, tmp_path, ffmpeg):
    def made(name, options, *inputs):
        names = {"picture": "picture.mov"}
        return ffmpeg(options, tmp_path / name, *(parts / names.get(part, f"{part}.wav") for part in inputs))

    return made


@pytest.fixture
def run(subtitler):
    return lambda *inputs: [subtitler.run(job) for job in subtitler.plan(inputs)]


def starts(result):
    assert result.error is None
    return pytest.approx([cue.start_ms / 1000 for cue in jiboo.Document.open(result.json).cues], abs=0.3)


LATE = "-af asetpts=PTS+4/TB -c:v copy"
SURROUND = "[0][1]amerge,pan=5.1|FC=c0|FL=c1|FR=c1|BL=c1|BR=c1"
VARIABLE = "-vf select=lt(t\\,3)+not(mod(n\\,15)) -fps_mode vfr"


@pytest.mark.parametrize(
    ("name", "options", "inputs", "late_s"),
    [
        ("plain.mp4", "-c:v copy", "picture speech", 0),
        ("plain.wav", "", "speech", 0),
        ("late.mkv", f"{LATE} -c:a flac", "picture speech", 4),
        ("late.ts", f"{LATE} -c:a mp2 -output_ts_offset 3600", "picture speech", 4),
        ("dropout.ts", "-af aselect=not(between(t\\,6\\,19)) -c:v copy -c:a mp2", "picture speech", 0),
        ("clock-wrap.ts", "-c:v copy -c:a mp2 -output_ts_offset 95433", "picture speech", 0),
        ("opposite-phase.wav", "-af pan=stereo|c0=c0|c1=-1*c0", "speech", 0),
        ("right-only.wav", "-af pan=stereo|c1=c0", "speech", 0),
        ("quiet.wav", "-af volume=-32dB", "speech", 0),
        ("surround.mka", f"-filter_complex {SURROUND} -c:a ac3", "speech music", 0),
        ("variable-rate.mp4", VARIABLE, "picture speech", 0),
        ("slides.mp4", "-r 0.5", "picture speech", 0),
    ],
)
def test_two_sentences_are_two_cues_on_the_pictures_clock(make, run, name, options, inputs, late_s):
    (result,) = run(make(name, options, *inputs.split()))
    assert starts(result) == [1 + late_s, 20 + late_s]
    assert result.audio == ""


@pytest.mark.parametrize(
    ("name", "codec", "inputs", "said"),
    [
        ("second.mkv", "flac", "music speech", "track 2 of 2"),
        ("four-mono.mxf", "pcm_s24le", "silence silence speech speech", "track 3 of 4"),
    ],
)
def test_the_dialogue_track_is_found_and_named(make, run, name, codec, inputs, said):
    maps = " ".join(f"-map {n}" for n in range(len(inputs.split()) + 1))
    (result,) = run(make(name, f"{maps} -t 27 -c:v mpeg2video -c:a {codec}", "picture", *inputs.split()))
    assert starts(result) == [1, 20]
    assert result.audio.startswith(said)


@pytest.mark.parametrize(
    ("name", "start", "second"),
    [
        ("drop-frame.mov", "00:59:50;00", "01:00:10;00"),
        ("drop-frame.mxf", "10:00:00;00", "10:00:20;00"),
        ("every-label.mkv", "00:59:50:00", "01:00:10:00"),
    ],
)
def test_timecode_counts_from_the_files_own(make, name, start, second):
    video = make(name, f"-c:v mpeg2video -c:a pcm_s16le -timecode {start}", "picture", "speech")
    (result,) = jiboo.subtitle(video, formats=["csv"])
    _, row = csv.DictReader(result.written[0].read_text("utf-8-sig").splitlines())
    rate = jiboo.Document.open(result.json).frame_rate
    found, expected = (Timecode.parse(label, rate) for label in (row["start"], second))
    assert found.drop_frame == expected.drop_frame and abs(found.frame - expected.frame) <= 9


@pytest.mark.parametrize("sound", ["silence", "music"])
def test_no_speech_is_no_cue_and_no_failure(make, monkeypatch, capsys, sound):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    source = make("a.wav", "", sound)
    assert main(["subtitle", str(source)]) == 0
    assert "heard no speech" in capsys.readouterr().out
    assert sorted(path.name for path in source.parent.iterdir()) == ["a.jiboo.json", "a.wav"]


def test_bad_files_are_named_and_the_batch_goes_on(make, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)
    make("a.mp4", "-c copy", "picture")
    whole = make("c.mp4", "-c:v copy", "picture", "speech").read_bytes()
    (tmp_path / "b.mp4").write_bytes(whole[: len(whole) // 2])
    assert main(["subtitle", "."]) == 1
    silent, truncated = capsys.readouterr().err.splitlines()
    assert silent == "jiboo: a.mp4: has no audio track" and truncated.startswith("jiboo: b.mp4: is truncated")
    assert [path.name for path in tmp_path.glob("*.srt")] == ["c.nan-zh.srt"]


def test_an_awkward_name_works_everywhere(make, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)
    stem = "-第1集 [台語], it's: 100%".replace(":", ":" * (os.name != "nt"))
    make(f"{stem}.mp4", "-t 5 -c:v copy", "picture", "speech")
    assert main(["subtitle", f"{stem}.mp4", "--mux", "--burn"]) == 0
    ends = {path.name.removeprefix(stem) for path in tmp_path.iterdir()}
    assert {".nan-zh.srt", ".nan-zh.mux.mp4", ".nan-zh.burn.mp4"} < ends


def test_videos_with_one_stem_get_a_set_each(make, run, tmp_path):
    make("ep1.mkv", f"{LATE} -c:a flac", "picture", "speech")
    make("ep1.mp4", "-c:v copy", "picture", "speech")
    assert list(map(starts, run(tmp_path))) == [[5, 24], [1, 20]]


def test_a_guides_encoding_changes_nothing(parts, run, tmp_path, write_srt):
    rows, written = [{"start_ms": 1000, "end_ms": 3000, "translation": "許先生的功課蓋好了"}], set()
    for encoding in ("utf-8", "big5", "utf-16"):
        write_srt(tmp_path / f"{encoding}.srt", rows, encoding=encoding)
        (result,) = run(shutil.copy(parts / "speech.wav", tmp_path / f"{encoding}.wav"))
        written.add(result.written[0].read_text("utf-8"))
    assert len(written) == 1 and "許先生的功課蓋好了" in written.pop()
