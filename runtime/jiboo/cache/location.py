"""Where the speech cache is, and how large it may grow."""

import os
import re
from pathlib import Path

from jiboo import atomic, folders
from jiboo.errors import UsageError

LIMIT_VARIABLE = "JIBOO_CACHE_MB"
DEFAULT_MB = 1000
MOST_MB = 1_000_000
MB = 10**6


def folder() -> Path:
    return folders.cache() / "speech"


def megabytes(written: str, where: object) -> int:
    if not (number := re.fullmatch(r"\s*([0-9]{1,7})\s*([MG]B?)?\s*", written, re.I)):
        raise UsageError(f"{where}: the cache's limit is a whole number of megabytes, not {written[:40]!r}")
    if (limit := int(number[1]) * (1000 if "g" in written.lower() else 1)) > MOST_MB:
        raise UsageError(f"{where}: the cache's limit may be {MOST_MB:,} MB at most")
    return limit


def limit_bytes() -> int:
    """0 if the cache is turned off."""
    if written := os.environ.get(LIMIT_VARIABLE):
        return megabytes(written, LIMIT_VARIABLE) * MB
    try:
        return megabytes(_limit_file().read_text("utf-8-sig", "replace"), _limit_file()) * MB
    except OSError:
        return DEFAULT_MB * MB


def set_limit(limit_mb: int) -> None:
    atomic.write_all({_limit_file(): f"{limit_mb}\n".encode()})


def _limit_file() -> Path:
    return folders.home() / "cache-limit"
