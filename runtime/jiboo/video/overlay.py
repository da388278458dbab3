"""The script and fonts from which libass draws: every run of text names its font, and every line fits."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from jiboo.captions import STYLES, Caption, Line, View
from jiboo.document import Document
from jiboo.formats import ass
from jiboo.lines import chinese_cuts, cuts
from jiboo.video.fonts import ASCENT, DESCENT, SHIPPED, Face, Fonts, graphemes

SCRIPT, FONT_FOLDER = "cues.ass", "fonts"

_EVENT = re.compile(r"^(Dialogue:(?:[^,]*,){9}).*", re.M)
_HEIGHT = 1080  # of the canvas, which libass scales to the picture
_EM = 0.06 * _HEIGHT
_MARGIN = 0.05 * _HEIGHT
_SAFE_WIDTH = 0.9
_LINE_EMS = 16  # a full line must fit a narrow picture too
_LINE_HEIGHT = ASCENT + DESCENT
_WHOLE_LINES = -1  # with any other encoding, libass sets the runs between tags from left to right
_CLEARANCE = 0.15  # ems between our text and the picture's own
_CLAUSE_WORTH = 0.35  # the share of a line by which a break moves to meet the end of a clause
_LEAST_SQUEEZE = 0.8  # a line that would have to be smaller than this is broken instead


class _Row(NamedTuple):
    kind: str
    text: str
    em: float


def overlay(
    document: Document, view: View, aspect: float, taken: tuple[float, float] | None, fonts: Fonts
) -> dict[str, bytes]:
    """The files, by name. `taken` is a band to keep clear of, in fractions of the height."""
    width = _HEIGHT * aspect
    em = min(_EM, _SAFE_WIDTH * width / _LINE_EMS)
    top, bottom = _room(taken, em)
    setter = _Setter(fonts, em, _SAFE_WIDTH * width, max(bottom - top, em), {}, view)
    look = ass.Look(
        round(width), _HEIGHT, _family(0), size=em * _LINE_HEIGHT, margin=math.ceil(_HEIGHT - bottom)
    )
    look = replace(look, encoding=_WHOLE_LINES) if view.right_to_left else look
    script = _with_texts(ass.render(document, view, look), map(setter.text, view.captions(document)))
    faces = {f"{FONT_FOLDER}/{family}.otf": face.renamed(family) for face, family in setter.families.items()}
    return {SCRIPT: script.encode(), **faces}


def _with_texts(script: str, texts: Iterator[str]) -> str:
    return _EVENT.sub(lambda event: event[1] + next(texts), script)


def _room(taken: tuple[float, float] | None, em: float) -> tuple[float, float]:
    """Hokkien goes just above Mandarin that is low in the picture, and otherwise in its usual place."""
    top, bottom = _MARGIN, _HEIGHT - _MARGIN
    if taken is None:
        return top, bottom
    above, below = taken[0] * _HEIGHT - _CLEARANCE * em, taken[1] * _HEIGHT + _CLEARANCE * em
    return (top, min(above, bottom)) if above - top >= bottom - below else (below, bottom)


def _family(number: int) -> str:
    return f"JibooFace{number}"


@dataclass
class _Setter:
    fonts: Fonts
    em: float
    width: float
    height: float
    families: dict[Face, str]
    view: View

    def text(self, caption: Caption) -> str:
        em = self.em
        while True:
            rows = [row for line in caption.lines for row in self._rows(line, em)]
            if sum(row.em for row in rows) * _LINE_HEIGHT <= self.height:
                return ass.LINE_BREAK.join(map(self._tagged, rows))
            em *= _LEAST_SQUEEZE

    def _ems(self, text: str) -> float:
        return sum(self.fonts.glyph(grapheme).advance for grapheme in graphemes(text))

    def _rows(self, line: Line, em: float) -> Iterator[_Row]:
        em *= STYLES[line.kind].size
        excess = self._ems(line.text) * em / self.width
        for part in self._parts(line.text, 1 if excess * _LEAST_SQUEEZE <= 1 else math.ceil(excess)):
            yield _Row(line.kind, part, min(em, self.width / (self._ems(part) or 1)))

    def _parts(self, text: str, count: int) -> list[str]:
        """At most so many, of about equal width, and ending with a clause where one is near."""
        find = chinese_cuts if self.view.languages.spoken.is_hokkien else cuts
        places = dict(find(text)) if count > 1 else {}
        widths = (self._ems(text[start:stop]) for start, stop in pairwise([0, *places]))
        share = self._ems(text) / count
        shares = {at: reached / share for at, reached in zip(places, accumulate(widths), strict=True)}
        stops = {
            min(places, key=lambda at: abs(shares[at] - number) - _CLAUSE_WORTH * places[at])
            for number in range(1, count if places else 0)
        }
        return [text[start:stop].strip() for start, stop in pairwise([0, *sorted(stops), len(text)])]

    def _tagged(self, row: _Row) -> str:
        tagged = ""
        for face, run in groupby(graphemes(row.text), lambda grapheme: self.fonts.glyph(grapheme).face):
            family = self.families.setdefault(face, _family(len(self.families)))
            bold = int(face.path == SHIPPED)  # its strokes are a pen's, too thin for a moving picture
            tagged += rf"{{\fn{family}\b{bold}}}{''.join(run).translate(ass.ESCAPES)}"
        style = rf"{{\r{self.view.name(row.kind).title()}\fs{row.em * _LINE_HEIGHT:.1f}}}"
        return style + self.view.directed(Line(row.kind, tagged))
