"""What else the recogniser might have written for a character, and the words that sound like it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jiboo.ctc.emissions import STEP_MS, Emissions
from jiboo.cue import Cue
from jiboo.editing.spelling import Candidate, Reading, Sound, Spelling
from jiboo.editing.syllables import Place, places
from jiboo.hokkien import FINALS, FIRST_FINAL, INITIALS, parse_syllable
from jiboo.ngram import BOUNDARY

_SOUNDS = 12  # that are tried for each syllable
_SOUND_WEIGHT = 0.8  # beside the language model's 1
_OTHER_TONE = -1.5
_IN_MANDARIN = 2.5  # for a character that the guide has too
_LONGEST_WORD = 3
_SLACK_MS = 60


class Alternative(NamedTuple):
    start: int  # what it would replace of the cue's text
    stop: int
    word: Candidate
    is_homophone: bool  # whatever its tones; otherwise it is something else that the recogniser heard

    def applied(self, text: str) -> str:
        return text[: self.start] + self.word.text + text[self.stop :]


class Alternatives:
    """For one cue. Without `heard` (its emissions, and when they start) there are only homophones."""

    def __init__(self, cue: Cue, spelling: Spelling, heard: tuple[Emissions, int] | None) -> None:
        self._cue, self._spelling, self._heard = cue, spelling, heard
        self._places = places(cue)
        self._written = [self._as_written(place) for place in self._places]

    def at(self, index: int, most: int = 30) -> list[Alternative]:
        """For the character at one of the cue's `places`, alone or with its neighbours. Likeliest first."""
        clause = self._clause(index)
        near = [at for at in clause if abs(at - index) < _LONGEST_WORD]
        choices = {at: self._choices(at) for at in near}
        state, scored = self._spelling.state(self._cue.text[: self._places[near[0]].start]), []
        now = {
            at: self._scored_as_written(at, choices.get(at, ()))
            for at in clause
            if near[0] <= at <= near[-1] + 2
        }
        for start in range(near[0], index + 1):
            for stop in range(index + 1, min(start + _LONGEST_WORD, near[-1] + 1) + 1):
                for word in self._spelling.words([choices[at] for at in range(start, stop)]):
                    if word[index - start].character != self._places[index].character.text:
                        line = now | dict(enumerate(word, start))
                        scored.append((self._score(line, state, clause[-1] in line), start, word))
        unique: dict[str, Alternative] = {}
        for _, start, word in sorted(scored, key=lambda each: -each[0]):
            own = self._written[start : start + len(word)]
            same = all(
                old and old.syllable[:2] == new.syllable[:2] for old, new in zip(own, word, strict=True)
            )
            span = self._places[start].start, self._places[start + len(word) - 1].stop
            alternative = Alternative(*span, Candidate.of(word), same)
            unique.setdefault(alternative.applied(self._cue.text), alternative)
            if len(unique) == most:
                break
        return list(unique.values())

    def _score(self, line: dict[int, Reading | None], state: int, ends_clause: bool) -> float:
        known = [reading for reading in line.values() if reading]
        ending = [known[-1]._replace(token=BOUNDARY, score=0.0)] * ends_clause
        return self._spelling.score(known + ending, state)[0]

    def _clause(self, index: int) -> Sequence[int]:
        start, stop, found = index, index + 1, self._places
        while start and found[start - 1].stop == found[start].start:
            start -= 1
        while stop < len(found) and found[stop - 1].stop == found[stop].start:
            stop += 1
        return range(start, stop)

    def _as_written(self, place: Place) -> Reading | None:
        syllable, readings = parse_syllable(place.roman), self._spelling.readings(place.character.text)
        if not readings:  # a name's rare character still has homophones
            return Reading(BOUNDARY, place.character.text, syllable, 0.0) if syllable else None
        return max(readings, key=lambda each: (each.syllable == syllable, self._spelling.score([each], 0)))

    def _scored_as_written(self, at: int, choices: Sequence[Reading]) -> Reading | None:
        written = self._written[at]
        return next((each for each in choices if written and each[:3] == written[:3]), written)

    def _choices(self, at: int) -> list[Reading]:
        written, sounds = self._written[at], dict(self._sounds(self._places[at]))
        if written:
            sounds.setdefault(written.syllable[:2], min(sounds.values(), default=0.0))
        guide = self._cue.translation if self._cue.from_guide else ""
        return [
            each._replace(
                score=each.score
                + _SOUND_WEIGHT * score
                + _OTHER_TONE * bool(written and written.syllable.tone != each.syllable.tone)
                + _IN_MANDARIN * (each.character in guide)
            )
            for sound, score in sounds.items()
            for each in self._spelling.by_sound.get(sound, ())
        ]

    def _sounds(self, place: Place) -> Iterator[tuple[Sound, float]]:
        """The likeliest in a character's time, with their log probabilities."""
        if not self._heard:
            return
        emissions, start_ms = self._heard
        first = max(0, (place.character.start_ms - _SLACK_MS - start_ms) // STEP_MS)
        units = emissions.units[first : max(first, (place.character.end_ms - start_ms) // STEP_MS)]
        if len(units) < 2:
            return
        initials = np.maximum.accumulate(units[:-1, 1:FIRST_FINAL])  # an initial comes before its final
        scores = (initials[:, :, None] + units[1:, None, FIRST_FINAL:]).max(axis=0)
        for best in np.argsort(-scores, axis=None)[:_SOUNDS].tolist():
            initial, final = divmod(best, len(FINALS))
            for spelt in (FINALS[final], f"{FINALS[final]}h"):  # which is not heard inside a phrase
                yield (INITIALS[initial], spelt), float(scores[initial, final])
