import numpy as np
import pytest

from jiboo import features


def mel(samples, bands=80):
    return features.log_mel(features.spectrum(features.windows(samples, len(samples) // features.HOP)), bands)


@pytest.fixture
def samples():
    return np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32) * np.linspace(
        0, 1, 16_000, dtype="f4"
    )


@pytest.mark.parametrize("bands", [80, 128])
def test_they_are_whispers_features_apart_from_the_level(samples, bands):
    from transformers import WhisperFeatureExtractor

    theirs = WhisperFeatureExtractor(bands)(samples, sampling_rate=16_000).input_features[0].T[:100]
    assert np.ptp((mel(samples, bands) - theirs)[2:-2]) < 1e-3


def test_the_level_does_not_matter(samples):
    assert np.allclose(mel(samples), mel(samples / 1000), atol=0.02)


def test_torch_gives_the_same(samples):
    import torch

    windows = torch.from_numpy(features.windows(samples, 100).copy())
    assert np.allclose(
        features.log_mel(features.spectrum(windows, torch), 80, torch), mel(samples), atol=1e-4
    )


def test_silence_is_finite():
    assert np.isfinite(mel(np.zeros(1600, np.float32))).all()
