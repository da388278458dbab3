"""Audio that has no container."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import av

from jiboo.clock import Piece
from jiboo.errors import UsageError
from jiboo.feeds import Feed
from jiboo.media import audio_pieces

WIDTHS = {
    "s16le": 2,
    "s16be": 2,
    "s24le": 3,
    "s24be": 3,
    "s32le": 4,
    "f32le": 4,
    "u8": 1,
    "alaw": 1,
    "mulaw": 1,
}
_RATES, _MOST_CHANNELS = range(4000, 384_001), 64
_FORM = re.compile(rf"(\d{{1,6}})(?::(\d\d?))?(?::({'|'.join(WIDTHS)}))?")


class Pcm(NamedTuple):
    rate: int
    channels: int
    encoding: str

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _FORM.fullmatch(text.strip().lower())
        if not (found and int(found[1]) in _RATES and 1 <= int(found[2] or 1) <= _MOST_CHANNELS):
            raise UsageError(
                f"{text!r} describes no raw audio; give RATE[:CHANNELS[:ENCODING]], as in 48000:2:s16le. "
                f"The encodings are {', '.join(WIDTHS)}"
            )
        return cls(int(found[1]), int(found[2] or 1), found[3] or "s16le")

    def channel(self, feed: Feed | None, name: str) -> int | None:
        if feed and (feed.track > 1 or (feed.channel or 0) > self.channels):
            raise UsageError(f"{name}: has one track of {self.channels} channel(s), so it has no {feed}")
        return feed and feed.channel

    def pieces(self, chunks: Iterable[bytes], channel: int | None) -> Iterator[Piece]:
        return audio_pieces(self._frames(chunks), channel, promptly=True)

    def _frames(self, chunks: Iterable[bytes]) -> Iterator[av.AudioFrame]:
        decoder = av.CodecContext.create(f"pcm_{self.encoding}", "r")
        assert isinstance(decoder, av.AudioCodecContext)
        decoder.sample_rate, decoder.layout = self.rate, av.AudioLayout(f"{self.channels} channels")
        held, size = b"", self.channels * WIDTHS[self.encoding]
        for chunk in chunks:
            held += chunk
            if whole := len(held) // size * size:
                yield from decoder.decode(av.Packet(held[:whole]))
                held = held[whole:]
