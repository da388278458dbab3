from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jiboo_trainer.corpora import Utterance, kept_apart, split
from jiboo_trainer.errors import TrainingError


def series(episodes, cast=lambda episode, cue: "", cues=25):
    return [
        Utterance(Path(f"{n}.mp4"), 9000 * cue, 9000 * cue + 900, speaker=cast(n, cue), episode=str(n))
        for n in episodes
        for cue in range(cues)
    ]


def shared(parts, name):
    return {getattr(each, name) for each in parts.train} & {getattr(each, name) for each in parts.dev}


@settings(max_examples=25)
@given(st.lists(st.integers(0, 10**6), min_size=4, max_size=24, unique=True), st.integers(2, 23))
def test_what_was_trained_on_never_enters_dev_as_the_corpus_grows(episodes, at_first):
    before, after = split(series(episodes[:at_first])), split(series(episodes))
    assert before.dev and not set(before.train) & set(after.dev) and not shared(after, "episode")
    assert set(split(series(episodes[::-1])).dev) == set(after.dev)


def test_speakers_are_kept_apart_across_episodes():
    parts = split(series(range(40), lambda episode, cue: f"{episode // 2}-{cue % 3}"))
    assert not shared(parts, "speaker") and not shared(parts, "episode") and len(parts.notes) == 1


def test_the_user_is_told_of_a_cast_that_recurs():
    parts = split(series(range(6), lambda episode, cue: str(cue % 3)))
    assert not shared(parts, "episode") and "Speakers could not be kept apart: 3 of the 3" in parts.notes[1]


def test_one_episode_gives_whole_minutes_and_says_so():
    parts = split(series([1], cues=200))
    assert not {each.start_ms // 60_000 for each in parts.dev} & {e.start_ms // 60_000 for e in parts.train}
    assert "Episodes could not be kept apart" in parts.notes[-1]


def test_clips_of_one_sentence_stay_together_and_dev_is_capped():
    parts = split([Utterance(Path(f"{n}.wav"), text=str(n // 4)) for n in range(4000)], most=100)
    assert len(parts.dev) == 100 and 3700 < len(parts.train) < 3900 and not shared(parts, "text")


def test_one_utterance_cannot_be_split():
    with pytest.raises(TrainingError, match="name one with `dev`"):
        split(series([1], cues=1))


def test_a_named_dev_episode_is_taken_out_of_training():
    assert kept_apart(series(range(3)), series([1])).train == series([0, 2])
