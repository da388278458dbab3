import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from jiboo.separation import spectra


def voice(length, hertz):
    return np.float32(np.sin(2 * np.pi * hertz * np.arange(length) / 16_000) * np.hanning(length))


@given(st.integers(2000, 20_000), st.integers(100, 7000))
def test_a_spectrum_gives_its_sound_back(length, hertz):
    samples = voice(length, hertz)
    np.testing.assert_allclose(spectra.synthesise(spectra.analyse(samples), length), samples, atol=1e-3)


def test_torch_synthesises_as_numpy_does():
    amplitudes = spectra.analyse(np.stack([voice(5000, 200), voice(5000, 900)]))
    trainers = spectra.synthesise(torch.from_numpy(amplitudes), 5000, torch)
    np.testing.assert_allclose(trainers, spectra.synthesise(amplitudes, 5000), atol=1e-5)
