"""What tells one recording of an utterance from every other, whatever its codec, gain and offset.

Keys propose a stored span, the signs of its samples place it, and its band levels decide.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from jiboo.recogniser import SAMPLE_RATE, Floats

Bytes = NDArray[np.uint8]

# Lengths are in samples, unless they are called frames.
WINDOW = 512
HOP = 320
BANDS = 48
SHORTEST = 36 * HOP + WINDOW  # anything less is cheaper to recognise than to find
_LEVELS_PER_DB = 2

_KEY_BANDS, _MERGED_BANDS = 14, 3  # up to 5 kHz, which every codec keeps, and too wide to follow pitch
_KEY_TAPS, _TAP_FRAMES = 6, 6
_KEY_DIGITS, _DIGIT_CHOICES = 5, 32
_FRAMES_PER_KEY, _FRAMES_APART, _FEWEST_KEYS = 16, 6, 6

_SIGN_STEP = 4
_PLACING_SIGNS = 1600
_REACH = 3 * HOP  # how wrong a key may be about the offset
_LEAST_CORRELATION = 0.3

# Levels this far below the loudest band are a codec's to spoil, and so do not count.
_MASKED_IN_FRAME_DB, _MASKED_NEARBY_DB, _MASKED_ANYWHERE_DB = 30, 45, 70
_NEARBY_FRAMES = 10
_FULL_WEIGHT_DB = 20  # above that mask
_PATCH_FRAMES, _PATCH_BANDS = 5, 12  # less than a syllable, and a quarter of the spectrum
_DOUBTFUL_BANDS = 10  # the highest count for less, since a codec gives them up first
# In any patch. A good codec, whose typical difference is small, is allowed less than a poor one.
_LEAST_ALLOWED_DB, _MOST_ALLOWED_DB = 1.5, 2.2

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def _triangles() -> Floats:
    """A row for the real and the imaginary part of each bin. Bands widen with pitch, as in hearing."""
    edges = np.geomspace(600 + 120, 600 + 6800, BANDS + 2) - 600
    hertz = np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE).repeat(2)
    bands = [np.interp(hertz, corners, [0, 1, 0]) for corners in sliding_window_view(edges, 3)]
    return np.stack(bands, 1).astype(np.float32)


def _directions() -> Floats:
    """At random, but blind to a steady sound and to a smooth spectrum, which much speech has in common."""
    shape = _KEY_TAPS + 1, _KEY_BANDS + 1, _KEY_DIGITS * _DIGIT_CHOICES
    noise = np.random.RandomState(0).normal(size=shape)  # a stream that no release of NumPy changes
    directions = np.diff(np.diff(noise, axis=1), axis=0)
    directions -= directions.mean(axis=0)
    directions = (directions - directions.mean(axis=1, keepdims=True)).reshape(-1, shape[-1])
    return np.asarray(directions / np.linalg.norm(directions, axis=0), np.float32)


def _averaging(size: int, width: int) -> Floats:
    """[size, size - width + 1]: a moving average as a matrix."""
    ones = np.tri(size, size - width + 1) - np.tri(size, size - width + 1, -width)
    return np.asarray(ones / width, np.float32)


_TRIANGLES, _DIRECTIONS, _PATCHES = _triangles(), _directions(), _averaging(BANDS, _PATCH_BANDS)
_PATCHES[-_DOUBTFUL_BANDS:] *= np.linspace(1, 0.3, _DOUBTFUL_BANDS, dtype=np.float32)[:, None]
_MERGING = np.eye(BANDS // _MERGED_BANDS, _KEY_BANDS, dtype=np.float32).repeat(_MERGED_BANDS, axis=0)
_PLACES = (2 * _DIGIT_CHOICES) ** np.arange(_KEY_DIGITS, dtype=np.int64)


def powers(samples: Floats) -> Floats:
    """[frames, BANDS]. Frame n starts at sample n * HOP."""
    # NumPy stays in single precision, and is three times as fast, only if it has to scale the result.
    parts = np.fft.rfft(sliding_window_view(samples, WINDOW)[::HOP] * _HANN, norm="forward").view(np.float32)
    result: Floats = np.square(parts, out=parts) @ _TRIANGLES + 1e-20
    return result


def _decibels(power: Floats) -> Floats:
    """Below the loudest band."""
    result: Floats = 10 * np.log10(power / power.max())
    return result


def _folded(rows: Floats, count: int, fold: np.ufunc = np.add) -> Floats:
    """Each row with those that follow it."""
    total = rows[count - 1 :].copy()
    for first in range(count - 1):
        fold(total, rows[first : first + len(total)], out=total)
    return total


class Keys(NamedTuple):
    """Each with the sample at which it is found."""

    sought: dict[int, int]
    kept: dict[int, int]  # the few that are likeliest to survive another encoding


def keys(power: Floats) -> Keys:
    """A key names the directions in which 0.7 s of sound goes farthest."""
    smooth = _folded(np.sqrt(power @ _MERGING), _TAP_FRAMES)
    loudness = smooth.max(axis=1, keepdims=True)
    frames = len(smooth) - (_KEY_TAPS - 1) * _TAP_FRAMES
    taps = np.arange(frames)[:, None] + _TAP_FRAMES * np.arange(_KEY_TAPS)
    shapes = np.log(smooth + (0.05 * loudness + 0.003 * loudness.max()))[taps]
    along = (shapes.reshape(frames, -1) @ _DIRECTIONS).reshape(-1, _DIGIT_CHOICES)
    far, rows = np.abs(along), np.arange(len(along))
    choices = far.argmax(axis=1)
    farthest = along[rows, choices]
    codes = (2 * choices + (farthest > 0)).reshape(frames, -1) @ _PLACES
    far[rows, choices] = 0
    margins = (np.abs(farthest) - far[rows, far.argmax(axis=1)]).reshape(frames, -1).min(axis=1)
    # At another offset the frames fall between these, so a key should last from one to the next.
    lasting = np.minimum(margins[1:], margins[:-1]) * (codes[1:] == codes[:-1])
    # Beside a silence there is less to tell it by.
    filled = np.square((loudness[taps, 0].min(axis=1) / (0.1 * loudness.max())).clip(max=1))
    merit = (np.append(lasting, 0) + margins / 8) * filled
    best = [at + int(merit[at : at + _FRAMES_APART].argmax()) for at in range(0, frames, _FRAMES_APART)]
    best = sorted(best, key=lambda frame: -merit[frame])[: max(frames // _FRAMES_PER_KEY, _FEWEST_KEYS)]
    sought = dict(zip(codes.tolist(), range(0, frames * HOP, HOP), strict=True))
    return Keys(sought, {int(codes[frame]): frame * HOP for frame in best})


def _signs(samples: Floats, step: int = 1) -> NDArray[np.bool_]:
    """Whether the wave is rising, which hum and an offset from zero do not change."""
    return samples[2::step] > samples[:-2:step]


@dataclass(frozen=True, eq=False)
class Signature:
    levels: Bytes  # [frames, BANDS], counted down from the loudest
    signs: Bytes  # as bits

    @classmethod
    def of(cls, samples: Floats, power: Floats) -> Self:
        levels = (0.5 - _LEVELS_PER_DB * _decibels(power)).clip(max=255).astype(np.uint8)
        return cls(levels, np.packbits(_signs(samples, _SIGN_STEP)))

    def place(self, samples: Floats, guess: int) -> int | None:
        """The sample at which the signed span starts, near `guess`. None if the waves are unrelated."""
        frames = self._frames(len(samples) - 2 * _REACH, guess - _REACH)
        count = min(_PLACING_SIGNS * _SIGN_STEP // HOP, len(frames))
        if count < _PATCH_FRAMES:
            return None
        quietness = self.levels[frames.start : frames.stop].min(axis=1).astype(np.float32)
        first = (frames.start + int(np.convolve(quietness, np.ones(count), "valid").argmin())) * HOP
        ours = np.unpackbits(self.signs)[first // _SIGN_STEP :][: count * HOP // _SIGN_STEP] - np.float32(0.5)
        theirs = _signs(samples[first + guess - _REACH :][: count * HOP + 2 * _REACH + 2]) - np.float32(0.5)
        ours -= ours.mean()
        phases = [np.correlate(theirs[phase::_SIGN_STEP].copy(), ours) for phase in range(_SIGN_STEP)]
        correlations = np.abs(np.stack(phases, axis=1).ravel()) * 4 / len(ours)
        lag = int(correlations.argmax())
        return guess - _REACH + lag if correlations[lag] >= _LEAST_CORRELATION else None

    def difference(self, samples: Floats, start: int) -> float:
        """The greatest, anywhere that the two overlap, as a multiple of what re-encoding may explain."""
        frames = self._frames(len(samples), start)
        ours = self.levels[frames.start : frames.stop] / np.float32(-_LEVELS_PER_DB)
        ours -= ours.max()
        theirs = _decibels(powers(samples[start + frames.start * HOP : start + frames[-1] * HOP + WINDOW]))
        theirs -= _median((theirs - ours)[ours > -25])
        louder = np.maximum(ours, theirs)
        peaks = louder.max(axis=1)
        nearby = sliding_window_view(np.pad(peaks, _NEARBY_FRAMES, "edge"), 2 * _NEARBY_FRAMES + 1).max(1)
        mask = np.maximum(peaks - _MASKED_IN_FRAME_DB, nearby - _MASKED_NEARBY_DB).clip(-_MASKED_ANYWHERE_DB)
        weights = np.square(((louder - mask[:, None]) / _FULL_WEIGHT_DB).clip(0, 1))
        errors = weights * np.square(theirs - ours)
        typical_db = _median(errors.sum(axis=1) / (weights.sum(axis=1) + 3)) ** 0.5
        # A codec smears a click or a burst over one frame, so the worst frame of each patch is let off.
        patches = errors @ _PATCHES
        lasting = _folded(patches, _PATCH_FRAMES) - _folded(patches, _PATCH_FRAMES, np.maximum)
        worst_db = (max(float(lasting.max()), 0) / (_PATCH_FRAMES - 1)) ** 0.5
        return float(worst_db / min(_LEAST_ALLOWED_DB + typical_db, _MOST_ALLOWED_DB))

    def _frames(self, length: int, start: int) -> range:
        """Those that lie within so many samples, if the signed span starts at `start` among them."""
        return range(max(0, -(start // HOP)), min(len(self.levels), (length - start - WINDOW) // HOP + 1))


def _median(values: NDArray[np.floating]) -> float:
    """Five times as quick as NumPy's own, on so few."""
    return float(np.sort(values)[len(values) // 2])
