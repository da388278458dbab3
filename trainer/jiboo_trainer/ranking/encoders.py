"""Transformers' speech models: the layers of an encoder, and Whisper's language identifier."""

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from jiboo import features
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo_trainer import ctc_encoders
from jiboo_trainer.guides.pretrained import opening
from jiboo_trainer.precision import quick_products


class Encoder:
    """Run without padding, as a CTC stage would run it."""

    def __init__(self, name: str, device: str) -> None:
        self._family, self._device = ctc_encoders.pretrained(name, None), device
        self._family.module.to(device).eval()

    @torch.inference_mode()
    def embed(self, samples: Floats) -> Floats:
        """[layers + 1, width]: the mean over time of what enters the first layer, and of what leaves each."""
        family, frames = self._family, len(samples) // (2 * features.HOP) * 2
        inputs = samples[: frames * features.HOP]
        if family.bands:
            inputs = features.log_mel(features.spectrum(features.windows(inputs, frames)), family.bands)
        hidden = family.embed(torch.tensor(inputs[None], dtype=torch.float32, device=self._device))
        positions, means = self._positions(hidden), []
        for layer in family.layers:
            means.append((hidden - positions).mean((0, 1)))
            with quick_products(hidden.device):
                hidden = layer(hidden, None)
            hidden = (hidden[0] if isinstance(hidden, tuple) else hidden).float()
        return torch.stack([*means, family.finish(hidden).mean((0, 1))]).cpu().numpy()

    def _positions(self, hidden: Tensor) -> Tensor | int:
        """Whisper's states carry these through every layer, and their mean tells only a clip's length."""
        if not isinstance(self._family, ctc_encoders.Whisper):
            return 0
        positions: Tensor = self._family.module.embed_positions.weight[: hidden.shape[1]]
        return positions


class WhisperIdentifier:
    """The first token that the decoder would write."""

    def __init__(self, name: str, device: str) -> None:
        with opening(name, "a language identifier, which is a multilingual Whisper or ECAPA"):
            if (kind := AutoConfig.from_pretrained(name, trust_remote_code=False).model_type) != "whisper":
                raise ValueError(f"it is a {kind} model")
            model = WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
            if not (tokens := getattr(model.generation_config, "lang_to_id", None)):
                raise ValueError("it has no language tokens")
        self._tokens: dict[str, int] = {token.strip("<|>"): at for token, at in tokens.items()}
        self._features = WhisperFeatureExtractor(model.config.num_mel_bins)  # type: ignore[no-untyped-call]
        self._model = model.to(device).eval()

    @torch.inference_mode()
    def identify(self, samples: Floats) -> dict[str, float]:
        model = self._model
        mel = self._features(samples, sampling_rate=SAMPLE_RATE).input_features
        start = torch.tensor([[model.config.decoder_start_token_id]], device=model.device)
        with quick_products(model.device):
            states = model.model.encoder(torch.tensor(np.array(mel), device=model.device))
        heard = model(encoder_outputs=states, decoder_input_ids=start)
        posteriors = heard.logits[0, 0, list(self._tokens.values())].softmax(0)
        return dict(zip(self._tokens, posteriors.tolist(), strict=True))
