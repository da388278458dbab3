"""IMSC 1.1 Text Profile. Any TTML is read."""

import html
import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from typing import TYPE_CHECKING

from jiboo.captions import STYLES, Caption, View
from jiboo.formats.shown import Shown
from jiboo.formats.ttml import LINE_BREAK, MARKUP, Reader
from jiboo.timecode import timestamp

if TYPE_CHECKING:
    from jiboo.document import Document

__all__ = ["LINE_BREAK", "MARKUP", "PRECISION_MS", "parse", "render", "retimed"]

PRECISION_MS = 1

_TIME_ATTRIBUTE = re.compile(r"""\s+(?:begin|end|dur)\s*=\s*(?:"[^"]*"|'[^']*')""")

_FILE = """\
<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter"
    xmlns:tts="http://www.w3.org/ns/ttml#styling" xmlns:ttm="http://www.w3.org/ns/ttml#metadata"
    ttp:contentProfiles="http://www.w3.org/ns/ttml/profile/imsc1.1/text"
    ttp:timeBase="media"{rate} xml:lang="{language}">
  <head>{metadata}
    <styling>
      <style xml:id="cue" tts:fontFamily="{font}" tts:fontSize="80%" tts:lineHeight="125%"
          tts:textAlign="center"/>
{styles}    </styling>
    <layout>
      <region xml:id="bottom" tts:origin="5% 60%" tts:extent="90% 35%" tts:displayAlign="after"/>
    </layout>
  </head>
  <body region="bottom" style="cue">
    <div>
{cues}    </div>
  </body>
</tt>
"""
_AGENT = '\n      <ttm:agent xml:id="{}" type="character"><ttm:name type="alias">{}</ttm:name></ttm:agent>'
_STYLE = '      <style xml:id="{}" tts:color="#{}" tts:fontSize="{:.0%}" tts:textOutline="black 5%"{}/>\n'


def render(document: "Document", view: View) -> str:
    # IMSC allows only media time, so the start timecode can be no more than a note.
    start = document.source and document.source.timecode
    note = f"\n    <metadata><ttm:desc>Time zero is timecode {start}</ttm:desc></metadata>"
    captions = view.captions(document)
    speakers = dict.fromkeys(caption.speaker for caption in captions if caption.speaker)
    agents = {name: f"speaker{number}" for number, name in enumerate(speakers, 1)}
    cast = "".join(_AGENT.format(agent, html.escape(name, quote=False)) for name, agent in agents.items())
    return _FILE.format(
        rate=_rate(document.frame_rate),
        language=view.language(view.lines[0]),
        metadata=note * bool(start) + f"\n    <metadata>{cast}\n    </metadata>" * bool(cast),
        font="Iansui, sansSerif" if view.languages.spoken.han else "proportionalSansSerif",
        styles="".join(_style(kind, view) for kind in view.lines),
        cues="".join(
            _paragraph(n, each, view, agents.get(each.speaker)) for n, each in enumerate(captions, 1)
        ),
    )


def _style(kind: str, view: View) -> str:
    way = "rtl" if kind in view.right_to_left else "ltr"
    direction = f' tts:direction="{way}" tts:unicodeBidi="embed"' * bool(view.right_to_left)
    return _STYLE.format(view.name(kind), *STYLES[kind], direction)


def _rate(rate: Fraction | None) -> str:
    if rate is None:
        return ""
    whole = max(1, round(rate))
    ratio = rate / whole
    return f' ttp:frameRate="{whole}" ttp:frameRateMultiplier="{ratio.numerator} {ratio.denominator}"'


def _paragraph(number: int, caption: Caption, view: View, agent: str | None) -> str:
    spans = (
        f'<span style="{view.name(kind)}" xml:lang="{view.language(kind)}">'
        f"{LINE_BREAK.join(html.escape(line.text, quote=False) for line in lines)}</span>"
        for kind, lines in groupby(caption.lines, lambda line: line.kind)
    )
    times = _times(caption.start_ms, caption.end_ms)
    by = f' ttm:agent="{agent}"' if agent else ""
    return f'      <p xml:id="c{number}"{times}{by}>{LINE_BREAK.join(spans)}</p>\n'


def _times(start_ms: int, end_ms: int) -> str:
    return f' begin="{timestamp(start_ms)}" end="{timestamp(end_ms)}"'


def retimed(tag: str, cue: Shown, start_ms: int, end_ms: int) -> str:
    times = _times(max(0, start_ms - cue.origin_ms), max(0, end_ms - cue.origin_ms))
    return f"{_TIME_ATTRIBUTE.sub('', tag)[:-1].rstrip()}{times}>"


def parse(text: str) -> Iterator[Shown]:
    return iter(Reader(text).cues)
