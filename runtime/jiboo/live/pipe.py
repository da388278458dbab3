"""Standard input, or a named pipe."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jiboo.errors import MediaError, UsageError
from jiboo.feeds import Feed
from jiboo.live.inflow import Inflow
from jiboo.live.pcm import Pcm
from jiboo.live.source import Source, container_audio
from jiboo.recogniser import Floats

_ADVICE = "send WAV, MPEG-TS, Matroska or Ogg, or describe raw audio with --raw"


class Descriptor:
    """Gives what has come without waiting for more, and holds no lock that would keep Python from exiting."""

    def __init__(self, number: int) -> None:
        self.read = partial(os.read, number)


class Pipe(Source):
    def __init__(self, path: Path | None, raw: Pcm | None, feed: Feed | None) -> None:
        self.name = str(path) if path else "standard input"
        if not path and os.isatty(0):
            raise UsageError("standard input is a terminal; pipe audio into it, or name another source")
        self._path, self._raw, self._feed = path, raw, feed
        self._channel = raw.channel(feed, self.name) if raw else None

    def run(self, inflow: Inflow) -> None:
        try:
            with open(self._path or 0, "rb", buffering=0, closefd=bool(self._path)) as file:
                reader = Descriptor(file.fileno())
                if self._raw:
                    pieces = self._raw.pieces(iter(partial(reader.read, 2**16), b""), self._channel)
                    audio: Iterator[Floats] = (piece.samples for piece in pieces)
                else:
                    audio = container_audio(reader, self._feed, self.name, _ADVICE)
                for block in audio:
                    inflow.put(block)
        except OSError as error:
            raise MediaError(f"{self.name}: cannot be read ({error.strerror})") from error
