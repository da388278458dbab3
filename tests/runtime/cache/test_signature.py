from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jiboo.cache.signature import Signature, keys, powers


def signed(samples):
    return Signature.of(samples, powers(samples))


@settings(max_examples=20)
@given(number=st.integers(0, 5), offset=st.integers(0, 5000), gain=st.sampled_from([-1, 0.01, 0.5, 4]))
def test_a_recording_is_placed_to_the_sample_at_any_offset_and_gain(clips, number, offset, gain):
    clip = clips[number]
    again = np.pad(clip, (offset, 0)) * np.float32(gain)
    kept, sought = keys(powers(clip)).kept, keys(powers(again)).sought
    guesses = sorted(sought[key] - at for key, at in kept.items() if key in sought)
    assert signed(clip).place(again, guesses[len(guesses) // 2]) == offset
    assert signed(clip).difference(again, offset) < 0.25


@pytest.mark.parametrize("codec", ["aac", "libopus", "libmp3lame"])
def test_another_encoding_is_the_same(clips, recoded, codec):
    again = recoded(clips[0] / 2, codec)
    assert keys(powers(clips[0])).kept.keys() & keys(powers(again)).sought.keys()
    assert signed(clips[0]).difference(again, signed(clips[0]).place(again, 600)) < 1


@pytest.mark.parametrize("music_level", [0, 0.5, 1])
def test_one_changed_syllable_is_not_the_same(clips, music, music_level):
    rng = np.random.default_rng(0)
    for clip, other in permutations(clips[:4], 2):
        bed = music[0][100_000:][: len(clip)]
        bed = bed * np.float32(music_level * clip.std() / bed.std())
        at, source = (
            rng.choice(np.flatnonzero(np.abs(each[1000:-1000]) > each.max() / 3)) for each in (clip, other)
        )
        changed, fade = clip.copy(), np.minimum(np.hanning(2000) * 4, 1)
        changed[at : at + 2000] = clip[at : at + 2000] * (1 - fade) + other[source : source + 2000] * fade
        assert signed(clip + bed).difference(changed + bed, 0) > 1.2


def test_a_loud_noise_does_not_hide_quiet_speech(clips):
    bang = np.random.default_rng(0).normal(0, 0.3, 8000).astype(np.float32)
    first, second = (np.concatenate([bang, clip[:16_000] / 100]) for clip in clips[:2])
    assert signed(first).difference(second, 0) > 2


def test_other_sentences_and_silence_are_not_even_placed(clips):
    for clip, other in permutations([*clips, np.zeros(20_000, np.float32)], 2):
        assert signed(clip).place(other, 0) is None
