"""A file: played at its real speed if it is finished, and followed as closely as possible if it grows."""

import math
import time
from contextlib import closing
from io import RawIOBase
from pathlib import Path

from jiboo import dialogue, feeds
from jiboo.errors import MediaError
from jiboo.feeds import Feed
from jiboo.live.events import Notice
from jiboo.live.inflow import Inflow
from jiboo.live.source import Source, container_audio
from jiboo.media import Media
from jiboo.pipeline import Pipeline
from jiboo.recogniser import SAMPLE_RATE
from jiboo.speech import WINDOW

FRESH_S = 10  # a file that changed this lately may belong to a recorder that saves in large blocks
QUIET_S = 30  # one that was growing has ended, once it has been still for this long
_BROKEN_S = 1  # a file that cannot be opened is given this long to show that it is growing
_POLL_S = 0.02
_ADVICE = "record as MPEG-TS, Matroska, WAV or fragmented MP4"


class Playback(Source):
    def __init__(self, path: Path, chosen: tuple[Feed, ...], wait: bool) -> None:
        self.name, self._path, self._feeds, self._wait = str(path), path, chosen, wait
        self._size = self._measure()
        self._media: Media | None = None
        self._given = 0
        if not (wait or path.exists()):
            raise MediaError(f"{path}: there is no such file; for a microphone, the source is mic")

    def prepare(self, pipeline: Pipeline) -> str:
        if self._wait or self._has_grown():
            return ""
        try:
            media, reason = Media.open(self._path), ""
            if not self._feeds:
                self._feeds, reason = dialogue.choose(media, pipeline)
            self._media = media.using(self._feeds)
        except MediaError:
            until_s = time.monotonic() + min(self._fresh_s(), _BROKEN_S if self._size else FRESH_S)
            while not self._has_grown():
                if time.monotonic() >= until_s:
                    raise
                time.sleep(_POLL_S)
            return ""
        return reason and f"listening to {feeds.describe(self._feeds, len(media.tracks))}: {reason}"

    def run(self, inflow: Inflow) -> None:
        try:
            if self._media:
                try:
                    self._play(self._media, inflow)
                except MediaError:
                    if not self._goes_on(inflow):
                        raise
                if not self._goes_on(inflow):
                    return
            self._follow(inflow)
        except OSError as error:
            raise MediaError(f"{self.name}: cannot be read ({error.strerror})") from error

    def _play(self, media: Media, inflow: Inflow) -> None:
        started_s = time.monotonic()
        with closing(media.audio()) as audio:
            for block in audio:
                for at in range(0, len(block), WINDOW):
                    if self._has_grown():
                        return
                    self._given += len(part := block[at : at + WINDOW])
                    due_s = started_s + self._given / SAMPLE_RATE
                    inflow.sleep(max(0, due_s - time.monotonic()))
                    inflow.put(part, due_s)

    def _goes_on(self, inflow: Inflow) -> bool:
        until_s = time.monotonic() + self._fresh_s()
        while not self._has_grown() and time.monotonic() < until_s:
            inflow.sleep(_POLL_S)
        return self._has_grown()

    def _follow(self, inflow: Inflow) -> None:
        if len(self._feeds) > 1:
            raise MediaError(
                f"{self.name}: is still growing, so its tracks cannot be mixed; give one --track"
            )
        if not self._measure():
            inflow.tell(Notice("waiting", f"{self.name}: waiting for it to be written"))
        while not self._measure():
            inflow.sleep(_POLL_S)
        inflow.tell(Notice("note", f"{self.name}: following it as it grows"))
        with self._path.open("rb", buffering=0) as file:
            tail = _Tail(file, inflow, math.inf if self._wait else QUIET_S)
            for block in container_audio(tail, next(iter(self._feeds), None), self.name, _ADVICE):
                played = min(self._given, len(block))
                self._given -= played
                if played < len(block):
                    inflow.put(block[played:])

    def _measure(self) -> int:
        try:
            return self._path.stat().st_size
        except OSError:
            return 0

    def _has_grown(self) -> bool:
        return self._measure() > self._size

    def _fresh_s(self) -> float:
        """How much longer the file counts as lately changed."""
        try:
            return min(FRESH_S, self._path.stat().st_mtime + FRESH_S - time.time())
        except OSError:
            return 0


class _Tail:
    def __init__(self, file: RawIOBase, inflow: Inflow, quiet_s: float) -> None:
        self._file, self._inflow, self._quiet_s = file, inflow, quiet_s

    def read(self, size: int) -> bytes:
        until_s = time.monotonic() + self._quiet_s
        while not (data := self._file.read(size)):
            if time.monotonic() >= until_s or self._inflow.is_closed:
                self._quiet_s = 0  # FFmpeg asks more than once
                break
            time.sleep(_POLL_S)
        return data or b""
