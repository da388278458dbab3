"""A stream from the network."""

import errno
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryFile
from typing import Any

import av
from av.container import InputContainer

from jiboo.clock import JUMP_S, Piece
from jiboo.container import open_input, tick_seconds
from jiboo.errors import MediaError
from jiboo.feeds import Feed
from jiboo.live.address import SILENT_S, Address
from jiboo.live.connection import Connection, Dropped
from jiboo.live.inflow import Inflow
from jiboo.live.pipe import Descriptor
from jiboo.live.source import PROMPT, audio_stream, open_reader
from jiboo.media import audio_packets, audio_pieces, decoded
from jiboo.video.program import FFmpeg

_PLAYLIST_SLACK_S = 60
_REMEMBERED_PACKETS = 8192  # some minutes, and more than a playlist repeats
_REFUSED = re.compile(rb"BADSECRET|UNSECURE|Incorrect passphrase|Password required")
_QUIET = (errno.EIO, errno.ETIMEDOUT)


class Stream(Connection):
    def __init__(self, address: Address, feed: Feed | None, wait: bool) -> None:
        self.name, self._address, self._feed = address.name, address, feed
        self.is_patient = wait or address.listens
        if address.is_web:
            self.can_wait, self.slack_s, self.ending_s = True, _PLAYLIST_SLACK_S, 0
        # PyAV's wheels are built without SRT.
        self._ffmpeg = FFmpeg.find(["libsrt"], "an SRT stream") if address.scheme == "srt" else None
        self._relay: Popen[bytes] | None = None
        self._recent: dict[tuple[int | None, int], None] = {}
        self._last_pts: int | None = None

    def pieces(self, inflow: Inflow) -> Generator[Piece, None, None]:
        has_ended = False
        try:
            with self._open() as container:
                stream = audio_stream(container, self._feed, self.name)
                if self._address.is_web:
                    has_ended = yield from self._fetched(container, stream)
                else:
                    yield from self._decoded(audio_packets(container, stream, None), stream)
        except MediaError as error:  # a stream that is joined midway may not show its tracks at once
            raise Dropped(str(error).removeprefix(f"{self.name}: ")) from error
        except av.FFmpegError as error:
            if error.errno in (errno.EADDRINUSE, errno.EADDRNOTAVAIL, errno.EACCES) and self._address.listens:
                raise MediaError(f"{self.name}: cannot be listened on ({error.strerror})") from None
            is_quiet = isinstance(error, av.ExitError) or (error.errno in _QUIET and self._address.listens)
            # Not chained, as FFmpeg's error holds the whole address.
            raise Dropped("nothing is arriving" if is_quiet else error.strerror) from None
        if not has_ended:
            raise Dropped("it has stopped")

    def close(self) -> None:
        if self._relay:
            self._relay.kill()

    def _decoded(self, packets: Iterator["av.Packet[Any]"], stream: av.AudioStream) -> Iterator[Piece]:
        frames = decoded(packets, stream, self.name)
        return audio_pieces(frames, self._feed and self._feed.channel, promptly=True)

    def _fetched(self, container: InputContainer, stream: av.AudioStream) -> Generator[Piece, None, bool]:
        """Returns whether it was a recording, and all of that has been heard."""
        has_end = bool(container.duration) or (container.format.name != "hls" and (container.size or 0) > 0)
        heard_pts = self._last_pts
        try:
            yield from self._decoded(self._new(audio_packets(container, stream, None), has_end), stream)
        except MediaError:
            if not self._recent:  # and otherwise there was only nothing new
                raise
        # FFmpeg passes over the segments that it cannot fetch, so it may come to the end too soon.
        end_s = ((container.start_time or 0) + (container.duration or 0)) / av.time_base
        is_reached = (tick_seconds(self._last_pts, stream) or 0) >= end_s - JUMP_S
        return has_end and (is_reached or self._last_pts == heard_pts)

    def _new(self, packets: Iterator["av.Packet[Any]"], has_end: bool) -> Iterator["av.Packet[Any]"]:
        """A playlist starts again some segments back, and a recording from its beginning."""
        heard_pts, is_repeat = self._last_pts if has_end else None, True
        for packet in packets:
            mark = packet.pts, zlib.crc32(bytes(packet))
            is_old = heard_pts is not None and packet.pts is not None and packet.pts <= heard_pts
            if is_repeat := is_repeat and (is_old or mark in self._recent):
                continue
            if packet.pts is not None:
                self._recent[mark], self._last_pts = None, packet.pts
            if len(self._recent) > _REMEMBERED_PACKETS:
                del self._recent[next(iter(self._recent))]
            yield packet

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        address = self._address
        if not self._ffmpeg:
            with open_input(address.url, PROMPT | address.options(), address.timeouts_s) as container:
                yield container
            return
        # The timeouts also end a relay that outlives a Jiboo which was killed.
        waits = ["-timeout", str(SILENT_S * 10**6), "-listen_timeout", str(5 * SILENT_S * 10**6)]
        source = ["-protocol_whitelist", "srt", "-probesize", "32", "-f", "data", "-i", address.url]
        copy = ["-map", "0", "-c", "copy", "-flush_packets", "1", "-f", "data", "pipe:1"]
        command = [str(self._ffmpeg.path), "-nostdin", "-v", "error", *waits, *source, *copy]
        with TemporaryFile() as log:
            relay = self._relay = Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=log)
            assert relay.stdout
            with relay:
                try:
                    with open_reader(Descriptor(relay.stdout.fileno())) as container:
                        yield container
                except av.FFmpegError:
                    log.seek(0)
                    is_refused = _REFUSED.search(log.read())
                    raise Dropped(
                        "the passphrase is wrong" if is_refused else "nothing is arriving"
                    ) from None
                finally:
                    relay.kill()
