from types import SimpleNamespace

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo.features import HOP, WINDOW
from jiboo.hokkien import pronounce
from jiboo_trainer.augmentation import Augmenter
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.splicing import SpeechSet, Splicer

FRAMES = 3000
BANK = SimpleNamespace(speech=np.ones(FRAMES, bool), hurried_clock=np.arange(FRAMES, dtype=float))
SAMPLES = torch.randn(FRAMES * HOP + WINDOW, generator=torch.Generator().manual_seed(0))
SAMPLES[: 3 * HOP] = 0
WORDS = SpeechSet([Clip(3, 6, pronounce("a")), Clip(10, 90, pronounce("tâi-uân-uē"))], 2, words=True)
UNKNOWN = SpeechSet([Clip(100, FRAMES - 3)], 1)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_a_batch_follows_from_its_number_and_can_be_learnt(number):
    batch, again = (Splicer(BANK, [WORDS, UNKNOWN], [], 20, seed=1)[number] for _ in range(2))
    assert all(map(torch.equal, (*batch.scene, *batch[1:]), (*again.scene, *again[1:])))
    assert (batch.labels <= batch.scene.gain.count_nonzero(1) // FRAMES_PER_STEP).all()
    assert torch.equal(batch.labels < 0, (batch.scene.position > 95 * HOP).any(1))
    assert all(spectra.isfinite().all() for spectra in Augmenter(SAMPLES)(batch.scene))
