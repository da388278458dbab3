"""A programme's sound, decoded once in the background, for a waveform, playing and listening again."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from threading import Condition, Thread
from typing import IO

import numpy as np
from numpy.typing import NDArray

from jiboo import feeds
from jiboo.errors import JibooError, MediaError
from jiboo.recogniser import SAMPLES_PER_MS, Floats, Span

PEAK_MS = 5
_PEAK_SAMPLES = PEAK_MS * SAMPLES_PER_MS
_FULL_SCALE = 32767


class Sound:
    """It is kept in a nameless temporary file, 115 MB an hour, since seeking in many formats is not exact."""

    def __init__(self, video: Path, heard: str = "auto") -> None:
        """`heard` names the track, as --track does."""
        self.error: JibooError | None = None  # why there is no sound, or no more of it
        self.is_complete = False
        self._peaks, self._samples = bytearray(), 0
        self._file: IO[bytes] | None = None
        self._changed, self._is_closed = Condition(), False
        self._thread = Thread(target=self._run, args=(video, heard), name="jiboo-sound", daemon=True)
        self._thread.start()

    @property
    def decoded_ms(self) -> int:
        return self._samples // SAMPLES_PER_MS

    def peaks(self, start_ms: int, column_ms: int, columns: int) -> Floats:
        """The loudest sample in each stretch of `column_ms`, from 0 to 1. What is not decoded yet is 0."""
        first, each = start_ms // PEAK_MS, max(1, column_ms // PEAK_MS)
        peaks = np.zeros(columns * each, np.float32)
        room = peaks[max(0, -first) :]
        known = np.frombuffer(self._peaks[2 * max(0, first) : 2 * (max(0, first) + len(room))], np.int16)
        room[: len(known)] = known / _FULL_SCALE
        loudest: Floats = peaks.reshape(columns, each).max(axis=1)
        return loudest

    def samples(self, start_ms: int, end_ms: int) -> NDArray[np.int16]:
        """It waits until they are decoded. There are fewer at the programme's end."""
        with self._changed:
            self._changed.wait_for(lambda: self.is_complete or self.decoded_ms >= end_ms)
            if self.error and self.decoded_ms <= start_ms:
                raise self.error
            if not self._file:
                return np.zeros(0, np.int16)
            self._file.seek(2 * start_ms * SAMPLES_PER_MS)
            return np.frombuffer(self._file.read(2 * (end_ms - start_ms) * SAMPLES_PER_MS), np.int16)

    def span(self, start_ms: int, end_ms: int) -> Span:
        start_ms = max(0, start_ms)
        return Span(start_ms, np.divide(self.samples(start_ms, end_ms), _FULL_SCALE, dtype=np.float32))

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._is_closed = True
        self.wait()
        with self._changed:
            if self._file:
                self._file.close()
            self._file = None

    def _run(self, video: Path, heard: str) -> None:
        try:
            self._decode(video, heard)
        except JibooError as error:
            self.error = error
        except OSError as error:
            self.error = MediaError(f"{video}: its sound cannot be kept for playing ({error.strerror})")
        finally:
            with self._changed:
                self.is_complete = True
                self._changed.notify_all()

    def _decode(self, video: Path, heard: str) -> None:
        from jiboo.media import Media

        media, rest = Media.open(video), np.zeros(0, np.int16)
        self._file = file = TemporaryFile()  # noqa: SIM115
        with closing(media.using(feeds.parse(heard) or media.feeds).audio()) as audio:
            for block in audio:
                if self._is_closed:
                    return
                samples = (np.nan_to_num(block).clip(-1, 1) * _FULL_SCALE).astype(np.int16)
                rest = np.concatenate([rest, samples])
                whole, rest = np.split(rest, [len(rest) - len(rest) % _PEAK_SAMPLES])
                self._peaks += np.abs(whole).reshape(-1, _PEAK_SAMPLES).max(axis=1).tobytes()
                with self._changed:
                    file.seek(2 * self._samples)
                    file.write(samples.tobytes())
                    self._samples += len(samples)
                    self._changed.notify_all()
