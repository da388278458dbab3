from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jiboo.live.captioner import Captioner
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline
from jiboo.recogniser import Character, Hypothesis, Word
from jiboo.scoring import character_error_rate, letters
from jiboo.speech import WINDOW


def caption(captioner, audio, block=2 * WINDOW, looks_every=1):
    """Each cue with the time at which it was made, on the audio's clock, and the partial texts."""
    made, partials = [], []
    for number, at in enumerate(range(0, len(audio), block), 1):
        cues = captioner.hear(audio[at : at + block])
        if captioner.wants_look and not number % looks_every:
            cues += captioner.look()
            partials += filter(None, [captioner.partial])
        made += [(cue, captioner.now_ms) for cue in cues]
    return made + [(cue, captioner.now_ms) for cue in captioner.skip()], partials


def text_of(cues):
    return letters("".join(cue.text for cue in cues))


@pytest.fixture(scope="module")
def speech(read_aloud):
    return read_aloud(slice(60, 180, 40))


@pytest.mark.parametrize("has_music", [False, True])
def test_real_speech_is_final_soon_and_reads_as_it_does_offline(pipeline, speech, music, has_music):
    audio, rows = speech
    if has_music:
        bed = music[0][-len(audio) :]
        audio = audio + bed * (audio[np.abs(audio) > 0.01].std() / bed.std() / 3)
    made, partials = caption(Captioner(pipeline), audio)
    cues = [cue for cue, _ in made]
    for row in rows:
        assert any(row["end_ms"] < at_ms < row["end_ms"] + 800 for _, at_ms in made)
        assert any(abs(cue.start_ms - row["start_ms"]) < 200 for cue in cues)
        assert any(row["start_ms"] < partial.end_ms < row["start_ms"] + 700 for partial in partials)
    assert all(cue.roman and cue.translation for cue in cues)
    assert character_error_rate([(text_of(pipeline.cues([audio])), text_of(cues))]) <= 15


def test_the_detector_hears_small_blocks_as_it_hears_a_file(pipeline, speech):
    audio, listener = speech[0][: 300 * WINDOW], pipeline.detector.listener()
    small = [listener.hear(block) for block in np.split(audio, 100)]
    whole = [probabilities for _, probabilities in pipeline.detector.listen([audio])]
    np.testing.assert_allclose(np.concatenate(small), np.concatenate(whole), atol=1e-3)


def test_a_gap_ends_the_open_cue_and_moves_the_clock(pipeline, speech):
    (audio, (row, *_)), captioner = speech, Captioner(pipeline)
    sentence = audio[16 * (row["start_ms"] - 300) : 16 * (row["end_ms"] + 50)]
    first = captioner.hear(sentence) + captioner.skip(3600 * 16_000)
    second = captioner.hear(sentence) + captioner.skip()
    assert text_of(first) == text_of(second) != ""
    assert second[0].start_ms - first[0].start_ms == pytest.approx(3_600_000 + len(sentence) / 16, abs=20)


class Script:
    """A detector and a recogniser that hear given words, each made of characters that occur only once."""

    takes_guide = False

    def __init__(self, shapes):
        self.words, self.spans, now_ms, code = [], [], 500, 0x5000
        for count, length_ms, pause_ms in shapes:
            starts = range(now_ms, now_ms + count * length_ms, length_ms)
            characters = (Character(chr(code + n), at, at + length_ms, 0.9) for n, at in enumerate(starts))
            self.words.append(Word(tuple(characters), "-".join(["la"] * count)))
            now_ms, code = starts.stop + pause_ms, code + count
        self.audio = np.zeros(16 * (now_ms + 1000), np.float32)
        for word in self.words:
            self.audio[16 * word.start_ms : 16 * word.end_ms] = 1

    def recognise(self, spans, guides):
        self.spans.append(span := spans[0])
        heard = []
        for word in self.words:
            if inside := [
                c for c in word.characters if span.start_ms <= c.start_ms < c.end_ms <= span.end_ms
            ]:
                heard.append(Word(tuple(inside), "-".join(["la"] * len(inside))))
        return [Hypothesis(tuple(heard))]

    def captioner(self, has_music):
        listener = SimpleNamespace(hear=lambda audio: np.maximum(audio[::WINDOW], has_music))
        pipeline = Pipeline(Pack.open())
        pipeline.recogniser, pipeline.detector = self, SimpleNamespace(listener=lambda: listener)
        pipeline.translator = SimpleNamespace(translate=lambda text, glossary: text)
        return Captioner(pipeline)


SHAPES = st.lists(
    st.tuples(st.integers(1, 3), st.integers(150, 300), st.sampled_from([0, 0, 0, 0, 100, 300, 450, 3000])),
    min_size=1,
    max_size=30,
)


@settings(max_examples=30)
@given(SHAPES, st.booleans(), st.sampled_from([1, 20]))
def test_every_character_is_in_one_cue_and_no_cues_overlap(shapes, has_music, looks_every):
    script = Script(shapes)
    cues = [cue for cue, _ in caption(script.captioner(has_music), script.audio, looks_every=looks_every)[0]]
    assert text_of(cues) == "".join(word.text for word in script.words)
    assert all(cue.roman.lower().count("la") == len(cue.characters) for cue in cues)
    assert all(cue.start_ms < cue.end_ms < following.start_ms for cue, following in pairwise(cues))
    assert not any({"line_length", "max_duration"} & set(cue.broken_rules) for cue in cues)


def test_speech_without_a_pause_is_committed_as_it_goes_from_a_bounded_window():
    script = Script([(2, 200, 0)] * 150)
    made, _ = caption(script.captioner(False), script.audio)
    assert len(made) >= 300 // 16
    assert max(at_ms - cue.characters[-1].end_ms for cue, at_ms in made) <= 1000
    assert max(span.end_ms - span.start_ms for span in script.spans) < 7000


def test_a_slow_recogniser_hears_each_cue_once_and_its_aligner_does_the_rest(monkeypatch):
    slow, quick = Script([(2, 200, 0)] * 30), Script([(2, 200, 0)] * 30)
    for module in ("pipeline", "live.captioner"):
        monkeypatch.setattr(f"jiboo.{module}.quickest", lambda _: quick)
    made, partials = caption(slow.captioner(False), slow.audio)
    assert len(slow.spans) == len(made) < len(partials)
    assert all(span.end_ms <= following.start_ms for span, following in pairwise(slow.spans))
    assert text_of(cue for cue, _ in made) == "".join(word.text for word in slow.words)
