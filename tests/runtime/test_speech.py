from itertools import cycle, islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.media import Media
from jiboo.pack import Pack
from jiboo.speech import LONGEST, WINDOW, SpeechDetector, find_spans

RATE = 16_000


def read(path):
    return np.concatenate(list(Media.open(path).audio()))


@pytest.fixture(scope="module")
def detector():
    return SpeechDetector(Pack.open().path("speech_detector"))


@pytest.fixture(scope="module")
def talk(data):
    """Eight sentences with silence between them, and the samples at which each starts and ends."""
    parts, places = [], []
    for number in range(0, 400, 50):
        clip = read(data / f"sentences/clips/dev-{number:03}.opus")
        first, *_, last = np.flatnonzero(np.abs(clip) > 0.1 * np.abs(clip).max())
        start = sum(map(len, parts)) + 2 * RATE
        places.append((start + first, start + last))
        parts += [np.zeros(2 * RATE, np.float32), 0.05 * clip / clip[first:last].std()]
    return np.concatenate(parts), places


@pytest.fixture(scope="module")
def music(data):
    tracks = [read(path)[10 * RATE : 30 * RATE] for path in sorted((data / "music/train").glob("*.opus"))[:3]]
    return np.concatenate([0.05 * track / track.std() for track in tracks])


def bounds(spans):
    return [(span.start_ms, span.end_ms) for span in spans]


def covered(spans, length):
    mask = np.zeros(length, bool)
    for span in spans:
        mask[span.start_ms * 16 : span.end_ms * 16] = True
    return mask


@pytest.mark.parametrize("gain", [1, 0.003, 8])
def test_speech_is_found_at_any_level_and_silence_is_left_out(detector, talk, gain):
    audio, places = talk
    mask = covered(detector.spans([audio * gain]), len(audio))
    assert np.mean(np.concatenate([mask[start:end] for start, end in places])) > 0.97
    assert all(mask[start] and mask[end] and not mask[start - RATE] for start, end in places)


def test_speech_is_found_over_music(detector, talk, music):
    audio, places = talk
    mask = covered(detector.spans([audio + 0.56 * np.resize(music, len(audio))]), len(audio))
    assert all(mask[start:end].mean() > 0.9 for start, end in places)


def test_music_alone_is_mostly_left_out(detector, music):
    assert covered(detector.spans([music]), len(music)).mean() < 0.1


@pytest.mark.parametrize("length", [0, 1, 511, 5 * RATE])
def test_silence_has_no_spans(detector, length):
    assert bounds(detector.spans([np.zeros(length, np.float32)])) == []


def test_the_size_of_the_blocks_changes_nothing_and_they_are_not_written_to(detector, talk):
    audio = talk[0].copy()
    audio.flags.writeable = False
    whole = list(detector.spans([audio]))
    blocks = np.split(audio, np.cumsum(list(islice(cycle([1, 0, 511, 160, 40_000, 513]), 90))))
    for span, same in zip(detector.spans(blocks), whole, strict=True):
        assert span.start_ms == same.start_ms and np.array_equal(span.samples, same.samples)
    assert len(whole) >= 8


def test_a_sample_that_is_not_a_number_does_not_deafen_it(detector, talk):
    damaged = talk[0].copy()
    damaged[[100, 200]] = np.nan, np.inf
    assert bounds(detector.spans([damaged])) == bounds(detector.spans([talk[0]]))


def test_unbroken_speech_is_cut_where_it_is_quiet(detector, talk):
    audio, places = talk
    minute = np.resize(np.concatenate([audio[start:end] for start, end in places]), 60 * RATE)
    cuts = [b.start_ms * 16 for a, b in pairwise(detector.spans([minute])) if a.end_ms == b.start_ms]
    assert len(cuts) >= 2
    assert all(minute[cut - 160 : cut + 160].std() < 0.1 * minute.std() for cut in cuts)


@given(
    st.lists(
        st.tuples(st.sampled_from([0.0, 0.2, 0.9]), st.integers(1, 30) | st.integers(400, 900)), max_size=10
    ),
    st.integers(1, 100),
    st.integers(0, WINDOW - 1),
)
def test_spans_hold_all_likely_speech_once_and_are_never_too_long(runs, batch, missing):
    speech = np.float32([probability for probability, windows in runs for _ in range(windows)])
    audio = np.random.default_rng(0).standard_normal(max(0, len(speech) * WINDOW - missing), np.float32)
    heard = [
        (audio[n * WINDOW : (n + batch) * WINDOW], speech[n : n + batch])
        for n in range(0, len(speech), batch)
    ]
    spans = list(find_spans(heard))
    assert all(a.end_ms <= b.start_ms for a, b in pairwise(spans))
    for span in spans:
        assert 0 < len(span.samples) <= LONGEST
        assert np.array_equal(span.samples, audio[span.start_ms * 16 :][: len(span.samples)])
    whole_ms = len(audio) // 16 * 16
    assert covered(spans, whole_ms)[speech.repeat(WINDOW)[:whole_ms] > 0.5].all()
