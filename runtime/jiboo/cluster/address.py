"""Where a cluster is, and whether it is safe to talk to."""

import ipaddress
import re
from dataclasses import dataclass
from importlib.util import find_spec

from jiboo.errors import JibooError, UsageError
from jiboo.settings import StrPath

PORT = 8786
LOOPBACK = "127.0.0.1"

_ADDRESS = re.compile(
    r"(?:(tcp|tls)://)?(?:\[([0-9a-f:.]+)\]|([a-z0-9_][a-z0-9_.-]*))(?::([0-9]{1,5}))?/?", re.I
)


class ClusterError(JibooError):
    """A cluster cannot be started, reached or used."""


@dataclass(frozen=True)
class Cluster:
    """A scheduler's address, and the file that `jiboo cluster keys` made. Naming one connects to nothing."""

    address: str = LOOPBACK
    keys: StrPath | None = None

    def __post_init__(self) -> None:
        self.url()

    def url(self, port: int = PORT) -> str:
        """As Dask is to be told it. `port` is for an address that has none."""
        if not (found := _ADDRESS.fullmatch(self.address.strip())) or int(found[4] or 0) >= 2**16:
            raise UsageError(f"{self.address!r} is no address; write HOST or HOST:PORT")
        scheme, host = (found[1] or "").lower(), (found[2] or found[3]).lower()
        host = LOOPBACK if host == "localhost" else host  # no name is looked up, and so none can lie
        if self.keys is None and (scheme == "tls" or not is_loopback(host)):
            why = "uses TLS" if scheme == "tls" else "is not a loopback address"
            raise UsageError(f"{self.address} {why}, so it needs --keys; `jiboo cluster keys` makes them")
        if self.keys is not None and scheme == "tcp":
            raise UsageError(f"{self.address} would not use the keys; leave out tcp://")
        scheme = "tcp" if self.keys is None else "tls"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{int(found[4] or port)}"

    @property
    def host(self) -> str:
        return self.url().partition("://")[2].rpartition(":")[0].strip("[]")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_extra() -> None:
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise ClusterError('a cluster needs Dask; in a clone of Jiboo, run: pip install ".[cluster]"')
