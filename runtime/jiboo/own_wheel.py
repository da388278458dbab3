"""A wheel of the Jiboo that is running, however it was installed."""

import base64
import csv
import hashlib
import io
import json
import zipfile
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from jiboo.errors import JibooError

# An installer's own notes are left behind. One of them says where Jiboo was installed from.
_METADATA = ("METADATA", "WHEEL", "entry_points.txt", "licenses")


def source(installed: Distribution) -> Path | None:
    """The clone that an editable install runs from."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    return (
        Path(url2pathname(urlsplit(origin["url"]).path))
        if origin.get("dir_info", {}).get("editable")
        else None
    )


def repack(installed: Distribution, folder: Path) -> Path:
    """From the installed files, each checked against the hash that it was installed with."""
    stem = f"{installed.name}-{installed.version}"
    wheel, record = folder / f"{stem}-py3-none-any.whl", io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    listed = sorted(csv.reader((installed.read_text("RECORD") or "").splitlines()))
    if not listed:
        raise JibooError("this install of Jiboo does not list its files; install it with pip or uv")
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(name: str, content: bytes) -> None:
            member = zipfile.ZipInfo(name)  # with no date, so that the same files give the same wheel
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, 1)

        for name, digest, size in listed:
            top, _, below = name.partition("/")
            is_note = top.endswith(".dist-info") and below.split("/")[0] not in _METADATA
            if is_note or top in ("", "..", "bin", "Scripts") or "__pycache__" in name or not digest:
                continue
            path = Path(str(installed.locate_file(name)))
            if not path.is_file() or _digest(content := path.read_bytes(), digest) != digest:
                raise JibooError(f"{path}: has changed since Jiboo was installed; install Jiboo again")
            add(name, content)
            rows.writerow((name, digest, size))
        rows.writerow((f"{stem}.dist-info/RECORD", "", ""))
        add(f"{stem}.dist-info/RECORD", record.getvalue().encode())
    return wheel


def _digest(content: bytes, like: str) -> str:
    algorithm = like.partition("=")[0]
    spelled = base64.urlsafe_b64encode(hashlib.new(algorithm, content).digest()).decode()
    return f"{algorithm}={spelled.rstrip('=')}"
