"""Microphones, and any other input that the system's sound service lists."""

import ctypes
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

from jiboo.clock import Piece
from jiboo.errors import MediaError
from jiboo.feeds import Feed
from jiboo.live.connection import Connection, Dropped
from jiboo.live.events import Notice
from jiboo.live.inflow import Inflow
from jiboo.live.pcm import Pcm

# In two channels, since a mixing desk may use only one of them, or wire one backwards.
_FORM = Pcm(48_000, 2, "f32le")
_PERIOD_MS = 32
_LOST_S = 1.5
_MUTE_S = 5
_ALSA_NULL = "Discard all samples"  # listed on a computer with no sound card too


def microphones() -> list[str]:
    """Their names. The source `mic:1` is the first."""
    return [device["name"] for device in _devices()]


def _devices() -> list[dict[str, Any]]:
    import miniaudio

    _hush_alsa()
    with suppress(miniaudio.MiniaudioError):
        devices = miniaudio.Devices()
        if devices.backend != "Null":  # which stands in, with silence, where there is no sound system
            return [each for each in devices.get_captures() if not each["name"].startswith(_ALSA_NULL)]
    return []


@cache
def _hush_alsa() -> object:
    """It prints a line for each card that it misses. The handler is returned so that it stays alive."""
    handler = ctypes.CFUNCTYPE(None)(lambda: None)
    with suppress(OSError):
        ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(handler)
    return handler


def _chosen(choice: str, names: list[str]) -> str:
    if choice.isdecimal():
        found = names[int(choice) - 1 : int(choice)] if int(choice) else []
    else:
        found = [name for name in names if name == choice] or [
            n for n in names if choice.lower() in n.lower()
        ]
    if len(found) != 1:
        listed = "; ".join(f"mic:{number} is {name}" for number, name in enumerate(names, 1))
        raise MediaError(
            f"mic:{choice} names {'several microphones' if found else 'no microphone'}: {listed}"
        )
    return found[0]


class Microphone(Connection):
    def __init__(self, choice: str, feed: Feed | None, wait: bool) -> None:
        if not (names := microphones()):
            raise MediaError("there is no microphone: plug one in, and let this terminal use it")
        # Kept by its name, since the numbers change when one is unplugged. Two of one make share a name.
        self._device = _chosen(choice, names) if choice else ""
        self._twin = names[: int(choice) - 1].count(self._device) if choice.isdecimal() else 0
        self.name, self.is_patient = self._device or "the default microphone", wait
        self._channel = _FORM.channel(feed, self.name)

    def pieces(self, inflow: Inflow) -> Generator[Piece, None, None]:
        import miniaudio

        found = [device["id"] for device in _devices() if device["name"] == self._device or not self._device]
        if len(found) <= self._twin:
            raise Dropped("it is unplugged")
        chunks: SimpleQueue[tuple[bytes, float]] = SimpleQueue()
        next(receiver := _receiver(chunks))
        try:
            with miniaudio.CaptureDevice(
                miniaudio.SampleFormat.FLOAT32,
                _FORM.channels,
                _FORM.rate,
                _PERIOD_MS,
                found[self._twin] if self._device else None,
                app_name="Jiboo",
            ) as device:
                device.start(receiver)
                yield from self._watched(_FORM.pieces(_unbroken(chunks), self._channel), inflow)
        except miniaudio.MiniaudioError as error:
            raise Dropped(f"it cannot be opened ({error.args[0]})") from error

    def _watched(self, pieces: Iterator[Piece], inflow: Inflow) -> Iterator[Piece]:
        for piece in pieces:
            yield piece
            if piece.samples.any():
                break
            if piece.start_s >= _MUTE_S:
                advice = "is it muted, or is this terminal not allowed to use it?"
                inflow.tell(Notice("note", f"{self.name}: gives only silence; {advice}"))
                break
        yield from pieces


def _receiver(chunks: SimpleQueue[tuple[bytes, float]]) -> Generator[None, Any, None]:
    while True:
        samples = yield
        chunks.put((bytes(samples), time.monotonic()))


def _unbroken(chunks: SimpleQueue[tuple[bytes, float]]) -> Iterator[bytes]:
    """A device counts only the samples that it gives, so after a break its clock is wrong."""
    last_s = None
    with suppress(Empty):
        while True:
            chunk, arrived_s = chunks.get(timeout=_LOST_S if last_s else 2 * _LOST_S)
            if last_s and arrived_s - last_s > _LOST_S:
                break
            last_s = arrived_s
            yield chunk
    raise Dropped("it stopped giving sound")
