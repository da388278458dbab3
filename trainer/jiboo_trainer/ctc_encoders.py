"""The pretrained encoders that a CTC model can stand on. Each gives 50 states a second, layer by layer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize
from transformers import AutoConfig, AutoModel, PreTrainedConfig, logging
from transformers.audio_utils import mel_filter_bank, window_function
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from jiboo.features import HOP, WINDOW
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo_trainer.errors import TrainingError

_KALDI_FFT, _KALDI_BANDS, _KALDI_EMPHASIS = 512, 80, 0.97
_RANGE_NATS = 8 * math.log(10)  # as in our own features, so that digital silence is only very quiet

Hide = Callable[[Tensor], Tensor]  # masks [rows, states, width], before they are given their positions


def _same(hidden: Tensor) -> Tensor:
    return hidden


class Family(ABC):
    """How to run one kind of transformers' encoder, which is `module`."""

    # Masks are made by the trainer, whose randomness follows from the step's number.
    overrides: ClassVar[dict[str, Any]] = {"mask_time_prob": 0.0, "mask_feature_prob": 0.0}
    bands: int | None = None  # of the log-mel frames that it takes; None if it takes samples

    def __init__(self, module: Any) -> None:
        self.module = module

    @staticmethod
    def build(config: PreTrainedConfig) -> nn.Module:
        module: nn.Module = AutoModel.from_config(config)  # type: ignore[no-untyped-call]
        return module

    @property
    def layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = self.module.encoder.layers
        return layers

    @abstractmethod
    def embed(self, inputs: Tensor, hide: Hide = _same) -> Tensor:
        """All that comes before the first layer."""

    def finish(self, hidden: Tensor) -> Tensor:
        return hidden

    def fixed(self) -> list[nn.Module]:
        """The parts that are never trained."""
        return []

    def stem(self) -> list[nn.Module]:
        """The parts that are frozen along with the first layer."""
        return [self.module.feature_projection]

    def drop_out(self, layer: nn.Module, chance: float) -> None:
        for module in layer.modules():
            if isinstance(module, nn.Dropout):
                module.p = chance


def _convolve(convolution: nn.Conv1d, hidden: Tensor) -> Tensor:
    """A narrow convolution as a matrix product, which quantises well. Time stays on axis 1."""
    width, stride, margin = convolution.kernel_size[0], convolution.stride[0], int(convolution.padding[0])
    padded = functional.pad(hidden, (0, 0, margin, margin)) if margin else hidden
    frames = torch.cat([padded[:, at : at + 1 - width or None : stride] for at in range(width)], dim=2)
    return functional.linear(frames, convolution.weight.transpose(1, 2).flatten(1), convolution.bias)


class Whisper(Family):
    overrides: ClassVar[dict[str, Any]] = {"decoder_layers": 0}

    def __init__(self, module: Any) -> None:
        super().__init__(getattr(module, "encoder", module))
        self.bands = module.config.num_mel_bins

    @staticmethod
    def build(config: Any) -> nn.Module:
        return WhisperEncoder(config)

    @property
    def layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = self.module.layers
        return layers

    def embed(self, inputs: Tensor, hide: Hide = _same) -> Tensor:
        hidden = inputs.to(self.module.dtype)
        for convolution in (self.module.conv1, self.module.conv2):
            hidden = functional.gelu(_convolve(convolution, hidden))
        positions: Tensor = self.module.embed_positions.weight
        return hide(hidden) + positions[: hidden.shape[1]]

    def finish(self, hidden: Tensor) -> Tensor:
        normalised: Tensor = self.module.layer_norm(hidden)
        return normalised

    def fixed(self) -> list[nn.Module]:
        return [self.module.embed_positions]

    def stem(self) -> list[nn.Module]:
        return [self.module.conv1, self.module.conv2]

    def drop_out(self, layer: Any, chance: float) -> None:
        layer.dropout = chance


def _framed(samples: Tensor) -> Tensor:
    """At unit level, and padded so that the windows are centred where our own features' are."""
    centred = samples - samples.mean(1, keepdim=True)
    levelled = centred / (centred.square().mean(1, keepdim=True) + 1e-7).sqrt()
    return functional.pad(levelled, (WINDOW // 2, WINDOW // 2 - HOP))[:, None]


class Wav2Vec(Family):
    """wav2vec 2.0 with either kind of norm, XLS-R, MMS and HuBERT."""

    overrides: ClassVar[dict[str, Any]] = {**Family.overrides, "add_adapter": False, "attention_dropout": 0.0}

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        positions = module.encoder.pos_conv_embed.conv
        if parametrize.is_parametrized(positions):  # so that an export holds the weights that are trained
            parametrize.remove_parametrizations(positions, "weight")
        window, hop = 1, 1
        for width, stride in zip(module.config.conv_kernel, module.config.conv_stride, strict=True):
            window, hop = window + (width - 1) * hop, hop * stride
        if (window, hop) != (WINDOW, 2 * HOP):
            raise ValueError("its convolutions do not take 25 ms of audio every 20 ms")

    def embed(self, inputs: Tensor, hide: Hide = _same) -> Tensor:
        module, (first, *others) = self.module, self.module.feature_extractor.conv_layers
        hidden = first(_framed(inputs).to(module.dtype)).transpose(1, 2)
        for layer in others:
            hidden = _convolve(layer.conv, hidden)
            hidden = layer.activation(layer.layer_norm(hidden) if hasattr(layer, "layer_norm") else hidden)
        projection = module.feature_projection
        hidden = hide(projection.projection(getattr(projection, "layer_norm", nn.Identity())(hidden)))
        placed: Tensor = hidden + module.encoder.pos_conv_embed(hidden)
        return placed if module.config.do_stable_layer_norm else module.encoder.layer_norm(placed)

    def finish(self, hidden: Tensor) -> Tensor:
        return self.module.encoder.layer_norm(hidden) if self.module.config.do_stable_layer_norm else hidden

    def fixed(self) -> list[nn.Module]:
        return [self.module.feature_extractor]

    def stem(self) -> list[nn.Module]:
        encoder, early_norm = self.module.encoder, not self.module.config.do_stable_layer_norm
        return [*super().stem(), encoder.pos_conv_embed, *[encoder.layer_norm] * early_norm]


@cache
def _kaldi_kernels() -> tuple[Floats, Floats]:
    """Kaldi's filterbank as two convolutions, which int8 leaves alone: to a spectrum, and then to bands."""
    emphasis = np.eye(WINDOW) - _KALDI_EMPHASIS * np.eye(WINDOW, k=1)
    emphasis[0, 0] -= _KALDI_EMPHASIS
    windowed = (np.eye(WINDOW) - 1 / WINDOW) @ emphasis * window_function(WINDOW, "povey", periodic=False)
    waves = np.fft.rfft(windowed, _KALDI_FFT).T
    bands = mel_filter_bank(
        len(waves), _KALDI_BANDS, 20, SAMPLE_RATE // 2, SAMPLE_RATE, None, "kaldi", True
    ).T
    return np.vstack([waves.real, waves.imag])[:, None].astype("f4"), np.tile(bands, 2)[..., None].astype(
        "f4"
    )


def filterbank(framed: Tensor) -> Tensor:
    """What SeamlessM4TFeatureExtractor makes of [rows, 1, samples], in operations that ONNX has."""
    waves, bands = (torch.tensor(kernel, device=framed.device) for kernel in _kaldi_kernels())
    power = functional.conv1d(functional.conv1d(framed, waves, stride=HOP).square(), bands)
    nats = power.clamp(min=1e-16).log()  # the exporter would drop so small an addition
    nats = torch.maximum(nats, nats.amax((1, 2), keepdim=True) - _RANGE_NATS)
    centred = nats - nats.mean(2, keepdim=True)
    levelled = centred / (centred.square().sum(2, keepdim=True) / (nats.shape[2] - 1) + 1e-7).sqrt()
    return levelled.transpose(1, 2).reshape(nats.shape[0], -1, 2 * _KALDI_BANDS)


class _Pointwise(nn.Module):
    """A convolution of width one as a matrix product, which quantises well."""

    def __init__(self, weight: nn.Parameter) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden.transpose(1, 2), self.weight.flatten(1)).transpose(1, 2)


class Wav2VecBert(Family):
    overrides: ClassVar[dict[str, Any]] = {
        **Family.overrides,
        "add_adapter": False,
        "use_intermediate_ffn_before_adapter": False,
    }

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        if module.encoder.embed_positions is not None:
            raise ValueError("its positions are not w2v-bert-2.0's relative keys")
        for layer in module.encoder.layers:
            for name in ("pointwise_conv1", "pointwise_conv2"):
                setattr(layer.conv_module, name, _Pointwise(getattr(layer.conv_module, name).weight))

    def embed(self, inputs: Tensor, hide: Hide = _same) -> Tensor:
        with torch.autocast(inputs.device.type, enabled=False):
            frames = filterbank(_framed(inputs))
        projection = self.module.feature_projection
        return hide(projection.projection(projection.layer_norm(frames.to(self.module.dtype))))


FAMILIES: dict[str, type[Family]] = {
    "whisper": Whisper,
    "wav2vec2": Wav2Vec,
    "hubert": Wav2Vec,
    "wav2vec2-bert": Wav2VecBert,
}


def untrained(settings: dict[str, Any]) -> Family:
    """From a configuration as transformers saves it."""
    config = AutoConfig.for_model(**settings, attn_implementation="sdpa")
    family = FAMILIES[config.model_type]
    return family(family.build(config))


def pretrained(base: str, layers: int | None, masked: bool = False) -> Family:
    """The first layers of a model's encoder, by its hub name or its folder.

    If it will be `masked`, it keeps the vector that stood for a hidden state in its pre-training.
    """
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]  # it would list the weights left unused
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        config = AutoConfig.from_pretrained(base, trust_remote_code=False)
        if config.model_type not in FAMILIES:
            raise ValueError(f"it is a '{config.model_type}' model")
        family = FAMILIES[config.model_type]
        config.update(family.overrides | ({"mask_time_prob": 0.05} if masked else {}))
        config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        return family(AutoModel.from_pretrained(base, config=config, dtype=torch.float32))
    except (OSError, ValueError) as error:
        raise TrainingError(
            f"{base}: not a Whisper, wav2vec 2.0, HuBERT or Wav2Vec2-BERT model that a CTC stage can use "
            f"({str(error).splitlines()[0]})"
        ) from error
