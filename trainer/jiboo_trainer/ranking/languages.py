"""The language that a code stands for."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import iso639
import langcodes

GLOTTOCODE = re.compile(r"[a-z0-9]{4}[0-9]{4}")
# What speech corpora and identifiers mean by these, where the standards say otherwise or nothing.
_CUSTOMARY = {"zh-hk": "yue", "no": "nob", "nor": "nob"}


@dataclass(frozen=True)
class Language:
    name: str
    iso: str = ""  # ISO 639-3, of one language wherever a macrolanguage has a usual member
    glottocode: str = ""
    macrolanguage: str = ""

    def is_same(self, other: "Language") -> bool:
        if self.glottocode and other.glottocode:
            return self.glottocode == other.glottocode
        return bool(self.iso) and self.iso == other.iso


class Codes:
    """`pairs` are the ISO 639-3 codes that the typological databases give to Glottocodes, the best first."""

    def __init__(self, pairs: Mapping[str, str]) -> None:
        self._iso = pairs
        self._glottocode = {iso: glottocode for glottocode, iso in reversed([*pairs.items()]) if iso}

    def language(self, code: str) -> Language | None:
        """Of an ISO 639 code, a tag such as zh-HK, a Glottocode, or a name in ISO 639-3."""
        code = unicodedata.normalize("NFC", code.strip())
        if GLOTTOCODE.fullmatch(glottocode := code.lower()):
            if self._iso and glottocode not in self._iso:
                return None
            if not (entry := _entry(self._iso.get(glottocode, ""))):
                return Language(glottocode, glottocode=glottocode)
        elif entry := _listed(code):
            if entry.scope == "S":  # "mis" and "und", for a language that has no code
                return Language(entry.name)
            entry = _usual_member(entry)
            glottocode = self._glottocode.get(entry.part3, "")
        else:
            return None
        name = entry.name.removesuffix(" (individual language)").removesuffix(" (macrolanguage)")
        return Language(name, entry.part3, glottocode, entry.macrolanguage or "")

    def is_group(self, code: str) -> bool:
        """Whether it may stand for any member of a macrolanguage, as "zh" does."""
        return bool((entry := _entry(code)) and entry.scope == "M")


def _entry(code: str) -> iso639.Language | None:
    with suppress(iso639.LanguageNotFoundError):
        return iso639.Language.match(code)
    return None


def _listed(code: str) -> iso639.Language | None:
    tag = code.lower().replace("_", "-")
    entry = _entry(_CUSTOMARY.get(tag, tag)) or _entry(code) or _entry(code.title())
    if entry and entry.retire_change_to:
        return _entry(entry.retire_change_to)
    if not entry and langcodes.tag_is_valid(tag):  # with a region, or a code of old such as Whisper's "jw"
        parsed = langcodes.Language.get(tag)
        first, regional = parsed.language or "", f"{parsed.language}-{parsed.territory}".lower()
        return _entry(_CUSTOMARY.get(regional) or _CUSTOMARY.get(first, first))
    return entry


def _usual_member(entry: iso639.Language) -> iso639.Language:
    """The databases describe Mandarin and Swahili proper, and not all that "zh" and "sw" cover."""
    for member in iso639.ALL_LANGUAGES if entry.scope == "M" else ():
        if member.macrolanguage == entry.part3 and member.status == "A":
            tag = langcodes.Language.make(member.part3)
            if tag.prefer_macrolanguage() != tag:
                return member
    return entry
