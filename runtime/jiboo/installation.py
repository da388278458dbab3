"""Copying a pack into the store, where it appears whole and checked or not at all."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jiboo import store
from jiboo.errors import PackError, UsageError
from jiboo.pack import CARD, MANIFEST, MOST_MANIFEST_BYTES, Pack
from jiboo.pack_sources import MOST_BYTES, AbsentError, Source

_SPARE_BYTES = 50 * 10**6  # left free, so that a download never stops the rest of the computer


@dataclass
class Copier:
    on_bytes: Callable[[int], None] = lambda _: None  # told of each block

    def __post_init__(self) -> None:
        self._written = 0

    def write(self, blocks: Iterable[bytes], path: Path, called: str) -> str:
        """Returns the file's SHA-256."""
        path.parent.mkdir(parents=True, exist_ok=True)
        digest, room = hashlib.sha256(), shutil.disk_usage(path.parent).free - _SPARE_BYTES
        with path.open("xb") as file:
            for block in blocks:
                self._written += len(block)
                if self._written > MOST_BYTES:
                    raise PackError(f"{called}: is over {MOST_BYTES // 10**9} GB, as no pack is")
                if file.tell() + len(block) > room:
                    raise PackError(f"{called}: does not fit on the disk; free some space, or set JIBOO_HOME")
                digest.update(block)
                file.write(block)
                self.on_bytes(len(block))
            file.flush()
            os.fsync(file.fileno())
        return digest.hexdigest()


def install(
    source: Source, copier: Copier, name: str | None = None, replace: bool = False, sha256: str | None = None
) -> tuple[Path, bool]:
    """The pack's folder in the store, and whether it was not already there."""
    manifest = _small(source, MANIFEST)
    pack = Pack.parse(manifest, Path(), source.called)
    if sha256 and sha256.strip().lower() != pack.sha256:
        raise PackError(f"{source.called}: is not the pack that was asked for; its hash is {pack.sha256}")
    if "recogniser" not in pack.components:
        raise PackError(f"{source.called}: this pack has no recogniser")
    name = name or pack.name
    if not store.is_name(name):
        raise UsageError(f"{name!r} cannot name a pack; give --name with letters, digits, dots and dashes")
    if there := store.installed(name):
        with suppress(PackError):
            if Pack.open(there).sha256 == pack.sha256:
                return there, False
        if name.lower() == store.BUILT_IN:
            raise PackError(f"{source.called}: {name} is the built-in pack's name; give another with --name")
        if not replace:
            raise PackError(
                f"{name} is installed already, but differs or is damaged; give --replace or --name"
            )
        store.check_ours(there)
    with store.staged(store.packs() / name) as folder:
        for file, expected in pack.checksums.items():
            if copier.write(source.read(file), folder / file, source.called) != expected:
                raise PackError(f"{source.called}: {file} is damaged, so nothing was installed")
        if CARD not in pack.checksums:
            with suppress(AbsentError):
                copier.write([_small(source, CARD)], folder / CARD, source.called)
        copier.write([manifest], folder / MANIFEST, source.called)
    return store.packs() / name, True


def _small(source: Source, file: str) -> bytes:
    content = b""
    for block in source.read(file):
        if len(content := content + block) > MOST_MANIFEST_BYTES:
            raise PackError(f"{source.called}: {file} is over 1 MB, as no pack's is")
    return content
