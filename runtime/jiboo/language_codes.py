"""Which language a code, a file's name or a text stands for."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cache

import langcodes
from fontTools import unicodedata as scripts
from langcodes.registry_parser import parse_registry

from jiboo.languages import MANDARIN, UNKNOWN, Language
from jiboo.orthography import Orthography
from jiboo.sidecars import MANDARIN_TAGS, NEUTRAL_TAGS, tags_of

# Many languages are written in each of these, so a text's script does not name its language.
_SHARED_SCRIPTS = ("Latn", "Cyrl", "Arab", "Deva", "Beng", "Ethi", "Cans", "Hani")
_ALSO_CHINESE = ("tw", "sc", "sg")  # as a file's tag, these are likelier than Twi, Sardinian and Sango
_USUAL = ("fil", "tpi", "yue")  # without a code of two letters
_SAMPLE = 4000  # characters


@cache
def _names() -> dict[str, str]:
    registry = parse_registry()  # type: ignore[no-untyped-call]
    languages = (entry for entry in registry if entry.get("Type") == "language")
    return {entry["Subtag"]: re.sub(r" \(.*| Chinese$", "", entry["Description"][0]) for entry in languages}


def standard(tag: str) -> str | None:
    """The shortest code for a tag such as eng or pt_br, or a name in English; None if it is no language."""
    tag = tag.strip().replace("_", "-")
    with suppress(ValueError):
        if (found := langcodes.Language.get(tag)).language and found.is_valid():
            return str(found)
    named = [code for code, name in _names().items() if name.casefold() == tag.casefold()]
    return min(named, key=len, default=None)


def name_of(code: str) -> str:
    primary = (standard(code) or UNKNOWN).partition("-")[0]
    return _names().get(primary, code) if primary != UNKNOWN else code


def three_letters(code: str) -> str:
    """As a track is labelled."""
    try:
        return langcodes.Language.get(code).to_alpha3()
    except (LookupError, ValueError):
        return UNKNOWN


def are_one(code: str, other: str) -> bool:
    """Whether two codes name one language, whatever the script or region."""
    one, two = (three_letters(each).replace("cmn", "zho") for each in (code, other))
    return one == two != UNKNOWN


def tagged(ending: str, *, rare: bool = False) -> str | None:
    """The code in what follows a video's name in a subtitle file's, which is UNKNOWN if that names none.

    None if it is something else, such as "forced". Most words of three letters, "old" and "new" among
    them, are the code of some `rare` language.
    """
    tags = [tag for tag in tags_of(ending) if tag not in NEUTRAL_TAGS]
    if not tags:
        return UNKNOWN
    if set(tags) <= MANDARIN_TAGS:
        return "zh"
    code = standard("-".join(tags))
    primary = (code or "").partition("-")[0]
    return code if rare or primary in _USUAL or (len(primary) == 2 and primary not in _ALSO_CHINESE) else None


def in_name(stem: str, video: str = "") -> str:
    """The code that a file's name ends with, as ep1.en and English do, or else UNKNOWN."""
    if video and stem.startswith(video) and not stem[len(video) :][:1].isalnum():
        stem = f".{stem.removeprefix(video)}"
    _, dot, ending = stem.rpartition(".")
    return tagged(ending, rare=bool(dot)) or UNKNOWN


def letters_by_script(text: str) -> Counter[str]:
    return Counter(scripts.script(each) for each in text[:_SAMPLE] if each.isalpha())


def script_of(text: str) -> str:
    """That of most of its words, as ISO 15924 has it."""
    letters = letters_by_script(text)
    kana = letters.pop("Hira", 0) + letters.pop("Kana", 0)
    han = letters.pop("Hani", 0)
    letters["Jpan" if 2 * kana > han else "Hani"] = 3 * (kana + han)
    return max(+letters, key=letters.__getitem__, default="Latn")


def owner_of(script: str) -> str:
    """The one language that a text in this script is likely to be in, or else UNKNOWN."""
    if script in _SHARED_SCRIPTS:
        return UNKNOWN
    likely = langcodes.Language.make(script=script).maximize().language
    return likely if likely and likely != "en" else UNKNOWN  # English is the answer where none is known


def language_of(text: str, code: str = UNKNOWN) -> Language:
    """The text shows how it is written, and `code` is what its file or track says that it is in."""
    script, code = script_of(text), standard(code) or UNKNOWN
    if script == "Hani" and not Orthography.for_code(code).han:
        code = "zh"
    elif code == UNKNOWN:
        code = owner_of(script)
    if script == "Hani" and are_one(code, "zh"):
        from jiboo.picture.script import is_simplified

        return replace(MANDARIN, code="zh-Hans") if is_simplified(text[:_SAMPLE]) else MANDARIN
    written = Orthography.for_code(f"{UNKNOWN}-{script}")
    is_reversed = scripts.script_horizontal_direction(script, "LTR") == "RTL"
    return Language(code, name_of(code), written.spaced, is_reversed, written.han)
