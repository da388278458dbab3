"""A recogniser's words as their language writes them: whole, and with the right spaces between them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate, groupby, pairwise, zip_longest
from statistics import mode

import regex

from jiboo.languages import Language
from jiboo.profile import Profile
from jiboo.recogniser import Character, Word
from jiboo.segmenting import UNSPACED, word_starts

_SOLID = rf"\p{{Han}}{UNSPACED}"
# What is timed and edited as one: a letter of a script without spaces, or else a whole word or number.
SYLLABLE = regex.compile(
    rf"(?V1)([^\p{{L}}\p{{N}}\p{{M}}]*)"
    rf"(\p{{Han}}\p{{M}}*|[[{UNSPACED}]&&\p{{L}}]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[[{UNSPACED}]&&\p{{L}}]--\p{{Han}}]+)"
)
_WITHOUT_SPACES = regex.compile(rf"[{_SOLID}\p{{East_Asian_Width=F}}\p{{East_Asian_Width=W}}]")
_PUNCTUATED = regex.compile(r"[\p{Term}…—][\p{Pe}\p{Pf}\"']*$")
_APART_MS = 400  # no word has such a pause in it, whatever the dictionary says


def gap(before: str, after: str, language: Language) -> str:
    """What is written between two words."""
    return " " * (language.spaced or not _WITHOUT_SPACES.search(before[-1:] + after[:1]))


def parting(before: Word, after: Word, profile: Profile) -> str:
    """Their gap, and the style's comma if the speaker paused where there is no mark yet."""
    if after.start_ms - before.end_ms < profile.comma_pause_ms or (
        before.ends_clause and _PUNCTUATED.search(before.written)
    ):
        return before.gap
    return profile.comma.rstrip(" ") + before.gap if before.gap else profile.comma


def written(heard: Sequence[Word], language: Language) -> tuple[Word, ...]:
    """Those of one span. A lexicon's are whole already, but a letter model knows only of spaces."""
    if language.is_hokkien:
        return tuple(heard)
    words = [word for word in map(_in_syllables, heard) if word.characters]
    words = [
        replace(word, gap=word.gap or gap(word.text, after.text if after else word.text, language))
        for word, after in zip_longest(words, words[1:])
    ]
    return tuple(words if language.spaced or language.romanised else _whole(words))


def _in_syllables(word: Word) -> Word:
    """Each is as doubtful as its most doubtful letter."""
    letters = [letter for letter in word.characters for _ in letter.text]
    characters = []
    for found in SYLLABLE.finditer("".join(letter.text for letter in word.characters)):
        own = letters[found.start() : found.end()]
        sure = min(letter.confidence for letter in own)
        characters.append(Character(found[2], own[0].start_ms, own[-1].end_ms, sure))
    is_bare = word.text == "".join(each.text for each in characters)
    return replace(word, characters=tuple(characters), written="" if is_bare else word.text)


def _whole(pieces: Sequence[Word]) -> Iterator[Word]:
    texts = [piece.text + piece.gap for piece in pieces]
    starts, offsets = dict(word_starts("".join(texts))), accumulate(map(len, texts))
    cuts = [
        number
        for number, ((before, after), offset) in enumerate(zip(pairwise(pieces), offsets, strict=False), 1)
        if offset in starts or before.gap or after.start_ms - before.end_ms >= _APART_MS
    ]
    for start, stop in pairwise([0, *cuts, len(pieces)] if pieces else []):
        yield reduce(Word.joined, pieces[start:stop])


def running_text(words: Iterable[Word]) -> str:
    """In Han characters, with a comma after each clause."""
    return "".join(word.text + "，" * word.ends_clause for word in words)


def main_language(words: Iterable[Word]) -> str:
    """That of most characters; empty for the pack's own."""
    return mode(word.language for word in words for _ in word.characters)


def in_mandarin(words: Iterable[Word], translate: Callable[[str], str]) -> str:
    """What was spoken in Mandarin stays as it is."""
    runs = ((language, running_text(run)) for language, run in groupby(words, lambda word: word.language))
    return "".join(text if language else translate(text) for language, text in runs)
