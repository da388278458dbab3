"""Gives Whisper's Hokkien its times, confidence, words and Tâi-lô, from what the aligner heard."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import regex

from jiboo import numerals
from jiboo.ctc.alignment import syllable_frames
from jiboo.ctc.emissions import Emissions
from jiboo.ctc.forced import UNSAID_COST, Slot, align
from jiboo.ctc.speller import Speller
from jiboo.features import FRAME_MS
from jiboo.hokkien import FINALS, FIRST_FINAL, HAN, INITIALS, Syllable, parse_roman
from jiboo.pieces import Piece
from jiboo.recogniser import Character, Word

MOST_UNSAID = 2  # characters in a row; so few may be swallowed or run together, and more were made up
CLAUSE_PAUSE_MS = 160
_HEARD_SOUND = -8.0  # the least log probability at which the sound has a say in the reading
_UNWRITTEN_ON_TRIAL = 2.0
_DIGITS = regex.compile(r"\d+")
_VOWELS = regex.compile(r"(?i)[aeiouy]+")
_SPOKEN_MARKS = regex.compile(r"[%％]")


class Placed(NamedTuple):
    piece: Piece
    start_ms: int
    end_ms: int
    sound: float  # the log probability of its best reading there
    syllable: Syllable | None  # that reading, if it was heard


class Placer:
    def __init__(self, speller: Speller) -> None:
        self._speller = speller
        self._slots = lru_cache(maxsize=8192)(self._find_slots)

    def likelihood(self, emissions: Emissions, written: Sequence[Piece]) -> float:
        """More text raises it only if that text sounds right, and not merely because it covers speech."""
        slots = [slot for piece in written for slot in self._slots(piece.said)]
        return align(emissions, slots, _UNWRITTEN_ON_TRIAL).score

    def place(self, emissions: Emissions, start_ms: int, written: Sequence[Piece]) -> list[Placed]:
        """In order and without overlap. Text for which there is no speech is left out."""
        slots = [(at, slot) for at, piece in enumerate(written) for slot in self._slots(piece.said)]
        marks = align(emissions, [slot for _, slot in slots]).marks
        said = [(at, mark) for (at, _), mark in zip(slots, marks, strict=True) if mark]
        frames = syllable_frames([mark for _, mark in said], emissions.speech)
        found: dict[int, Placed] = {}
        for (at, mark), (first, last) in zip(said, frames, strict=True):
            times = start_ms + first * FRAME_MS, start_ms + last * FRAME_MS
            placed = Placed(written[at], *times, *self._reading(written[at].said, emissions, mark))
            found[at] = found.get(at, placed)._replace(end_ms=placed.end_ms)
        return list(_with_unsaid(written, found))

    def words(self, placed: Sequence[Placed], score: float, heard: Sequence[Character]) -> Iterator[Word]:
        """`score` is the writer's, and `heard` is what the aligner would have written itself."""
        characters = [
            Character(each.piece.said, each.start_ms, each.end_ms, _confidence(each, score, heard))
            for each in placed
        ]
        ends = [
            at
            for at, (before, after) in enumerate(pairwise(placed), 1)
            if before.piece.ends_clause or after.start_ms - before.end_ms >= CLAUSE_PAUSE_MS
        ]
        shown = [_shown(each, after) for each, after in zip(placed, [*placed[1:], None], strict=False)]
        for start, end in pairwise([0, *ends, len(placed)]):
            for word in self._speller.words(characters[start:end], [p.syllable for p in placed[start:end]]):
                text = "".join(shown[start : start + len(word.characters)])
                yield word if word.written or text == word.text else replace(word, written=text)
                start += len(word.characters)

    def _find_slots(self, said: str) -> list[Slot]:
        if HAN.match(said):
            return [Slot(self._sounds(said))]
        if digits := "".join(_DIGITS.findall(said)):
            # There are many ways to say a number, but all are made of numerals.
            sounds = self._sounds(numerals.NUMERALS + numerals.BESIDE_NUMERALS) if said[0].isdigit() else []
            return [Slot(sounds, optional=at > 0) for at in range(min(2 * len(digits), 16))]
        syllables = [each.syllable for each in parse_roman(said) if each.syllable]
        if syllables and not said.isascii():  # Tâi-lô, by its tone marks
            return [Slot(_sounds_of(syllable)) for syllable in syllables]
        count = len(said) if said.isupper() else len(_VOWELS.findall(said))
        return [Slot((), optional=at > 0) for at in range(min(max(count, 1), 8))]

    def _sounds(self, characters: str) -> list[tuple[int, int]]:
        readings = (syllable for character in characters for syllable in self._speller.syllables(character))
        return sorted({sound for syllable in readings for sound in _sounds_of(syllable)})

    def _reading(
        self, said: str, emissions: Emissions, mark: tuple[int, int]
    ) -> tuple[float, Syllable | None]:
        initials, finals = emissions.units[list(mark)]
        if not (readings := self._speller.syllables(said)):
            initial, final = INITIALS[initials[1:FIRST_FINAL].argmax()], FINALS[finals[FIRST_FINAL:].argmax()]
            tones = (4, 8) if final[-1] in "ptkh" else (1, 2, 3, 5, 7)
            tone = tones[emissions.tones[mark[1], list(tones)].argmax()]
            return _HEARD_SOUND / 2, Syllable(initial, final, tone)

        def fit(syllable: Syllable) -> tuple[float, float]:
            sound = max(float(initials[initial] + finals[final]) for initial, final in _sounds_of(syllable))
            tones = syllable.alone().tones + syllable.in_sandhi().tones
            return sound, float(emissions.tones[mark[1], list(tones)].max())

        best = max(readings, key=fit)
        return (sound := fit(best)[0]), best if sound > _HEARD_SOUND else None


def _sounds_of(syllable: Syllable) -> list[tuple[int, int]]:
    return [syllable.alone()[:2], syllable.in_sandhi()[:2]]


def _with_unsaid(written: Sequence[Piece], found: dict[int, Placed]) -> Iterator[Placed]:
    """A character that got no place shares the time of the one before, or at the start the one after."""
    kept = []
    for is_said, run in groupby(range(len(written)), found.__contains__):
        places = list(run)
        kept += places if is_said or (found and len(places) <= MOST_UNSAID) else []
    hosts = [max((host for host in found if host <= at), default=min(found)) for at in kept]
    for host, pairs in groupby(zip(hosts, kept, strict=True), lambda pair: pair[0]):
        places = [at for _, at in pairs]
        edges = np.linspace(found[host].start_ms, found[host].end_ms, len(places) + 1).astype(int).tolist()
        for at, (start_ms, end_ms) in zip(places, pairwise(edges), strict=True):
            placed = found.get(at, Placed(written[at], 0, 0, -UNSAID_COST, None))
            yield placed._replace(start_ms=start_ms, end_ms=end_ms)


def _shown(placed: Placed, after: Placed | None) -> str:
    """Commas come from pauses, as with every recogniser, so only what is spoken or parts words is kept."""
    said, marks = placed.piece.said, "".join(_SPOKEN_MARKS.findall(placed.piece.written))
    return said + marks + " " * bool(after and not HAN.match(said) and not HAN.match(after.piece.said))


def _confidence(placed: Placed, score: float, others: Sequence[Character]) -> float:
    """Roughly the chance that a character is right. No one fit would suit both weak and strong writers."""
    agreed = any(
        other.text == placed.piece.said and other.start_ms < placed.end_ms and placed.start_ms < other.end_ms
        for other in others
    )
    odds = 1 + 0.15 * max(placed.sound, -UNSAID_COST) + 3 * max(score, -3) + 3.5 * agreed
    return round(1 / (1 + math.exp(-odds)), 2)
