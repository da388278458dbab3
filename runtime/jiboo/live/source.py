"""What every live source is, and the decoding that they share."""

from collections.abc import Iterator
from typing import IO, Protocol, cast

import av
from av.container import InputContainer

from jiboo.clock import ClockError, place
from jiboo.container import SELF_CONTAINED, open_input
from jiboo.errors import MediaError
from jiboo.feeds import Feed
from jiboo.live.inflow import Inflow
from jiboo.media import audio_packets, audio_pieces, decoded, picture_clock
from jiboo.pipeline import Pipeline
from jiboo.recogniser import Floats

# Left alone, FFmpeg studies five seconds of a stream before it gives out any.
PROMPT = {
    "analyzeduration": "300000",
    "fpsprobesize": "0",
    "max_probe_packets": "4",
    "formatprobesize": "65536",
}


class Source:
    name: str  # for messages and the JSON, so it holds no password
    can_wait = True  # whether its audio is kept while nobody reads it
    ending_s = 0.0  # how long it may take to let go of what it holds

    def prepare(self, pipeline: Pipeline) -> str:
        """Whatever must be done before the clock starts. Returns a note for the user, or nothing."""
        return ""

    def run(self, inflow: Inflow) -> None:
        """On a thread of its own, give `inflow` all of the audio."""
        raise NotImplementedError

    def close(self) -> None:
        """From another thread, end whatever `run` may be waiting for."""


class Reader(Protocol):
    def read(self, size: int, /) -> bytes: ...


def open_reader(reader: Reader) -> InputContainer:
    """Without `seek`, so that FFmpeg takes the bytes as they come."""
    # A recorder writes a WAV file's length last.
    options = PROMPT | {"format_whitelist": SELF_CONTAINED, "ignore_length": "1"}
    return open_input(cast(IO[bytes], reader), options)


def audio_stream(container: InputContainer, feed: Feed | None, name: str) -> av.AudioStream:
    streams = container.streams.audio
    if not streams:
        raise MediaError(f"{name}: has no audio track")
    if feed and feed.track > len(streams):
        raise MediaError(f"{name}: has no audio track {feed.track}; it has {len(streams)}")
    stream = streams[feed.track - 1] if feed else container.streams.best("audio") or streams[0]
    if stream.codec_context is None:
        raise MediaError(f"{name}: its audio is in a codec that Jiboo cannot decode")
    assert isinstance(stream, av.AudioStream)
    if feed and (feed.channel or 0) > (channels := stream.codec_context.layout.nb_channels) > 0:
        raise MediaError(f"{name}: track {feed.track} has no channel {feed.channel}; it has {channels}")
    return stream


def container_audio(reader: Reader, feed: Feed | None, name: str, advice: str) -> Iterator[Floats]:
    """The audio of a container that is still being written, on the same clock as a finished file's."""
    try:
        with open_reader(reader) as container:
            stream, clock = audio_stream(container, feed, name), picture_clock(container)
            frames = decoded(audio_packets(container, stream, clock), stream, name)
            yield from place(audio_pieces(frames, feed and feed.channel, promptly=True), clock)
    except av.FFmpegError as error:
        raise MediaError(f"{name}: cannot be read as video or audio while it arrives; {advice}") from error
    except ClockError as error:
        raise MediaError(f"{name}: {error}") from error
