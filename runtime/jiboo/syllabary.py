"""The romanisation of another language in Han characters, such as Hakka.

Its initials, finals and tones take the places of Hokkien's among a CTC model's units, so the one model,
lexicon and search serve it too.
"""

import unicodedata
from collections.abc import Mapping, Sequence

import regex

from jiboo.errors import no_such
from jiboo.hokkien import FINALS, INITIALS, TONES, Romanisation, Syllable

_PARTS = ("initials", "finals", "tones")
_TYPED_TONES = dict(zip("´`^⁰¹²³⁴⁵⁶⁷⁸⁹", "ˊˋˆ0123456789", strict=True))  # and what they stand for


def romanisation(listed: Mapping[str, Sequence[str]]) -> Romanisation:
    """From the [syllables] of an orthography. Raises ValueError with the cause."""
    if unknown := listed.keys() - _PARTS:
        raise ValueError(no_such("list under [syllables]", min(unknown), _PARTS))
    if not (listed.get("initials") and listed.get("finals")):
        raise ValueError("[syllables] needs initials and finals")
    initials = {"": ""} | _places("initials", listed["initials"], INITIALS[1:])
    finals = _places("finals", listed["finals"], FINALS)
    sounds = {i + f: (initials[i], finals[f]) for i in initials for f in finals}
    tones = ["", *map(_folded, listed.get("tones", ()))]
    if len(tones) > TONES:
        raise ValueError(f"[syllables] may have {TONES - 1} tones, beside the one that has no mark")
    signs = "0123456789" + "".join(tones)
    typed = {sign: meant for sign, meant in _TYPED_TONES.items() if meant in signs and sign not in signs}
    as_meant = str.maketrans(typed)

    def syllable(letters: str, after: str) -> Syllable | None:
        written = _folded(letters + after).translate(as_meant)
        sound = sounds.get("".join(letter for letter in written if letter not in signs))
        tone = "".join(letter for letter in written if letter in signs)
        if not sound or tone not in tones:
            return None
        return Syllable(*sound, tones.index(tone), unicodedata.normalize("NFC", written))

    pattern = rf"([^\p{{Latin}}\p{{M}}]*)([\p{{Latin}}\p{{M}}]+)([{regex.escape(signs + ''.join(typed))}]*)"
    return Romanisation(regex.compile(pattern), syllable)


def _places(what: str, listed: Sequence[str], units: Sequence[str]) -> dict[str, str]:
    """Each takes the unit named after its =, or else the one of its own spelling, or else a free one."""
    named = {own: unit for own, _, unit in (_folded(each).partition("=") for each in listed)}
    if wrong := [f"{own}={unit}" for own, unit in named.items() if not own or unit not in ("", *units)]:
        raise ValueError(f"in {wrong[0]}, a sound must be followed by = and one of the {what} of Tâi-lô")
    places = {own: unit or own * (own in units and own not in named.values()) for own, unit in named.items()}
    free = [unit for unit in reversed(units) if unit not in places.values()]
    if len(waiting := [own for own, unit in places.items() if not unit]) > len(free):
        raise ValueError(
            f"a model has {len(units)} {what}, and [syllables] needs {len(waiting) - len(free)} more; "
            "let those that are most alike share one, as in z=ts j=ts"
        )
    return places | dict(zip(waiting, free, strict=False))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFD", text.lower())
