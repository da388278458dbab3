import numpy as np
import pytest

from jiboo.letters.decoder import LetterDecoder, Weights
from jiboo.orthography import KIND, ROLE, Orthography
from jiboo.pack import MANIFEST, Component, Pack
from jiboo.recogniser import Character, Hypothesis, Word
from jiboo.speech import WINDOW, Listener, SpeechDetector
from jiboo.timecode import timestamp

STEP_MS, LETTER_MS = 20, 60


class Loudness(SpeechDetector):
    """Takes any sound for speech."""

    def __init__(self, _):
        pass

    def listener(self):
        def hear(samples):
            padded = np.pad(samples, (0, -len(samples) % WINDOW)).reshape(-1, WINDOW)
            return (np.abs(padded).max(axis=1) > 0.01).astype(np.float32)

        return type("Ear", (Listener,), {"hear": staticmethod(hear)})(None)


class Talk:
    """A recording of some sentences, and a pack whose model hears each letter of them at its time."""

    def __init__(self, folder, code, sentences, pauses_ms):
        self.sentences, self.times, self.letters, now = sentences, [], [], 1000
        for sentence, pause_ms in zip(sentences, pauses_ms, strict=False):
            start = now
            for letter in sentence:
                self.letters += [(now, letter)] * (letter != "_")
                now += 300 if letter == "_" else LETTER_MS
            self.times.append((start, now))
            now += pause_ms
        self.samples = np.zeros(16 * now, np.float32)
        for start, end in self.times:
            self.samples[16 * start : 16 * end] = np.sin(np.arange(16 * (end - start)) / 5) / 4
        self.alphabet = ["", *sorted({letter for _, letter in self.letters} | {" "})]
        self.orthography = Orthography.for_code(code)
        self.pack, self.language = folder / f"{code}-pack", code
        self.pack.mkdir(exist_ok=True)
        (self.pack / "orthography.toml").write_text(self.orthography.toml(), "utf-8")
        component = Component.of(self.pack, "orthography.toml", KIND, "CC0")
        components = {ROLE: component, "speech_detector": component}
        components |= {"lexicon": component} if self.orthography.han else {}
        (self.pack / MANIFEST).write_text(Pack(self.pack, f"{code}-pack", code, components).manifest())

    takes_guide, unreadable_terms = False, ()

    def recognise(self, spans, guides):
        return [self._han(span) if self.orthography.han else self._letters(span) for span in spans]

    def _during(self, span):
        return [(ms, letter) for ms, letter in self.letters if span.start_ms <= ms < span.end_ms - LETTER_MS]

    def _letters(self, span):
        odds = np.full(((span.end_ms - span.start_ms) // STEP_MS, len(self.alphabet)), -12, np.float32)
        odds[:, 0] = 0
        for ms, letter in self._during(span):
            odds[(ms - span.start_ms) // STEP_MS, [0, self.alphabet.index(letter)]] = -12, 0
        return LetterDecoder(self.alphabet, STEP_MS, None, Weights(beam=1), self.orthography).decode(
            odds, span.start_ms
        )

    def _han(self, span):
        readings = {"𠊎": "ngài", "愛": "oi", "食": "sṳ̍t", "飯": "fan", "去": "hi", "好": "hó"}
        return Hypothesis(
            tuple(
                Word((Character(letter, ms, ms + LETTER_MS, 0.9),), readings[letter])
                for ms, letter in self._during(span)
            )
        )

    def guide(self, path, lines, late_ms=0):
        blocks = (
            f"{n}\n{' --> '.join(timestamp(ms + late_ms, ',') for ms in times)}\n{line}\n\n"
            for n, (times, line) in enumerate(zip(self.times, lines, strict=True), 1)
        )
        path.write_text("".join(blocks), "utf-8")
        return path


@pytest.fixture
def talk(tmp_path, monkeypatch, write_media):
    """Writes ep.wav, or a video, in the current folder. In a sentence, _ is a short pause."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jiboo.pipeline.SpeechDetector", Loudness)

    def make(code, *sentences, name="ep.wav", pauses_ms=(1500,) * 99):
        made = Talk(tmp_path, code, sentences, pauses_ms)
        monkeypatch.setattr("jiboo.pipeline.open_recogniser", lambda *_: made)
        picture_s = len(made.samples) / 16_000 if not name.endswith(".wav") else 0
        made.media = write_media(tmp_path / name, made.samples, picture_s=picture_s)
        return made

    return make
