"""Error rates. Punctuation, spaces and case do not count."""

import unicodedata
from collections.abc import Iterable

import regex
from rapidfuzz.distance import Levenshtein

_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]")


def letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFC", text).lower())


def character_error_rate(pairs: Iterable[tuple[str, str]]) -> float:
    """The percentage over all (reference, hypothesis) pairs together."""
    cleaned = [(letters(said), letters(heard)) for said, heard in pairs]
    errors = sum(Levenshtein.distance(said, heard) for said, heard in cleaned)
    return 100 * errors / max(sum(len(said) for said, _ in cleaned), 1)
