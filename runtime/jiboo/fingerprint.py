"""What tells one source from another."""

import hashlib
from pathlib import Path

from jiboo.document import Source
from jiboo.errors import MediaError

_CHUNK = 2**20


class Fingerprint:
    """A file's hash, taken in step with decoding, so that a large file crosses the network only once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size, self.modified_ns = self._stamp()
        self._digest = hashlib.sha256()
        self._hashed = 0

    def _stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def is_unchanged(self) -> bool:
        return self._stamp() == (self.size, self.modified_ns)

    def advance(self, share: float) -> None:
        """Hash about this share of the file."""
        if self._hashed >= share * self.size:
            return
        with self.path.open("rb") as file:
            file.seek(self._hashed)
            while self._hashed < share * self.size and (chunk := file.read(_CHUNK)):
                self._digest.update(chunk)
                self._hashed += len(chunk)

    def sha256(self) -> str:
        self.advance(1)
        if not self.is_unchanged():
            raise MediaError(f"{self.path}: changed while it was being read; is it still being copied?")
        return self._digest.hexdigest()

    def matches(self, source: Source, same_path: bool) -> bool:
        """Like make and rsync, this trusts a file whose place, size and time are as recorded."""
        if source.size != self.size:
            return False
        return (same_path and source.modified_ns == self.modified_ns) or source.sha256 == self.sha256()
