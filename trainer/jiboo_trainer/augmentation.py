"""Other voices, rooms, backgrounds and microphones, made on spectra [rows, frames, BINS] on the device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from jiboo import features
from jiboo.features import BINS, FRAME_MS, WINDOW
from jiboo.recogniser import SAMPLE_RATE
from jiboo_trainer.scenes import Scene

_ECHO_FRAMES = 64
_ENVELOPE_QUEFRENCY = SAMPLE_RATE // 550  # shorter than any pitch period


class Augmenter(torch.nn.Module):
    smoothing: Tensor
    hertz: Tensor

    def __init__(self, samples: Tensor) -> None:
        super().__init__()
        lag = torch.arange(WINDOW)
        lifter = torch.minimum(lag, WINDOW - lag) < _ENVELOPE_QUEFRENCY
        smoothing = torch.fft.rfft(torch.fft.irfft(torch.eye(BINS)) * lifter).real.contiguous()
        self._samples = samples  # not a buffer, since a large corpus would fill a GPU
        self.register_buffer("smoothing", smoothing, persistent=False)
        self.register_buffer("hertz", torch.linspace(0, SAMPLE_RATE / 2, BINS), persistent=False)

    def forward(self, scene: Scene) -> tuple[Tensor, Tensor]:
        """The speech in its new voice: clean, and as a poor recording would have it."""
        clean = self._voice(self.spectra(scene.position) * scene.gain[..., None], scene)
        level = _power(clean).sum(1, keepdim=True) / scene.speech.sum(1)[:, None, None].clamp(min=1)
        level = torch.where(level > 0, level, 1)
        background = _warp(self.spectra(scene.background).abs(), _uniform(clean, -0.3, 0.3).exp())
        hiss = (self.hertz + 50) ** _uniform(clean, -1.2, 0.2) * _curve(clean, 8, axis=2)
        babble = clean.roll(1, 0).flip(1) + clean.roll(2, 0).flip(1) + clean.roll(3, 0).flip(1)
        heard = self._room(clean)
        for noise, chance, loudest_db, softest_db in (
            (background * _phases(clean), 0.5, -2, 24),
            (hiss * torch.randn_like(clean), 0.5, 10, 50),
            (babble, 0.1, 12, 28),
        ):
            wanted = level * 10 ** (-_uniform(clean, loudest_db, softest_db) / 10) * _some(clean, chance)
            heard = heard + noise * (wanted / (_power(noise).mean(1, keepdim=True) + 1e-9)).sqrt()
        # Silence alone has no level for its features to be measured against.
        return torch.where(scene.gain.any(1)[:, None, None], clean, heard), self._channel(heard)

    def spectra(self, position: Tensor) -> Tensor:
        windows = self._samples.unfold(0, WINDOW, 1)[position.cpu()]
        return features.spectrum(windows.to(position.device).float(), torch)

    def _voice(self, spectra: Tensor, scene: Scene) -> Tensor:
        """Move the harmonics and their envelope apart from each other, as pitch and vocal tracts differ."""
        magnitude = spectra.abs()
        envelope = ((magnitude + 1e-4 * magnitude.amax(2, keepdim=True) + 1e-9).log() @ self.smoothing).exp()
        changed = (scene.pitch != 1)[..., None]
        pitch = scene.pitch[..., None] * _curve(spectra, 0.4, axis=1, points=2 + spectra.shape[1] // 60)
        voiced = _warp(magnitude / envelope, pitch) * _warp(envelope, scene.formants[..., None])
        return torch.where(changed, voiced, magnitude) * _phases(spectra)

    def _room(self, spectra: Tensor) -> Tensor:
        """Reverberation, as each band's own decaying echoes from frame to frame."""
        rows, frames, _ = spectra.shape
        seconds = torch.arange(_ECHO_FRAMES, device=spectra.device)[:, None] * FRAME_MS / 1000
        fading = _uniform(spectra, 0.1, 0.8) / (1 + self.hertz / 8000)  # the time to fall by 60 dB
        decay = (-math.log(1000) * seconds / fading).exp() * (seconds > 0)
        loudness = 10 ** (_uniform(spectra, -20, 2) / 20) * _some(spectra, 0.4)
        echoes = torch.randn(rows, _ECHO_FRAMES, BINS, dtype=spectra.dtype, device=spectra.device)
        echoes *= decay * loudness / decay.square().sum(1, keepdim=True).sqrt()
        size = frames + _ECHO_FRAMES
        tail: Tensor = torch.fft.ifft(torch.fft.fft(spectra, size, 1) * torch.fft.fft(echoes, size, 1), dim=1)
        return spectra + tail[:, :frames]

    def _channel(self, spectra: Tensor) -> Tensor:
        """An uneven microphone, a narrow band, and the holes that a codec leaves."""
        low = _uniform(spectra, 50, 350) * _some(spectra, 0.3)
        high = torch.where(_some(spectra, 0.25), _uniform(spectra, 3000, 7500), 1e5)
        band = torch.sigmoid((high - self.hertz) / 80) / (1 + (low / (self.hertz + 10)) ** 3)
        magnitude = spectra.abs()
        floor = magnitude @ self.smoothing * _uniform(spectra, 0.2, 0.7) * _some(spectra, 0.15)
        return magnitude * torch.where(magnitude < floor, 0.1, 1.0) * band * _curve(spectra, 7, axis=2)


def mask(mel: Tensor) -> Tensor:
    """Hide a few bands, and moments shorter than a syllable (SpecAugment)."""
    _, frames, bands = mel.shape
    hidden = _stripes(mel, bands, 2, bands / 7)[:, None] | _stripes(mel, frames, frames // 80, 8)[..., None]
    return torch.where(hidden & _some(mel, 0.7), mel.mean((1, 2), keepdim=True), mel)


def _stripes(like: Tensor, length: int, count: int, widest: float) -> Tensor:
    start, width = torch.rand(2, len(like), count, 1, device=like.device)
    offset = torch.arange(length, device=like.device) - start * length
    return torch.any((offset >= 0) & (offset < width * widest), 1)


def _uniform(like: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(like), 1, 1, device=like.device)


def _some(like: Tensor, chance: float) -> Tensor:
    return _uniform(like, 0, 1) < chance


def _phases(like: Tensor) -> Tensor:
    angle = torch.rand(like.shape, device=like.device) * (2 * math.pi)
    return torch.complex(angle.cos(), angle.sin())


def _power(spectra: Tensor) -> Tensor:
    return spectra.abs().square().mean(2, keepdim=True)


def _curve(like: Tensor, decibels: float, axis: int, points: int = 8) -> Tensor:
    """For each row, a smooth random factor along time (axis 1) or frequency (axis 2)."""
    knots = torch.randn(len(like), 1, points, device=like.device) * _uniform(like, 0, decibels)
    curve: Tensor = 10 ** (
        functional.interpolate(knots, like.shape[axis], mode="linear", align_corners=True) / 20
    )
    return curve.transpose(1, 2) if axis == 1 else curve


def _warp(magnitude: Tensor, factor: Tensor) -> Tensor:
    """Multiply every frequency by `factor`. What would come from beyond the top is mirrored back."""
    source = (torch.arange(BINS, device=magnitude.device) / factor).expand_as(magnitude)
    source = (BINS - 1 - (BINS - 1 - source).abs()).abs().clamp(max=BINS - 1.001)
    below = source.long()
    return torch.lerp(magnitude.gather(2, below), magnitude.gather(2, below + 1), source - below)
