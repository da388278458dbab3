"""One file that admits a machine to a cluster: a certificate that vouches for itself, and its key.

Every member may run anything on every other, so certificates for separate roles would protect nothing.
"""

import os
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

from jiboo import atomic
from jiboo.cluster.address import Cluster, ClusterError

LIFE = timedelta(days=3653)


def make(path: Path) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Jiboo cluster")])
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=2), now + LIFE
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    if os.path.lexists(path):
        raise ClusterError(f"{path}: is there already; new keys would shut out the machines that have these")
    with atomic.writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(certificate.public_bytes(pem) + secret)


def security(cluster: Cluster) -> Security:
    """Every setting is given, so that Dask's own configuration files have no say."""
    if cluster.keys is None:
        return Security(require_encryption=False)  # type: ignore[no-untyped-call]
    path = str(_checked(Path(cluster.keys)).absolute())
    files = {
        f"tls_{role}_{part}": path for role in ("client", "scheduler", "worker") for part in ("cert", "key")
    }
    newest = {"tls_min_version": ssl.TLSVersion.TLSv1_3, "tls_max_version": None, "tls_ciphers": None}
    return Security(True, tls_ca_file=path, **newest, **files)  # type: ignore[no-untyped-call]


def _checked(path: Path) -> Path:
    try:
        mode = path.stat().st_mode
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password="")
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
    except (ssl.SSLError, ValueError) as error:
        raise ClusterError(f"{path}: is not a file that `jiboo cluster keys` made") from error
    except OSError as error:
        raise ClusterError(f"{path}: cannot be read ({error.strerror})") from error
    if os.name == "posix" and mode & 0o077:
        raise ClusterError(f"{path}: other users can read it; keep it on this machine, and chmod 600 it")
    first, last = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not first <= datetime.now(UTC) <= last:
        raise ClusterError(f"{path}: is good from {first:%F} to {last:%F}; set the clock, or make new keys")
    return path
