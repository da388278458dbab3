"""The application's words in English or in Taiwan's Traditional Chinese, chosen by locale.

The English is the key. Each file in zh_tw holds the Chinese for one part of the application.
"""

import locale
import os
import re
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from textual.binding import ActiveBinding
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget

T = TypeVar("T")

CATALOGUES = Path(__file__).with_name("zh_tw")

_VARIABLES = ("JIBOO_LANGUAGE", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
# Whoever reads Hokkien, Hakka or Simplified Chinese is better served by Traditional Chinese than by English.
_CHINESE = re.compile(r"(zh|nan|hak|cmn|chinese)(?![a-z])", re.I)


@cache
def is_chinese() -> bool:
    named = next(filter(None, map(os.environ.get, _VARIABLES)), None) or locale.getlocale()[0] or ""
    return _CHINESE.match(named) is not None


def tr(english: str, /, **values: object) -> str:
    """The text in the user's language, with `values` in its {fields}. It is plain text, never markup."""
    text = catalogue().get(english, english) if is_chinese() else english
    return text.format(**values) if values else text


def later(english: str) -> str:
    """Marks a constant that is given to `tr` when it is shown."""
    return english


@cache
def catalogue() -> dict[str, str]:
    files = (tomllib.loads(path.read_text("utf-8")) for path in sorted(CATALOGUES.glob("*.toml")))
    return {english: chinese for file in files for english, chinese in file.items()}


class TranslatedScreen(Screen[T]):
    """Bindings are declared in English, and shown in the user's language."""

    focused: Reactive[Widget | None] = Reactive(None, repaint=False)  # Textual's sends the whole screen again

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        return {
            key: each._replace(
                binding=replace(binding, description=tr(binding.description), tooltip=tr(binding.tooltip))
            )
            if binding.show
            else each
            for key, each in super().active_bindings.items()
            for binding in [each.binding]
        }
