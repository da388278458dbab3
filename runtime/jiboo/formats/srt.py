"""SubRip."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from jiboo.formats.blocks import blocks

if TYPE_CHECKING:
    from jiboo.cue import Cue

# SRT has no escapes, so an invisible word joiner breaks up whatever a player would take for markup.
_MARKUP = re.compile(r"<(?=[ /]*[A-Za-z])|\{(?=\\|/?[biu]\}|[A-Za-z]:)|\\(?=[Nnh])|&(?=#?\w+;)|--(?=>)")


def render(cues: Iterable["Cue"]) -> str:
    return blocks(cues, ",", lambda line: _MARKUP.sub("\\g<0>\u2060", line))
