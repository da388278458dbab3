import numpy as np
import torch

from jiboo.pack import Pack
from jiboo_trainer.adapting import ears
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.sound_bank import SoundBank


def test_what_was_heard_before_is_given_even_when_there_is_no_time_for_more(
    write_media, tmp_path, monkeypatch
):
    monkeypatch.setattr(ears, "TOGETHER", 1)
    noise = write_media(tmp_path / "noise.wav", np.random.default_rng(0).uniform(-0.2, 0.2, 16_000))
    lines = [Utterance(noise, start_ms, start_ms + 200) for start_ms in range(0, 800, 200)]
    listener = ears.Ears(Pack.open(), SoundBank(lines), tmp_path, torch.device("cpu"))
    assert len(list(listener.groups(lines, lambda: True))) == 1
    assert len(list(listener.hear(lines[:3]))) == 3
    assert len(list(listener.groups(lines, lambda: True))) == 3
