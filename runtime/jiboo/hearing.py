"""Audio that is heard more than once, first to fit a guide and then to be recognised.

Speech is detected only once. So is the audio decoded, if it fits in a nameless temporary file.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from jiboo.recogniser import Floats, Span
from jiboo.speech import BATCH, SpeechDetector, batches, find_spans

Decode = Callable[[], Generator[Floats, None, None]]

MOST_SPOOLED_BYTES = 2**28  # seventy minutes
_AHEAD = 16  # blocks, of about two seconds


class Hearing:
    def __init__(self, decode: Decode, detector: Callable[[], SpeechDetector]) -> None:
        self._decode, self._detector = decode, detector
        self._speech: list[Floats] = []  # for each batch of samples
        self._spool: IO[bytes] | None = None
        self.is_complete = False

    def listen(
        self, follow: Callable[[Iterable[Floats]], Iterable[Floats]]
    ) -> Iterator[tuple[Floats, Floats]]:
        """From the start, each batch with its probabilities of speech. The audio passes through `follow`."""
        if self.is_complete:
            with closing(self.audio()) as audio:
                yield from zip(follow(audio), self._speech, strict=False)
            return
        self.close()
        self._speech = []
        with suppress(OSError):
            self._spool = TemporaryFile(buffering=0)  # noqa: SIM115
        with closing(self._decode()) as audio, closing(_ahead(audio)) as decoded:
            for batch, speech in self._detector().listen(follow(decoded)):
                self._speech.append(speech)
                self._keep(batch)
                yield batch, speech
        self.is_complete = True

    def audio(self) -> Generator[Floats, None, None]:
        if not self.is_complete:
            yield from self._decode()
        elif self._spool:
            self._spool.seek(0)
            while batch := self._spool.read(BATCH * np.float32().itemsize):
                yield np.frombuffer(batch, np.float32)
        else:
            with closing(self._decode()) as audio:
                yield from batches(audio)

    def spans(self, audio: Iterable[Floats]) -> Iterator[Span]:
        """What the detector would find in `self.audio()`, once that has been listened to."""
        return find_spans(zip(audio, self._speech, strict=False))

    def close(self) -> None:
        if self._spool:
            self._spool.close()
            self._spool = None

    def _keep(self, batch: Floats) -> None:
        spool = self._spool
        with suppress(OSError):  # a full disk only means decoding again
            if spool and spool.tell() < MOST_SPOOLED_BYTES and spool.write(batch.tobytes()) == batch.nbytes:
                return
        self.close()


def _ahead(blocks: Iterator[Floats]) -> Generator[Floats, None, None]:
    """Decode on another thread, whose core would be idle until recognition starts."""
    with ThreadPoolExecutor(1, thread_name_prefix="jiboo") as pool:
        ready = list(islice(blocks, _AHEAD))
        while ready:
            following = pool.submit(lambda: list(islice(blocks, _AHEAD)))
            yield from ready
            ready = following.result()
