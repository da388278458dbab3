from copy import copy
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from jiboo import dialogue
from jiboo.feeds import parse, spell
from jiboo.media import Media
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline

LENGTH = 30 * 16_000


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Pack.open())


@pytest.fixture(scope="module")
def sounds(data, sentences, music):
    samples, rows = sentences
    lines = [samples[row["start_ms"] * 16 : row["end_ms"] * 16] for row in rows]
    dubs = sorted((data / "languages" / "zh-TW").glob("*.opus"))[: len(lines)]
    dubs = [np.concatenate(list(Media.open(path).audio())) for path in dubs]
    dubs = [dub[np.argmax(np.abs(dub) > np.abs(dub).max() / 10) :] for dub in dubs]

    def laid(clips, places=range(6)):
        sound = np.zeros(LENGTH)
        for place in places:
            clip = clips[place][:64_000]
            sound[8000 + place * 80_000 :][: len(clip)] = clip / clip.std() / 20
        return sound

    bits = np.random.default_rng(0).integers(2, size=LENGTH // 8)
    left, right = (piece[:LENGTH] / piece.std() / 50 for piece in music)
    hokkien, host, guest = laid(lines), laid(lines, (0, 2, 4)), laid(lines, (1, 3, 5))
    return {
        "hokkien": hokkien,
        "mandarin": laid(dubs),
        "music": left,
        "effects": right,
        "mix-left": hokkien + left,
        "mix-right": hokkien + right,
        "host": host,
        "guest": guest,
        "near-host": host + np.roll(guest, 90) / 5,
        "near-guest": guest + np.roll(host, 90) / 5,
        "silence": np.zeros(LENGTH),
        "tone": np.sin(np.arange(LENGTH) * np.pi / 8) / 8,
        "timecode": (np.cumsum(np.c_[np.ones_like(bits), bits]) % 2 - 0.5).repeat(4) / 3,
    }


@pytest.fixture
def media(sounds, tmp_path, write_media, ffmpeg):
    """Tracks are parted by spaces, and a track's channels by commas."""

    def make(tracks, options="-c:a flac", name="a.mka", repeats=1):
        files = []
        for number, track in enumerate(tracks.split()):
            rows = np.tile([sounds[channel] for channel in track.split(",")], repeats)
            files.append(write_media(tmp_path / f"{number}.wav", rows, layout=f"{len(rows)}c"))
        maps = " ".join(f"-map {number}" for number in range(len(files)))
        return Media.open(ffmpeg(f"{maps} {options}", tmp_path / name, *files))

    return make


@pytest.mark.parametrize(
    ("tracks", "chosen"),
    [
        ("tone,tone music,effects mix-left,mix-right", "3"),
        ("timecode silence hokkien", "3"),
        ("timecode,hokkien", "1:2"),
        ("hokkien,music", "1:1"),
        ("mandarin hokkien", "2"),
        ("hokkien mandarin", "1"),
        ("mandarin,hokkien", "1:2"),
        ("hokkien,mandarin", "1:1"),
        ("host,guest", "1"),
        ("near-host,near-guest", "1"),
        ("host guest", "1+2"),
        ("host,silence,guest,silence,silence,silence", "1:1+1:3"),
        ("music,effects,hokkien,silence,music,effects", "1"),
        ("tone music", "2"),
        ("silence silence", "1"),
    ],
)
def test_the_hokkien_dialogue_is_found(media, pipeline, tracks, chosen):
    assert spell(dialogue.choose(media(tracks), pipeline).feeds) == chosen


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "mp2"), ("a.mov", "pcm_s16le"), ("a.mka", "flac")])
def test_a_long_file_is_judged_by_excerpts(media, pipeline, name, codec):
    detector = Mock(wraps=pipeline.detector)
    long = media("tone hokkien", f"-c:a {codec}", name, repeats=7)
    watched = copy(pipeline)
    watched.detector = detector
    assert spell(dialogue.choose(long, watched).feeds) == "2"
    assert max(len(call.args[0][0]) for call in detector.spans.call_args_list) <= 48 * 16_000


@pytest.mark.parametrize("tracks", ["hokkien", "hokkien,hokkien", "silence,hokkien"])
def test_an_ordinary_file_needs_no_model(media, tracks):
    ordinary = media(tracks)
    assert dialogue.choose(ordinary, None) == (ordinary.feeds, "")


def test_wide_stereo_needs_no_recogniser(media, pipeline):
    wide = media("mix-left,mix-right")
    deaf = SimpleNamespace(detector=pipeline.detector, languages=pipeline.languages)
    assert dialogue.choose(wide, deaf) == (wide.feeds, "")


def test_commentary_is_passed_over(media, pipeline):
    described = media("host mix-left", "-c:a flac -disposition:a:0 default+comment")
    assert spell(dialogue.choose(described, pipeline).feeds) == "2"


def test_named_feeds_are_decoded_in_step(media, sounds):
    two = media("host,music guest")
    mixed = np.concatenate(list(two.using(parse("left+2")).audio()))
    assert np.abs(mixed - sounds["hokkien"]).max() < 0.001
