from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from jiboo.errors import UsageError
from jiboo.pack import Pack
from jiboo.recogniser import Span
from jiboo.recognisers import language
from jiboo.whisper.unaligned import UnalignedRecogniser
from jiboo.whisper.writer import Stamp, Writing

TONE, QUIET = np.sin(np.arange(16_000, dtype=np.float32) / 5) / 4, np.zeros(8000, np.float32)
SPAN = Span(5000, np.concatenate([QUIET, TONE, QUIET, TONE, QUIET]))


def heard(text, stamps=(), longest_ms=30_000):
    writer = SimpleNamespace(
        longest_ms=longest_ms, takes_guide=False, write=lambda *_: Writing(text, -0.1, stamps)
    )
    return UnalignedRecogniser(writer, Pack(Path(), "", "en", {})).recognise([SPAN], [()])[0].words


def times(words):
    return [(word.text, word.start_ms, word.end_ms) for word in words]


def test_words_are_spread_over_the_voice_and_not_over_its_pauses():
    assert times(heard(" Good, fine.")) == [("Good,", 5500, 6500), ("fine.", 7000, 8000)]


def test_a_models_own_times_lose_the_silence_in_them():
    stamps = Stamp(" A", 0, 1600, 0.5), Stamp(" [music]", 1600, 1600, 1), Stamp(" longer", 1600, 3500, 0.9)
    first, second = words = heard("", stamps)
    assert times(words) == [("A", 5500, 6500), ("longer", 7000, 8000)]
    assert (first.characters[0].confidence, second.characters[0].confidence) == (0.5, 0.9)


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("anak anak anak main 1000000", "anak anak anak main 1000000"),
        ("ދެން <|dv|>ދެން\ufffd ♪", "ދެން ދެން"),
        ("so " + "go on " * 9, "so go on"),
        ("Yes. Subtitles by the Amara.org community", "Yes."),
        ("(laughs)", ""),
    ],
)
def test_only_what_nobody_said_is_taken_out(written, kept):
    assert " ".join(word.text for word in heard(written)) == kept


def test_a_long_span_is_cut_in_a_pause():
    assert times(heard("one", longest_ms=2500)) == [("one", 5500, 6500), ("one", 7000, 8000)]


def test_a_model_writes_any_language_by_code_or_name():
    assert list(map(language, ("EN", "div", "Thai", "nan", "pt_br"))) == [
        "en",
        "dv",
        "th",
        "hokkien",
        "pt-BR",
    ]
    with pytest.raises(UsageError, match="cmn for Mandarin speech"):
        language("zh")
