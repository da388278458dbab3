"""Plays a stretch of sound on this computer's own device."""

from collections.abc import Generator
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jiboo.editing.errors import EditError
from jiboo.recogniser import SAMPLE_RATE, SAMPLES_PER_MS

_BUFFER_MS = 60
_REST_MS = 400  # between two turns of a loop


class Player:
    def __init__(self) -> None:
        self._device: Any = None
        self._lock = Lock()
        self.position_ms: int | None = None  # None unless it is playing

    def play(self, samples: NDArray[np.int16], start_ms: int, *, loop: bool = False) -> None:
        """Returns at once. Raises `EditError` if there is no sound device."""
        import miniaudio

        self.stop()
        stream = self._stream(samples, start_ms, loop)
        next(stream)
        with self._lock:
            try:
                self._device = open_device()
                self.position_ms = start_ms
                self._device.start(stream)
            except miniaudio.MiniaudioError as error:
                self.position_ms = None
                raise EditError("This computer has no sound device. Everything else works.") from error

    def stop(self) -> None:
        with self._lock:
            if self._device:
                self._device.close()
            self._device = self.position_ms = None

    def _stream(self, samples: NDArray[np.int16], start_ms: int, loop: bool) -> Generator[bytes, int, None]:
        turn = np.pad(samples, (0, _REST_MS * SAMPLES_PER_MS))
        wanted, at = (yield b""), 0
        while loop or at < len(samples) + _BUFFER_MS * SAMPLES_PER_MS:
            self.position_ms = start_ms + min(at % len(turn), len(samples)) // SAMPLES_PER_MS
            block = turn.take(np.arange(at, at + wanted), mode="wrap" if loop else "clip")
            at += wanted
            wanted = yield block.tobytes()
        self.position_ms = None


def open_device() -> Any:
    import miniaudio

    device = miniaudio.PlaybackDevice(nchannels=1, sample_rate=SAMPLE_RATE, buffersize_msec=_BUFFER_MS)
    if device.backend == "Null":  # which stands in, silently, where there is no sound system
        device.close()
        raise miniaudio.MiniaudioError
    return device
