"""Completes the path that is being typed."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from textual.suggester import Suggester

from jiboo.inputs import is_media
from jiboo.listing import natural
from jiboo_tui.words import located, plain


class Paths(Suggester):
    def __init__(self, folder: Path) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._folder = folder

    async def get_suggestion(self, value: str) -> str | None:
        return await asyncio.to_thread(self._completed, value)

    def _completed(self, typed: str) -> str | None:
        above, start = os.path.split(typed)
        # Half of a network path would send Windows to look for a host of half the name.
        if start and not typed.replace("\\", "/").startswith("//"):
            with suppress(OSError, ValueError):
                paths = (
                    path for path in located(above, self._folder).iterdir() if path.name.startswith(start)
                )
                for path in sorted(paths, key=lambda path: (not is_media(path), natural(path))):
                    if path.name == plain(path.name):
                        return typed + path.name[len(start) :] + os.sep * path.is_dir()
        return None
