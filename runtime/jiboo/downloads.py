"""Packs at an address or in a hub repository."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import requests

from jiboo import __version__, store
from jiboo.errors import PackError, UsageError
from jiboo.installation import Copier
from jiboo.pack import MANIFEST
from jiboo.pack_sources import BLOCK, AbsentError, Source, on_disk

PATIENCE_S = 60
PAUSES_S: tuple[float, ...] = (1, 5, 15)  # before each new try, counted afresh whenever one gets further

_REPOSITORY = re.compile(r"(?:hf://)?(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?", re.ASCII)
_ZIP = b"PK"


class Site:
    """The files beside a manifest on a web server."""

    def __init__(self, session: requests.Session, folder: str, called: str) -> None:
        self.called, self._session, self._folder = called, session, urlsplit(folder)

    def read(self, file: str) -> Iterator[bytes]:
        path = f"{self._folder.path.removesuffix(MANIFEST).rstrip('/')}/{quote(file)}"
        return _blocks(self._session, self._folder._replace(path=path).geturl(), f"{self.called}: {file}")


@contextmanager
def online(address: str, copier: Copier) -> Iterator[Source]:
    """The address of a zip file, a pack's folder or its manifest; or OWNER/NAME[@REVISION] on the hub."""
    with requests.Session() as session:
        session.headers.update({"User-Agent": f"jiboo/{__version__}", "Accept-Encoding": "identity"})
        session.hooks["response"].append(_refuse_downgrade)
        hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        if repository := _REPOSITORY.fullmatch(address.removeprefix(f"{hub}/").removesuffix("/tree/main")):
            if token := os.environ.get("HF_TOKEN", "").strip():
                session.headers["Authorization"] = f"Bearer {token}"  # requests sends it to no other host
            revision = quote(repository[2] or "main", safe="")
            yield Site(session, f"{hub}/{repository[1]}/resolve/{revision}", address)
            return
        called = _shown(address)
        if not urlsplit(address).path.endswith(("/", MANIFEST)):
            blocks = _blocks(session, address, called)
            try:
                first = next(blocks, b"")
            except AbsentError:
                if called.lower().endswith(".zip"):
                    raise
                first = b""
            if first.startswith(_ZIP) or called.lower().endswith(".zip"):
                with store.scratch_folder() as scratch:
                    copier.write(chain([first], blocks), scratch / "pack.zip", called)
                    with on_disk(scratch / "pack.zip", called) as source:
                        yield source
                return
        yield Site(session, address, called)


def _shown(address: str) -> str:
    """Without the password or signature that it may carry."""
    try:
        parts = urlsplit(address)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise UsageError(
            "name an https:// address or a hub's OWNER/NAME; `jiboo models add` takes a folder or zip"
        )
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _refuse_downgrade(response: requests.Response, **_: Any) -> None:
    onward = urljoin(response.url, response.headers["location"]) if response.is_redirect else response.url
    if urlsplit(response.url).scheme == "https" != urlsplit(onward).scheme:
        raise PackError(f"{_shown(response.url)}: leads to an address that is not secure")


def _blocks(session: requests.Session, address: str, called: str) -> Iterator[bytes]:
    """A connection that breaks is taken up where it stopped. The checksums show if that went wrong."""
    done, pauses = 0, iter(PAUSES_S[:0])  # a host that never answered is not waited for
    while True:
        try:
            asked = {"Range": f"bytes={done}-"} if done else {}
            with session.get(address, headers=asked, stream=True, timeout=PATIENCE_S) as response:
                _check(response, called)
                at = done if response.status_code == requests.codes.partial else 0
                for block in response.iter_content(BLOCK // 16):
                    at += len(block)
                    if at > done:
                        yield block[done - at :]
                        done, pauses = at, iter(PAUSES_S)
            return
        except (requests.RequestException, ValueError) as error:
            if (pause := next(pauses, None)) is None:
                raise PackError(f"{called}: cannot be downloaded ({_cause(error)})") from error
            time.sleep(pause)


def _check(response: requests.Response, called: str) -> None:
    status = f"{called}: the server says {response.status_code} {response.reason}"
    if response.status_code == requests.codes.not_found:
        raise AbsentError(status)
    if response.status_code in (requests.codes.unauthorized, requests.codes.forbidden):
        raise AbsentError(f"{status}; check the name, and set HF_TOKEN for a private hub repository")
    if not response.ok:
        raise PackError(status)


def _cause(error: BaseException) -> str:
    """The innermost error's words. The outer ones repeat the address, with any secret in it."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    if isinstance(error, TimeoutError):
        return f"no answer in {PATIENCE_S} s"
    if isinstance(error, requests.TooManyRedirects):
        return "its redirections never end"
    if isinstance(error, ValueError) and not getattr(error, "strerror", None):
        return "the address is not valid"
    return getattr(error, "strerror", None) or "the connection broke"
