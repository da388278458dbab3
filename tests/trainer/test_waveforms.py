import numpy as np
import torch

from jiboo import features
from jiboo_trainer.waveforms import waveform


def test_the_sound_has_the_magnitudes_that_were_asked_for_frame_by_frame():
    seconds = np.arange(8000) / 16_000
    voice = sum(np.sin(2 * np.pi * n * (120 + 90 * seconds) * seconds) / n for n in range(1, 20))
    voice = (voice * (np.sin(40 * seconds) > 0)).astype(np.float32)
    wanted = np.abs(features.spectrum(features.windows(voice, 50)))
    torch.manual_seed(0)
    made, silent = waveform(torch.from_numpy(np.stack([wanted, 0 * wanted]))).numpy()
    found = np.abs(features.spectrum(features.windows(made, 50)))
    assert len(made) == len(voice) and not silent.any()
    assert np.linalg.norm(found - wanted) < 0.15 * np.linalg.norm(wanted)
