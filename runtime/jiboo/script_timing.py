"""Gives a script's own words the times at which they were heard."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, zip_longest

import numpy as np

from jiboo.ctc.speller import Speller
from jiboo.hokkien import HAN, Romanisation, Syllable, parse_roman
from jiboo.pieces import Piece, pieces
from jiboo.recogniser import Character, Word
from jiboo.script import Script, ScriptError
from jiboo.script_matching import PAUSE_MS, SAME, UNLIKE, Heard, Match, Matcher
from jiboo.textfile import some

LEAST_SHARE = 0.3  # of the script or of the speech, whichever is shorter, that must be found in the other
UNHEARD_MS = 180  # the most that a character is given when it was not heard
MOST_UNHEARD = 4  # characters that are kept at the end of a clause; more were cut
APART_MS = 700  # a pause that ends a word, whatever the lexicon says
WORTH_TELLING = 4  # syllables off the script; fewer are a cough or a hesitation
LONGEST_CLAUSE = 200  # characters, for a script without punctuation


@dataclass
class _Place:
    number: int
    matches: list[Match] = field(default_factory=list)


class ScriptTiming:
    """For one recording. Speech that the script lacks, and text that was not spoken, are left out."""

    def __init__(self, script: Script, speller: Speller) -> None:
        self._script, self._speller = script, speller
        self._pieces, self._line_starts, self._line_numbers = list[Piece](), list[int](), list[int]()
        for number, line in enumerate(script.lines, 1):
            if found := pieces(line.strip()):
                self._line_starts.append(len(self._pieces))
                self._line_numbers.append(number)
                self._pieces += found
        self._line_ends = {start - 1 for start in [*self._line_starts, len(self._pieces)]}
        self._timed = np.zeros(len(self._pieces), np.bool_)
        self.line = 0  # of the script, which the latest word is on
        self._heard = self._agreeing = 0
        self._unscripted: list[list[int]] = []  # start, end and syllables of each stretch

    def words(self, heard: Iterable[Word], note: Callable[[str], None]) -> Iterator[Word]:
        """Raises ScriptError at the end, if the script is not this recording's."""
        matcher = Matcher(self._pieces, self._line_starts, self._syllables)
        earliest_ms, syllables = 0, _syllables(heard, self._speller.lexicon.romanisation)
        for clauses in self._passages(self._places(matcher.matches(syllables))):
            for word in self._words(clauses, earliest_ms):
                earliest_ms = word.end_ms
                yield word
        if self._agreeing < LEAST_SHARE * min(self._heard, len(self._pieces)):
            raise ScriptError(
                f"{self._script.path}: only {self._agreeing / len(self._pieces):.0%} of it was heard, so it "
                "is the script of another recording, or the speech is too unclear to follow"
            )
        for message in self._notes() if self._heard else ():
            note(f"{self._script.path}: {message}")

    def _syllables(self, said: str) -> list[Syllable]:
        """Hokkien that is written in Latin letters is read as it is spelt."""
        return self._speller.syllables(said) or [each.syllable for each in parse_roman(said) if each.syllable]

    def _places(self, matches: Iterable[Match]) -> Iterator[_Place | None]:
        """Each place that the path goes through, and None where it leaves the script."""
        last: _Place | None = None
        for match in matches:
            self._count(match, goes_on=last is None)
            if last and match.place == last.number and match.arrives_at is None:
                last.matches.append(match)
                continue
            if last:
                yield last
                if match.place is None or match.arrives_at is not None:
                    yield from [*self._unheard_end(last.number), None]
            if match.place is not None:
                first = last.number + 1 if last and match.arrives_at is None else match.arrives_at
                yield from map(_Place, range(match.place if first is None else first, match.place))
            last = None if match.place is None else _Place(match.place, [match])
        if last:
            yield from [last, *self._unheard_end(last.number)]

    def _unheard_end(self, last: int) -> list[_Place]:
        """The last characters of a clause are often too soft to be heard."""
        near = range(last, min(last + MOST_UNHEARD + 1, len(self._pieces)))
        line_end = min((at for at in near[:3] if at in self._line_ends), default=None)
        end = min((at for at in near if self._pieces[at].ends_clause), default=last)
        return [_Place(at) for at in range(last + 1, max(end, line_end or 0) + 1)]

    def _count(self, match: Match, goes_on: bool) -> None:
        self._heard += 1
        self._agreeing += match.score > 0
        if match.place is None:
            character = match.heard.character
            if not (goes_on and self._unscripted):
                if self._unscripted and self._unscripted[-1][2] < WORTH_TELLING:
                    self._unscripted.pop()
                self._unscripted.append([character.start_ms, 0, 0])
            self._unscripted[-1][1:] = character.end_ms, self._unscripted[-1][2] + 1

    def _passages(self, places: Iterable[_Place | None]) -> Iterator[list[_Place]]:
        """Clauses. One in which nothing was heard goes with a neighbour in its line, or else is left out."""
        held: list[_Place] = []
        for clause, is_last in self._clauses(places):
            if _any_heard(held) and _any_heard(clause):
                yield held
                held = []
            held += clause
            if is_last:
                yield from [held] * _any_heard(held)
                held = []

    def _clauses(self, places: Iterable[_Place | None]) -> Iterator[tuple[list[_Place], bool]]:
        """Each with whether its line, or the path's stay on the script, ends there."""
        clause: list[_Place] = []
        for place, following in pairwise(chain(places, [None])):
            if place:
                clause.append(place)
                is_last = not following or place.number in self._line_ends
                if is_last or self._pieces[place.number].ends_clause or len(clause) >= LONGEST_CLAUSE:
                    yield clause, is_last
                    clause = []

    def _words(self, places: Sequence[_Place], earliest_ms: int) -> Iterator[Word]:
        characters = self._characters(places, earliest_ms)
        sounds = [place.matches[0].heard.syllable if place.matches else None for place in places]
        start = 0
        for end, (place, after) in enumerate(zip_longest(places, characters[1:]), 1):
            apart = after is None or after.start_ms - characters[end - 1].end_ms >= APART_MS
            if apart or self._pieces[place.number].ends_clause:
                for word in self._speller.words(characters[start:end], sounds[start:end]):
                    yield self._as_written(word, places[start].number)
                    start += len(word.characters)

    def _as_written(self, word: Word, first: int) -> Word:
        end = first + len(word.characters)
        self._timed[first:end] = True
        self.line = self._line_numbers[bisect_right(self._line_starts, first) - 1]
        written, ends_line = (
            "".join(piece.written for piece in self._pieces[first:end]),
            end - 1 in self._line_ends,
        )
        written += " " * (ends_line and written[-1].isalnum())  # in case the next line shares its cue
        ends_clause = self._pieces[end - 1].ends_clause
        roman = word.roman + "," * (ends_line or (ends_clause and not written.rstrip()[-1].isalnum()))
        return Word(word.characters, roman, ends_clause, ends_line, written)

    def _characters(self, places: Sequence[_Place], earliest_ms: int) -> list[Character]:
        """Characters that were not heard share the time of the one before, or at the start the one after."""
        heard_at = [at for at, place in enumerate(places) if place.matches]
        characters: list[Character] = []
        for at, stop in pairwise([*heard_at, len(places)]):
            start_ms, end_ms = self._times(places[at])
            first = len(characters)
            start_ms = max(start_ms - UNHEARD_MS * (at - first), earliest_ms)
            if stop < len(places):
                end_ms = min(end_ms + UNHEARD_MS * (stop - at - 1), self._times(places[stop])[0])
            earliest_ms = end_ms = max(start_ms, end_ms)
            edges = np.linspace(start_ms, end_ms, stop - first + 1).round().astype(int).tolist()
            characters += [
                Character(self._pieces[place.number].said, *times, _agreement(place))
                for place, times in zip(places[first:stop], pairwise(edges), strict=True)
            ]
        return characters

    def _times(self, place: _Place) -> tuple[int, int]:
        """What was heard after a character, but is not written, is no pause and so is counted with it."""
        start_ms, end_ms = (own := place.matches[0].heard.character).start_ms, own.end_ms
        for match in place.matches[1:]:
            if match.heard.pause_ms >= (PAUSE_MS if HAN.match(self._pieces[place.number].said) else APART_MS):
                break
            end_ms = match.heard.character.end_ms
        return start_ms, end_ms

    def _notes(self) -> Iterator[str]:
        lines = np.searchsorted(self._line_starts, np.flatnonzero(~self._timed), side="right") - 1
        if numbers := [self._line_numbers[line] for line in np.unique(lines)]:
            runs = np.split(numbers, np.flatnonzero(np.diff(np.unique(lines)) > 1) + 1)
            told = some([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])
            yield f"text that was not heard has no subtitles, on line{'s' * (len(numbers) > 1)} {told}"
        if stretches := [
            f"{_clock(a)}-{_clock(b + 999)}" for a, b, n in self._unscripted if n >= WORTH_TELLING
        ]:
            yield f"speech that it lacks has no Hokkien subtitles, at {some(stretches)}"


def _syllables(words: Iterable[Word], romanisation: Romanisation) -> Iterator[Heard]:
    end_ms = -PAUSE_MS
    for word in words:
        sounds = [each.syllable for each in parse_roman(word.roman, romanisation)]
        for at, character in enumerate(word.characters):
            sound = sounds[at] if len(sounds) == len(word.characters) else None
            yield Heard(character, sound, character.start_ms - end_ms)
            end_ms = character.end_ms


def _any_heard(places: Iterable[_Place]) -> bool:
    return any(place.matches for place in places)


def _agreement(place: _Place) -> float:
    """How far the sound bears out the script, in place of the chance that a character is right."""
    if not place.matches:
        return 0.1
    return round(float(np.interp(place.matches[0].score, [UNLIKE, 0, SAME], [0.3, 0.7, 0.99])), 2)


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}"
