import numpy as np
import pytest

from jiboo.downmix import Downmix

VOICE, OTHER = np.random.default_rng(0).normal(0, 0.1, (2, 16_000)).astype(np.float32)


def mix(*channels, centre=None):
    return Downmix(centre)(np.stack(channels, axis=1))


def share(mixed, signal):
    return abs(mixed @ signal / (signal @ signal))


def test_two_microphones_are_both_heard():
    mixed = mix(VOICE, OTHER)
    assert [share(mixed, VOICE), share(mixed, OTHER)] == pytest.approx([0.5, 0.5], abs=0.02)


def test_surround_favours_the_centre():
    mixed = mix(OTHER, OTHER, VOICE, 0 * OTHER, OTHER, OTHER, centre=2)
    assert share(mixed, VOICE) > 0.95 and share(mixed, OTHER) < 0.1


def test_polarity_holds_when_the_louder_channel_changes():
    downmix = Downmix()
    for left, right in [(1.01, -0.99), (0.99, -1.01)]:
        assert downmix(np.stack([left * VOICE, right * VOICE], axis=1)) == pytest.approx(VOICE, abs=1e-6)


def test_a_change_of_weights_makes_no_click():
    downmix, level = Downmix(), np.ones(1000, np.float32)
    blocks = [downmix(np.stack([level, right * level], axis=1)) for right in (0, 0.1)]
    assert np.abs(np.diff(np.concatenate(blocks))).max() < 0.01


def test_samples_that_are_not_numbers_become_silence():
    assert mix(np.array([np.nan, 0.5, np.inf], np.float32)).tolist() == [0, 0.5, 0]
