"""Hokkien's everyday 𪜶 and 𠢕 are missing from most computers' fonts, so a report carries its own."""

import base64
import io

import regex

_RARE = regex.compile(r"[\U00020000-\U0003ffff]")


def font_face(text: str) -> str:
    """CSS for the family "Rare", with the built-in font's glyphs for the text's rare characters."""
    if not (rare := set(_RARE.findall(text))):
        return ""
    from fontTools import subset
    from fontTools.ttLib import TTFont

    from jiboo.video.fonts import SHIPPED

    options = subset.Options(layout_features=[], hinting=False)
    options.drop_tables += ["meta", "BASE", "GSUB", "GPOS", "GDEF"]
    subsetter, file = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text="".join(rare))
    with TTFont(SHIPPED, lazy=True, recalcTimestamp=False) as font:
        subsetter.subset(font)
        font.save(file)
    source = f"url(data:font/ttf;base64,{base64.b64encode(file.getvalue()).decode()})"
    return f"@font-face {{ font-family: Rare; unicode-range: U+20000-3FFFF; src: {source} }}"
