"""What each error rate counts: characters, words, phonemes, or syllables with or without their tones."""

from collections.abc import Callable
from functools import cache

import regex

from jiboo.ctc.speller import Speller
from jiboo.hokkien import parse_syllable
from jiboo.pack import Pack
from jiboo.pieces import pieces
from jiboo.recogniser import Character
from jiboo.scoring import Alignment, align, letters, nearest_reading
from jiboo_trainer.evaluation.listeners import Heard

MEASURES = {
    "characters": "CER",
    "words": "WER",
    "syllables": "Syllables",
    "toneless": "Toneless",
    "phonemes": "PER",
}

_SYLLABLE = regex.compile(r"([\p{Latin}\p{M}]+)(\d?)")
_SLASH = regex.compile(r"\s*[/／]\s*")
# A slash may part readings of the whole line, of a word or of one syllable.
_SCOPES = regex.compile(r".+", regex.DOTALL), regex.compile(r"\S+"), regex.compile(r"[^\s-]+")

Segmenter = Callable[[str], list[str]]


def segmenter(pack: Pack) -> Segmenter:
    """Han text marks no words, so the lexicon finds them: from the letters alone, alike on both sides."""
    speller = Speller(pack)

    @cache
    def words(text: str) -> list[str]:
        clause = [Character(piece.said, 0, 0, 1) for piece in pieces(text)]
        return [word.text for word in speller.words(clause, [None] * len(clause))]

    return lambda text: words(letters(text))


def alignments(text: str, roman: str, heard: Heard, words: Segmenter | None) -> dict[str, Alignment]:
    """By each measure that the reference allows."""
    found = {"characters": align(letters(text), letters(heard.text))}
    if words:
        found["words"] = align(words(text), words(heard.text))
    if _SYLLABLE.search(roman):
        for measure, tones in ("syllables", True), ("toneless", False):
            spelt = syllables(heard.roman, tones)
            found[measure] = align(nearest_reading(readings(roman, len(pieces(text)), tones), spelt), spelt)
    return found


def syllables(roman: str, tones: bool) -> list[str]:
    """In one spelling, from Tâi-lô or POJ with tone marks or numbers. A loan word stays as it is."""
    return [
        (syllable.marked if tones else syllable.initial + syllable.final)
        if (syllable := parse_syllable(spelling, digit))
        else letters(spelling)
        for spelling, digit in _SYLLABLE.findall(roman)
    ]


def readings(roman: str, expected: int, tones: bool) -> list[tuple[str, ...]]:
    """The accepted readings of each syllable. The number `expected` tells how far a slash reaches."""
    ways = (
        [each for part in scope.findall(_SLASH.sub("/", roman)) for each in _side_by_side(part, tones)]
        for scope in _SCOPES
    )
    return min(ways, key=lambda way: (abs(len(way) - expected), -sum(map(len, way))))


def _side_by_side(part: str, tones: bool) -> list[tuple[str, ...]]:
    variants = [syllables(variant, tones) for variant in part.split("/")]
    return list(zip(*(each for each in variants if len(each) == len(variants[0])), strict=True))
