"""Fonts, and which of them draws each character. libass would draw a box for a missing one, and go on."""

import io
import logging
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import regex
from fontTools.pens.boundsPen import ControlBoundsPen
from fontTools.ttLib import TTCollection, TTFont, TTLibError
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable
from fontTools.unicodedata import script, script_name

from jiboo.captions import Caption
from jiboo.lines import has_han
from jiboo.timecode import timestamp
from jiboo.video import VideoError

SHIPPED = Path(__file__).with_name("iansui") / "Iansui-Regular.ttf"
# In ems. libass sizes a font by its line's height, so fonts match only once they agree on that.
ASCENT, DESCENT = 1.0, 0.25

_SUFFIXES = frozenset({".otc", ".otf", ".ttc", ".ttf"})
_GRAPHEME = regex.compile(r"\X")
_UNDRAWN = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# They have a glyph for everything, which is a box, a code number or nothing.
_PLACEHOLDERS = regex.compile(r"last ?resort|adobe ?(?:blank|notdef)|unifont|unicode bmp fallback", regex.I)
_TAIWAN = regex.compile(r"\bT[CW]\b|JhengHei|MingLiU|DFKai")
_SERIF = regex.compile(r"serif|min|s[ou]ng|sun", regex.I)
_MOST_NAMED = 5
_VARIANTS = 14  # the format of the character map for variation selectors

logging.getLogger("fontTools").addHandler(logging.NullHandler())  # it remarks on many sound fonts


@dataclass(frozen=True)
class Face:
    path: Path
    number: int  # within a collection
    names: tuple[str, ...] = field(compare=False)  # of its family and itself, in every language
    oddness: int = field(compare=False)  # 0 for upright, regular type

    def advances(self, characters: Iterable[str]) -> dict[str, float]:
        """The width in ems of each of the characters that this face really draws."""
        try:
            with TTFont(self.path, fontNumber=self.number, lazy=True) as font:
                names = font.getBestCmap() or {}
                mapped = {
                    one: names[ord(one)] for one in characters if names.get(ord(one), ".notdef") != ".notdef"
                }
                glyphs = font.getGlyphSet() if mapped else {}
                advances = {}
                for character, name in mapped.items():
                    glyphs[name].draw(pen := ControlBoundsPen(glyphs))
                    if pen.bounds or character.isspace():
                        advances[character] = glyphs[name].width / font["head"].unitsPerEm
                return advances
        except Exception:  # fontTools has no one exception for a damaged font
            return {}

    def renamed(self, family: str) -> bytes:
        """The face alone, under a name that no installed font can answer to."""
        original = io.BytesIO(self.path.read_bytes())
        font = TTFont(original, fontNumber=self.number, recalcBBoxes=False, recalcTimestamp=False)
        font["name"].names = []
        for name_id, name in ((1, family), (2, "Regular"), (4, family), (6, family)):
            font["name"].setName(name, name_id, 3, 1, 0x409)
        # Of several character maps, libass may choose one that ends at U+FFFF.
        whole = CmapSubtable.newSubtable(12)
        whole.platformID, whole.platEncID, whole.language, whole.cmap = 3, 10, 0, font.getBestCmap()
        font["cmap"].tables = [whole, *(table for table in font["cmap"].tables if table.format == _VARIANTS)]
        em, metrics, line = font["head"].unitsPerEm, font["OS/2"], font["hhea"]
        metrics.usWinAscent = metrics.sTypoAscender = line.ascent = round(ASCENT * em)
        metrics.usWinDescent = round(DESCENT * em)
        metrics.sTypoDescender = line.descent = -metrics.usWinDescent
        metrics.sTypoLineGap = line.lineGap = 0
        try:
            font.save(content := io.BytesIO())
        except TTLibError as error:
            raise VideoError(f"{self.path}: is a damaged font ({error})") from error
        return content.getvalue()


@dataclass(frozen=True)
class Glyph:
    face: Face
    advance: float  # in ems


class Fonts:
    """The user's choice if any, then the font that we ship and those installed."""

    def __init__(self, choice: str | os.PathLike[str] | None = None) -> None:
        self._choice = [self._chosen(choice)] if choice else []
        self._glyphs: dict[str, Glyph] = {}

    @cached_property
    def _installed(self) -> list[Face]:
        paths = {
            path for folder in folders() for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES
        }
        return sorted((face for path in sorted(paths) for face in _faces(path)), key=_preference)

    def _chosen(self, choice: str | os.PathLike[str]) -> Face:
        if os.path.isfile(choice):  # noqa: PTH113
            if not (faces := _faces(Path(choice))):
                raise VideoError(f"{choice}: is not a TrueType or OpenType font with outlines")
            return min(faces, key=_preference)
        wanted = os.fspath(choice).casefold()
        for face in self._candidates(_faces(SHIPPED)):
            if wanted in map(str.casefold, face.names):
                return face
        raise VideoError(f"{choice}: is neither a font file nor the name of an installed font")

    def _candidates(self, first: Iterable[Face]) -> Iterator[Face]:
        yield from first
        yield from self._installed  # most documents never get this far

    def _fullest(self, wanted: Iterable[str]) -> Iterator[Face]:
        """So that a word is not set in two faces because the first lacks one of its letters."""
        yield from self._choice
        characters = set("".join(wanted))
        faces = [*self._installed, *_faces(SHIPPED)]
        if any(map(has_han, characters)):
            yield faces.pop()
        counts = {face: len(face.advances(characters)) for face in faces}
        yield from sorted(faces, key=lambda face: (face.oddness, -counts[face]))

    def require(self, source: Path, captions: Iterable[Caption], *, shipped_first: bool = True) -> None:
        """Choose a face for all of the text, or refuse. A letter and its marks come from one face."""
        wanted: dict[str, int] = {}
        for caption in captions:
            for grapheme in graphemes(" ".join(line.text for line in caption.lines)):
                wanted.setdefault(grapheme, caption.start_ms)
        for face in (
            self._candidates([*self._choice, *_faces(SHIPPED)]) if shipped_first else self._fullest(wanted)
        ):
            advances = face.advances(set("".join(wanted)))
            for grapheme in list(wanted):
                if advances.keys() >= set(drawn := _UNDRAWN.sub("", grapheme)):
                    self._glyphs[grapheme] = Glyph(face, sum(advances[one] for one in drawn))
                    del wanted[grapheme]
            if not wanted:
                return
        raise VideoError(f"{source}: cannot be burned, because {_advice(wanted)}")

    def glyph(self, grapheme: str) -> Glyph:
        return self._glyphs[grapheme]


def graphemes(text: str) -> list[str]:
    """Composed, since fonts draw á better than a with an accent."""
    return _GRAPHEME.findall(unicodedata.normalize("NFC", text.replace("\t", " ")))


def folders() -> list[Path]:
    """Where this system installs fonts."""
    home, setting = Path(os.path.expanduser("~")), os.environ.get  # noqa: PTH111
    if sys.platform == "win32":
        own = Path(setting("LOCALAPPDATA", home / "AppData/Local"), "Microsoft/Windows/Fonts")
        return [own, Path(setting("WINDIR", "C:/Windows"), "Fonts")]
    if sys.platform == "darwin":
        downloaded = sorted(Path("/System/Library").glob("Assets*/com_apple_MobileAsset_Font*"))
        return [home / "Library/Fonts", Path("/Library/Fonts"), Path("/System/Library/Fonts"), *downloaded]
    shared = [*filter(None, setting("XDG_DATA_DIRS", "").split(":")), "/usr/local/share", "/usr/share"]
    return [
        home / ".fonts",
        *(Path(data, "fonts") for data in [setting("XDG_DATA_HOME") or home / ".local/share", *shared]),
    ]


def _advice(missing: dict[str, int]) -> str:
    """What to say of graphemes that no font has, given when each is first shown."""
    named = []
    for grapheme, start_ms in list(missing.items())[:_MOST_NAMED]:
        codes = " ".join(f"U+{ord(one):04X}" for one in grapheme)
        named.append(f"{grapheme} ({codes}, at {timestamp(start_ms)})")
    more = f" and {len(missing) - len(named)} more" if len(missing) > len(named) else ""
    fonts = " and ".join(dict.fromkeys(map(_font_for, missing)))
    return f"no font here has {', '.join(named)}{more}; install {fonts}, or name a font with --font"


def _font_for(grapheme: str) -> str:
    base = grapheme[0]
    if unicodedata.category(base) == "Co":
        return "the font that defines this private character"
    if regex.match(
        r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Bopomofo}\u2ff0-\u303f\ufe30-\ufe6f]", base
    ):
        if ord(base) <= 0xFFFF:
            return "Noto Sans CJK (Debian: fonts-noto-cjk)"
        return "Hanazono Mincho (Debian: fonts-hanazono)" if ord(base) < 0x2EBE1 else "Jigmo"
    if regex.match(r"\p{Extended_Pictographic}", base):
        return "Symbola (Debian: fonts-symbola) or the black-and-white Noto Emoji"
    name = script_name(script(base))
    own = name not in ("Latin", "Greek", "Cyrillic", "Common", "Inherited", "Unknown")
    return f"{f'Noto Sans {name}' if own else 'the Noto font for its script'} (Debian: fonts-noto-core)"


def _faces(path: Path) -> list[Face]:
    """Those that libass can draw with. A damaged file has none."""
    try:
        with path.open("rb") as file:
            collection = file.read(4) == b"ttcf"
            file.seek(0)
            fonts = TTCollection(file, lazy=True).fonts if collection else [TTFont(file, lazy=True)]
            faces = [_face(path, number, font) for number, font in enumerate(fonts) if _has_outlines(font)]
    except Exception:
        return []
    return [face for face in faces if not _PLACEHOLDERS.search(" ".join(face.names))]


def _has_outlines(font: TTFont) -> bool:
    coloured = any(table in font for table in ("COLR", "CBDT", "sbix"))
    return "OS/2" in font and not coloured and any(table in font for table in ("glyf", "CFF ", "CFF2"))


def _face(path: Path, number: int, font: TTFont) -> Face:
    names = [name.toUnicode("replace") for name in font["name"].names if name.nameID in (1, 4, 6, 16)]
    slanted = font["OS/2"].fsSelection & 1
    return Face(path, number, tuple(names), abs(font["OS/2"].usWeightClass - 400) + 1000 * slanted)


def _preference(face: Face) -> tuple[int, bool, bool, bool]:
    """Regular, in Taiwan's forms, and without serifs, like the text around it."""
    names = " ".join(face.names)
    return face.oddness, not _TAIWAN.search(names), bool(_SERIF.search(names)), "Mono" in names
