"""The built-in Demucs, on real speech and music."""

import json

import numpy as np
import pytest

import jiboo
from jiboo.cli import main
from jiboo.live import Final, Session
from jiboo.live.source import Source
from jiboo.pack import STARTER
from jiboo.scoring import character_error_rate
from jiboo.separation.masking import Masking
from jiboo.separation.music import si_sdr
from jiboo.separation.stage import BUILT_IN, Separation


@pytest.fixture(scope="module")
def spans(sentences):
    """With margins such as the detector leaves."""
    samples, rows = sentences
    return [samples[16 * row["start_ms"] - 2400 : 16 * row["end_ms"] + 2400] for row in rows]


def under(speech, music, decibels, level):
    return speech + np.resize(music, len(speech)) * np.float32(level / music.std() * 10 ** (-decibels / 20))


@pytest.fixture(scope="module")
def noisy(read_aloud, spans, music, write_media, tmp_path_factory):
    """A file and its text. The starter has heard this music, so it must be loud to cost much."""
    speech, rows = read_aloud(slice(5, None, 20))
    samples = under(speech, np.concatenate(music), -6, np.concatenate(spans).std())
    path = write_media(tmp_path_factory.mktemp("music") / "ep.mkv", samples / np.abs(samples).max())
    return path, "".join(row["text"] for row in rows)


@pytest.fixture
def separated(monkeypatch):
    """The length of each span that the model is given."""
    lengths, speech = [], Masking.speech
    monkeypatch.setattr(
        Masking, "speech", lambda self, given: lengths.append(len(given)) or speech(self, given)
    )
    return lengths


def test_it_is_under_ten_megabytes():
    assert sum(path.stat().st_size for path in BUILT_IN.iterdir()) < 10**7


def test_auto_leaves_clean_speech_as_it_is(spans):
    assert all(Separation.choose("auto").clean(span) is span for span in spans)


def gain(name, spans, background):
    separator = Separation.choose("on", name).separator
    pairs = [(under(span, background, 0, span.std()), span) for span in spans]
    return np.mean([si_sdr(separator.speech(mix), span) - si_sdr(mix, span) for mix, span in pairs])


def test_the_demucs_takes_music_away(spans, music):
    assert gain("small", spans, music[1][80_000:]) > 5


def test_the_filter_takes_steady_noise_away(spans):
    assert gain("spectral", spans, np.float32(np.random.default_rng(0).normal(size=160_000))) > 4


@pytest.mark.parametrize("name", ["small", "spectral"])
@pytest.mark.parametrize("length", [1, 384, 16_001])
@pytest.mark.parametrize("level", [0, 1e-6, 1e4])
def test_any_sound_keeps_its_length_and_stays_finite(name, length, level):
    samples = np.float32(np.random.default_rng(0).normal(0, level, length))
    for mode in "auto", "on":
        clean = Separation.choose(mode, name).clean(samples)
        assert clean.shape == samples.shape
        assert clean.dtype == np.float32
        assert np.isfinite(clean).all()


def test_by_default_music_is_separated_and_fewer_words_are_wrong(noisy, separated, tmp_path):
    path, said = noisy

    def error_rate(**options):
        (result,) = jiboo.subtitle(path, out=tmp_path, **options)
        heard = "".join(cue["text"] for cue in json.loads(result.json.read_bytes())["cues"])
        return character_error_rate([(said, heard)])

    off = error_rate(separate="off")
    assert not separated
    assert error_rate() < 0.9 * off
    assert separated


def test_live_separates_too(spans, music, separated, tmp_path, monkeypatch):
    source = Source()
    source.name, source.run = "test", lambda inflow: inflow.put(under(spans[0], music[0], 3, spans[0].std()))
    monkeypatch.setattr("jiboo.live.session._source", lambda *_: source)
    assert any(isinstance(event, Final) for event in Session("mic", out=tmp_path))
    assert separated


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--separate", "yes", "auto, on"),
        ("--separator", "smal", "small"),
        ("--separator", str(STARTER), "separator"),
    ],
)
def test_a_wrong_choice_is_named_before_any_work(make_video, tmp_path, capsys, option, value, message):
    assert main(["subtitle", str(make_video(tmp_path / "ep.mkv")), option, value]) in (1, 2)
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["ep.mkv"]


def test_a_separator_is_not_bundled_as_a_model_that_could_not_be_installed(tmp_path, capsys):
    assert main(["bundle", str(tmp_path / "stick"), "--model", str(BUILT_IN)]) == 1
    assert "has no recogniser" in capsys.readouterr().err
    assert not (tmp_path / "stick").exists()
