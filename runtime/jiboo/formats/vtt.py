"""WebVTT."""

import html
from collections.abc import Iterable
from typing import TYPE_CHECKING

from jiboo.formats.blocks import blocks

if TYPE_CHECKING:
    from jiboo.cue import Cue


def render(cues: Iterable["Cue"]) -> str:
    return "WEBVTT\n\n" + blocks(cues, ".", lambda line: html.escape(line, quote=False))
