"""A caption page for OBS, served to this machine alone."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Condition, Thread
from typing import Any, Self
from urllib.parse import urlsplit

from jiboo.captions import View
from jiboo.errors import JibooError, UsageError
from jiboo.live.events import Event, Final, Partial

HOST = "127.0.0.1"
_HERE = Path(__file__).parent
_FILES = {
    "/": (_HERE / "web" / "index.html", "text/html; charset=utf-8"),
    "/captions.js": (_HERE / "web" / "captions.js", "text/javascript; charset=utf-8"),
    "/captions.css": (_HERE / "web" / "captions.css", "text/css; charset=utf-8"),
    "/Iansui.ttf": (_HERE.parent / "video" / "iansui" / "Iansui-Regular.ttf", "font/ttf"),
}
_HEADERS = {
    # OBS adds a user's own styles to the page.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_KEPT = 64  # messages, for a browser that is slow to read
_FRESH_S = 3  # a page that has just connected is shown nothing older
_PING_S = 10


class CaptionPage:
    """Give `show` every event of a session. Port 0 is any that is free."""

    def __init__(self, port: int, view: View | None = None) -> None:
        if not 0 <= port < 2**16:
            raise UsageError(f"there is no port {port}; they go up to 65535")
        self._view, self._changed = view or View(), Condition()
        self._messages: deque[tuple[int, float, bytes]] = deque(maxlen=_KEPT)  # numbered and timed
        self._count, self._is_open = 0, True
        try:
            self._server = _Server(port, self)
        except OSError as error:
            raise JibooError(
                f"port {port} cannot be used ({error.strerror}); give --serve another"
            ) from error
        self.port: int = self._server.server_address[1]
        self.url = f"http://{HOST}:{self.port}/"
        Thread(target=self._server.serve_forever, args=(0.1,), name="jiboo-page", daemon=True).start()

    def show(self, event: Event) -> None:
        if isinstance(event, Partial | Final):
            cue, view = event.cue, self._view
            lines = [[kind, view.language(kind), text] for kind, text in view.shown(cue)]
            lines = [[*line, "rtl"] if line[0] in view.right_to_left else line for line in lines]
            message = json.dumps(
                {"type": event.type, "lines": lines, "duration_ms": cue.end_ms - cue.start_ms}
            )
            with self._changed:
                self._count += 1
                self._messages.append((self._count, time.monotonic(), f"data: {message}\n\n".encode()))
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def messages(self) -> Iterator[bytes]:
        """As server-sent events, until the page is closed."""
        yield b":\n\n"
        sent, since_s, is_open = 0, time.monotonic() - _FRESH_S, True
        while is_open:
            with self._changed:
                if self._count == sent and self._is_open:
                    self._changed.wait(_PING_S)
                new = [text for number, at_s, text in self._messages if number > sent and at_s > since_s]
                sent, is_open = self._count, self._is_open
            yield b"".join(new) or b":\n\n"  # a write is what finds that the browser has gone


class _Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # where it would let two programs share the port

    def __init__(self, port: int, page: CaptionPage) -> None:
        self.page = page
        super().__init__((HOST, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 3 * _PING_S

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        # Any web page can send requests here, and can point a name of its own at this address.
        port, path = self.server.page.port, urlsplit(self.path).path
        hosts = [name + end for name in (HOST, "localhost") for end in (f":{port}", *[""] * (port == 80))]
        host = self.headers.get("Host", "").lower()
        if host not in hosts or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self.send_error(HTTPStatus.FORBIDDEN)
        elif path == "/events":
            self._begin("text/event-stream")
            for message in self.server.page.messages():
                self.wfile.write(message)
        elif path in _FILES:
            file, kind = _FILES[path]
            self._begin(kind)
            self.wfile.write(file.read_bytes())
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _begin(self, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in {"Content-Type": kind, **_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is showing captions."""
