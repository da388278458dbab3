"""What Whisper learns from: a text, its guides, and a recording or the sounds to splice one from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import regex

from jiboo.hokkien import HAN, Sound, pronounce
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.whisper.syllables import SYLLABLE, Phrase, Stock, Syllables

COMMA = "，"
SYLLABLE_FRAMES = 21  # of spliced speech, on average
PAUSE_FRAMES = 22
_CLAUSE = regex.compile(r"[^\p{P}\p{S}]+")

Reading = list[list[Sound]]  # clause by clause


@dataclass(frozen=True, slots=True, eq=False)
class Line:
    text: str
    frames: int  # about how long it takes to say
    guides: Mapping[str, str] = field(default_factory=dict)  # by language
    clip: Clip | None = None
    heard: Syllables = field(default_factory=lambda: np.zeros(0, SYLLABLE))  # in the clip, if it was aligned
    timed: bool = False  # there is one syllable, heard or spliced, for each Han character
    readings: Sequence[Reading] = ()  # regional ones; for a line that has no clip


def heard_line(phrase: Phrase) -> Line:
    clip = Clip(int(phrase.syllables["start"][0]), int(phrase.syllables["end"][-1]))
    return Line(phrase.text, clip.end - clip.start, {}, clip, phrase.syllables, timed=True)


def spliced_line(text: str, roman: str, guides: Mapping[str, str], stock: Stock) -> Line | None:
    """None if it cannot be spoken. Spliced speech has no intonation, so its only punctuation is a pause."""
    clauses = ["".join(clause.split()) for clause in _CLAUSE.findall(text) if clause.strip()]
    count = sum(map(len, clauses))
    if not count or len(HAN.findall(text)) != count:
        return None
    readings = []
    for sounds in map(pronounce, roman.split("/")):
        if sounds and len(sounds) == count and all(map(stock.has, sounds)):
            rest = iter(sounds)
            readings.append([list(islice(rest, len(clause))) for clause in clauses])
    frames = count * SYLLABLE_FRAMES + (len(clauses) - 1) * PAUSE_FRAMES
    return Line(COMMA.join(clauses), frames, guides, timed=True, readings=readings) if readings else None
