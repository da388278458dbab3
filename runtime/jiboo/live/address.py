"""A stream's address, and all that FFmpeg may reach through it."""

import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs, urlsplit

from jiboo.container import SELF_CONTAINED
from jiboo.errors import MediaError, UsageError

SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.I)
SILENT_S = 2  # a sender that does not pause by design has dropped after this long
_SLOW_S = 30  # a playlist pauses for as long as a segment lasts

# A playlist is written by whoever serves it, so nothing that it names may be a file on this machine.
_WEB = "http,https,tcp,tls,crypto"
_PROTOCOLS = {"udp": "udp", "rtp": "rtp,udp", "srt": "srt", "http": _WEB, "https": _WEB}


@dataclass(frozen=True)
class Address:
    url: str
    scheme: str  # or "sdp", for a file that describes an RTP stream
    name: str  # without the parts that hold passwords and tokens
    host: str = ""
    listens: bool = True

    @classmethod
    def parse(cls, text: str) -> Self:
        scheme, rest = text.strip().split("://", 1)
        if (scheme := scheme.lower()) not in _PROTOCOLS:
            raise UsageError(
                f"{scheme}:// is not among {', '.join(_PROTOCOLS)}; ffmpeg can pipe it to `jiboo live -`"
            )
        try:
            parts = urlsplit(url := f"{scheme}://{rest}")
            if not (parts.hostname if scheme.startswith("http") else parts.port):
                raise ValueError
        except ValueError:
            raise UsageError(
                f"that address lacks its host or port, as in {scheme}://127.0.0.1:5000"
            ) from None
        path = parts.path if scheme.startswith("http") else ""
        listens = scheme in ("udp", "rtp") or parse_qs(parts.query).get("mode") == ["listener"]
        return cls(
            url, scheme, f"{scheme}://{parts.netloc.rpartition('@')[2]}{path}", parts.hostname or "", listens
        )

    @classmethod
    def described_by(cls, path: Path) -> Self:
        try:
            host = re.search(rb"^c=IN IP[46] ([\w.:-]+)", path.read_bytes(), re.M)
        except OSError as error:
            raise MediaError(f"{path}: cannot be read ({error.strerror})") from error
        if not host:
            raise MediaError(f"{path}: describes no stream, as it has no line that starts with c=IN")
        return cls(f"file:{path.absolute()}", "sdp", str(path), host[1].decode())

    @property
    def is_web(self) -> bool:
        return self.scheme.startswith("http")

    @property
    def timeouts_s(self) -> tuple[float, float]:
        """For opening, and for each packet."""
        return (_SLOW_S, _SLOW_S) if self.is_web else (5 * SILENT_S, SILENT_S)

    def options(self) -> dict[str, str]:
        options = {
            "protocol_whitelist": _PROTOCOLS.get(self.scheme, "file,rtp,udp"),
            "format_whitelist": f"{SELF_CONTAINED},{'hls' if self.is_web else 'rtp,sdp'}",
        }
        if self.is_web:
            options |= {"rw_timeout": str(5 * SILENT_S * 10**6), "tls_verify": "1"}
            if authorities := ssl.get_default_verify_paths().cafile:
                options["ca_file"] = authorities
            return options
        options |= {"timeout": str(SILENT_S * 10**6), "overrun_nonfatal": "1", "buffer_size": str(2**22)}
        # FFmpeg would listen on every interface, whatever the address says.
        with suppress(ValueError):
            if (host := ip_address("127.0.0.1" if self.host == "localhost" else self.host)).is_loopback:
                options["localaddr"] = str(host)
        return options
