"""Real sockets, all on loopback. Each test waits for events, and none measures time."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from jiboo.errors import MediaError, UsageError
from jiboo.live import Notice, address, connection
from jiboo.live.address import Address
from jiboo.live.inflow import Gap
from jiboo.live.stream import Stream


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_S", 0.05)
    monkeypatch.setattr(connection, "FIRST_TRIES_S", 0)
    monkeypatch.setattr(address, "SILENT_S", 1)


@pytest.fixture(scope="module")
def recording(tmp_path_factory, write_media, sweep):
    return write_media(tmp_path_factory.mktemp("stream") / "a.ts", sweep, "mp2")


def free_port():
    """RTP takes the next one too."""
    while True:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            if (port := probe.getsockname()[1]) % 2 == 0:
                return port


def stream(url):
    return Stream(Address.parse(url), None, False)


def until(items, kind=None, seconds=None):
    """The audio and all else, up to a notice or an amount of audio."""
    audio, news = np.empty(0, np.float32), []
    for item in items:
        if isinstance(item, np.ndarray):
            audio = np.concatenate([audio, item])
        else:
            news.append(item)
        if (isinstance(item, Notice) and item.kind == kind) or (seconds and len(audio) >= seconds * 16_000):
            break
    return audio, news


@contextmanager
def sending(recording, *options, speed="4"):
    command = ["ffmpeg", "-nostdin", "-v", "quiet", "-readrate", speed, "-stream_loop", "-1", "-i", recording]
    with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) as sender:
        try:
            yield
        finally:
            sender.kill()


@contextmanager
def serving(folder, asked=lambda path: None):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if status := asked(self.path):
                return self.send_error(status)
            super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def bound_to(port):
    rows = (line.split()[1].split(":") for line in Path("/proc/net/udp").read_text().splitlines()[1:])
    return {host for host, number in rows if int(number, 16) == port}


@pytest.mark.usefixtures("ffmpeg")
def test_udp_is_waited_for_and_reconnects_with_the_outage_on_the_clock(flowing, recording):
    url = f"udp://127.0.0.1:{free_port()}"
    options = ("-c", "copy", "-f", "mpegts", f"{url}?pkt_size=1316")
    with flowing(stream(url)) as items:
        with sending(recording, *options):
            assert until(items, seconds=2)[0].std() > 0.1
        until(items, "lost")
        with sending(recording, *options, speed="1"):  # a faster sender would make up for the outage
            audio, news = until(items, seconds=1)
    assert audio.std() > 0.1
    assert [each.kind for each in news if isinstance(each, Notice)] == ["resumed", "gap"]
    assert any(each.samples for each in news if isinstance(each, Gap))


@pytest.mark.usefixtures("ffmpeg")
@pytest.mark.parametrize("kind", ["udp", "rtp", "sdp", "srt"])
def test_a_stream_is_heard_and_loopback_means_loopback(flowing, recording, tmp_path, kind):
    at = f"127.0.0.1:{(port := free_port())}"
    if kind == "sdp":
        lines = f"v=0\r\nc=IN IP4 127.0.0.1\r\nm=audio {port} RTP/AVP 97\r\na=rtpmap:97 L16/16000/1\r\n"
        (tmp_path / "desk.sdp").write_text(lines)
        source = Stream(Address.described_by(tmp_path / "desk.sdp"), None, False)
    else:
        source = stream(f"{kind}://{at}" + "?mode=listener" * (kind == "srt"))
    options = {
        "udp": f"-c copy -f mpegts udp://{at}?pkt_size=1316",
        "rtp": f"-c copy -f rtp_mpegts rtp://{at}?localaddr=127.0.0.1",
        "sdp": f"-c pcm_s16be -f rtp rtp://{at}?localaddr=127.0.0.1",
        "srt": f"-c copy -f mpegts srt://{at}?connect_timeout=30000",
    }
    with flowing(source) as items, sending(recording, *options[kind].split()):
        assert until(items, seconds=1)[0].std() > 0.1
        assert sys.platform != "linux" or bound_to(port) == {"0100007F"}


def test_a_port_in_use_is_an_error(flowing):
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        source = stream(f"udp://127.0.0.1:{taken.getsockname()[1]}")
        with pytest.raises(MediaError, match="cannot be listened on"), flowing(source) as items:
            list(items)


@pytest.fixture
def playlist(ffmpeg, recording, tmp_path):
    return ffmpeg("-c copy -f hls -hls_time 1 -hls_list_size 0", tmp_path / "a.m3u8", recording)


def test_a_playlist_whose_server_fails_midway_is_heard_once_and_whole(flowing, playlist):
    failing = {"/a3.ts", "/a4.ts", "/a5.ts", "/a6.ts"}
    visits = []

    def asked(path):
        visits.append(path)
        return 503 if path in failing and visits.count("/a0.ts") < 2 else None

    with serving(playlist.parent, asked) as url, flowing(stream(f"{url}/a.m3u8")) as items:
        audio, news = until(items)
    assert len(audio) / 16_000 == pytest.approx(6, abs=0.15)
    assert [each.kind for each in news if isinstance(each, Notice)] == ["lost", "resumed"]


def test_a_live_playlist_repeats_nothing_after_a_drop_and_ends_with_its_list(flowing, playlist):
    whole, visits = playlist.read_text(), []
    playlist.write_text(whole.partition("a2.ts")[0] + "a2.ts\n")

    def asked(path):
        visits.append(path)
        if path == "/a.m3u8" and visits.count(path) > 1 and "/a0.ts" in visits:
            if "dropped" not in visits:
                visits.append("dropped")
                return 503
            playlist.write_text(whole)

    with serving(playlist.parent, asked) as url, flowing(stream(f"{url}/a.m3u8")) as items:
        audio, news = until(items)
    assert len(audio) / 16_000 == pytest.approx(6, abs=0.15)
    assert not any(each.samples for each in news if isinstance(each, Gap))


def test_a_recording_on_the_web_ends(flowing, recording):
    with serving(recording.parent) as url, flowing(stream(f"{url}/a.ts")) as items:
        assert len(until(items)[0]) / 16_000 == pytest.approx(6, abs=0.15)


def test_a_playlist_cannot_name_a_local_file_and_errors_keep_secrets(flowing, recording, tmp_path):
    lines = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nfile:{recording}\n#EXT-X-ENDLIST\n"
    (tmp_path / "a.m3u8").write_text(lines)
    with serving(tmp_path) as url:
        for name in ("a.m3u8", "absent.m3u8"):
            source = stream(f"{url}/{name}?token=secret".replace("//", "//me:secret@"))
            with pytest.raises(MediaError, match=f"{url}/{name}: ") as raised, flowing(source) as items:
                next(items)
            assert "secret" not in str(raised.value)


@pytest.mark.parametrize("text", ["concat://a|b", "file:///a.ts", "udp://127.0.0.1", "udp://[", "http://"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(UsageError):
        Address.parse(text)
