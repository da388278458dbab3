from dataclasses import replace

import numpy as np
import pytest

from jiboo.recogniser import Character, Span, Word
from jiboo.voices.prints import Printer
from jiboo.voices.turns import Turns, carried


def say(speakers, start_ms=0):
    """A word of 300 ms for each letter, in that letter's voice, with no pause."""
    times = (start_ms + 300 * at for at in range(len(speakers)))
    words = [Word((Character("茶", ms, ms + 300, 1.0),), "") for ms in times]
    voices = np.eye(64)[[ord(each) % 64 for each in speakers]]
    return words, voices + np.random.default_rng(start_ms).normal(0, 0.08, voices.shape)


def turns(words):
    return [at for at, word in enumerate(words) if word.opens_turn]


@pytest.mark.parametrize(
    ("speakers", "expected"),
    [("a" * 30, []), ("aaaaabbbbb", [5]), ("aaaabbaaaaccc", [4, 6, 10]), ("aaaaabaaaaa", []), ("a", [])],
)
def test_a_turn_starts_with_the_other_voice_unless_it_is_too_brief_to_judge(speakers, expected):
    assert turns(Turns().marked(*say(speakers))) == expected


@pytest.mark.parametrize(
    ("then", "gap_ms", "expected"), [("bbbb", 0, [0]), ("aaaa", 0, []), ("bbbb", 3000, [])]
)
def test_a_span_is_compared_with_the_one_before(then, gap_ms, expected):
    finder = Turns()
    finder.marked(*say("bbbbaaaa"))
    assert finder.marked([], np.empty((0, 64))) == []
    assert turns(finder.marked(*say(then, 2400 + gap_ms))) == expected


def test_turns_carry_over_to_words_that_are_divided_otherwise():
    heard = Turns().marked(*say("aaaabbbb"))

    def in_pairs(words):
        words = [replace(word, turn=0) for word in words]
        return map(Word.joined, words[::2], words[1::2])

    assert turns(carried(heard, in_pairs)) == [2]


def test_prints_do_not_depend_on_the_level_and_survive_silence_and_words_beyond_the_span():
    printer, words = Printer(), say("aaaa")[0]
    noise = np.random.default_rng(0).normal(0, 0.1, 12_000).astype(np.float32)
    loud, quiet, silent = (printer.words(Span(0, noise * gain), words) for gain in (1, 1e-3, 0))
    assert loud[:2].any() and np.allclose(loud, quiet, atol=1e-3)
    assert np.isfinite(silent).all() and not loud[-1].any()
