"""Large characters, drawn in Braille dots, since a terminal has only one size of type."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

from PIL import Image, ImageDraw, ImageFont

ACROSS, DOWN = 2, 4  # dots in a cell
_BITS = {(0, 0): 1, (0, 1): 2, (0, 2): 4, (0, 3): 64, (1, 0): 8, (1, 1): 16, (1, 2): 32, (1, 3): 128}
_FONT = files("jiboo.video") / "iansui" / "Iansui-Regular.ttf"
_IN_NO_FONT = "\U0010ffff"
_INK = 72  # of 255; low, since this font's strokes are thin
_BASELINE = 0.87


def lettered(text: str, dots: int) -> list[str] | None:
    """Rows of cells. None if the font lacks a character, which must not be shown as another."""
    glyphs = [_glyph(character, dots) for character in text]
    missing = _glyph(_IN_NO_FONT, dots)
    if any(glyph == missing and not each.isspace() for each, glyph in zip(text, glyphs, strict=True)):
        return None
    return ["".join(parts) for parts in zip(*glyphs, strict=True)]


@cache
def _font(dots: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(_FONT), dots, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(20_000)
def _glyph(character: str, dots: int) -> Sequence[str]:
    font = _font(dots)
    width = ACROSS * max(1, round(font.getlength(character) / ACROSS))
    image = Image.new("L", (width, dots))
    ImageDraw.Draw(image).text((0, round(dots * _BASELINE)), character, 255, font, "ls")
    cells = [[0] * (width // ACROSS) for _ in range(dots // DOWN)]
    for at, ink in enumerate(image.tobytes()):
        if ink >= _INK:
            y, x = divmod(at, width)
            cells[y // DOWN][x // ACROSS] |= _BITS[x % ACROSS, y % DOWN]
    return tuple("".join(chr(0x2800 + bits) if bits else " " for bits in row) for row in cells)
