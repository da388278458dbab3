"""The syllables that a CTC model hears in the training speech, from which new sentences are spliced."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.ctc.search import CLAUSE_END
from jiboo.features import FRAME_MS
from jiboo.hokkien import UNITS, Sound
from jiboo_trainer.sound_bank import Clip

# `start` and `end` are frames of the bank. `joined` is true if the next syllable follows with no pause.
SYLLABLE = np.dtype([("start", "i8"), ("end", "i8"), ("sound", "i4"), ("tone", "i1"), ("joined", "?")])
Syllables = NDArray[Any]

_PAUSE_FRAMES = 200 // FRAME_MS
_LEAST_SOUND = -2.5  # the mean log probability of a phrase's syllables, below which it is not trusted
_LATE_FRAMES = 4  # CTC marks an initial this long after it begins
_RUN_ON = 0.85  # the chance of going on in the same recording, where it fits


class Phrase(NamedTuple):
    text: str
    syllables: Syllables
    trusted: bool


def sound_number(sound: Sound) -> int:
    return sound.initial * UNITS + sound.final


def phrases(clip: Clip, emissions: Emissions, decoder: Decoder) -> Iterator[Phrase]:
    """What was heard in a clip, cut at its pauses."""
    links = decoder.links(emissions)
    characters, links = decoder.characters(links, emissions), links[links["entry"] != CLAUSE_END]
    entries = decoder.lexicon.entries
    heard = np.zeros(len(links), SYLLABLE)
    heard["start"] = [clip.start + character.start_ms // FRAME_MS for character in characters]
    heard["end"] = [min(clip.start + character.end_ms // FRAME_MS, clip.end) for character in characters]
    heard["sound"] = np.searchsorted(entries.first, links["entry"], side="right") - 1
    heard["tone"] = (np.exp(emissions.tones[links["final_step"]]) * entries.tones[links["entry"]]).argmax(1)
    gaps = heard["start"][1:] - heard["end"][:-1]
    heard["joined"][:-1] = gaps < _PAUSE_FRAMES
    for places in np.split(np.arange(len(heard)), np.flatnonzero(gaps >= _PAUSE_FRAMES) + 1):
        if len(places):
            text = "".join(characters[place].text for place in places)
            yield Phrase(text, heard[places], links["sound"][places].mean() >= _LEAST_SOUND)


def evenly(clip: Clip, count: int) -> Syllables:
    """Unnamed syllables that share the clip equally."""
    edges, syllables = np.linspace(clip.start, clip.end, count + 1), np.zeros(count, SYLLABLE)
    syllables["start"], syllables["end"], syllables["joined"][:-1] = edges[:-1], edges[1:], True
    return syllables


def as_known(heard: Syllables, sounds: Sequence[Sound]) -> Syllables:
    """The syllables under their true names, or none if the model heard too many or too few."""
    if len(heard) != len(sounds):
        return heard[:0]
    named = heard.copy()
    for syllable, sound in zip(named, sounds, strict=True):
        syllable["sound"] = sound_number(sound)
        syllable["tone"] = syllable["tone"] if syllable["tone"] in sound.tones else sound.tones[-1]
    return named


class Stock:
    """`sources` hold few voices each, so a sentence keeps to one of them where it can."""

    def __init__(self, sources: Sequence[Syllables]) -> None:
        self._syllables = np.concatenate([np.zeros(0, SYLLABLE), *sources])
        followed = np.flatnonzero(self._syllables["joined"][:-1])
        self._syllables["end"][followed] -= _LATE_FRAMES
        self._syllables["start"][followed + 1] -= _LATE_FRAMES
        self._source = np.repeat(np.arange(len(sources)), [len(source) for source in sources])
        self.sources = len(sources)
        order = np.argsort(self._syllables["sound"], kind="stable")
        sounds, firsts = np.unique(self._syllables["sound"][order], return_index=True)
        self._places = dict(zip(sounds.tolist(), np.split(order, firsts[1:]), strict=False))
        self._sound, self._tone, self._joined = (
            np.append(self._syllables[name], 0) for name in ("sound", "tone", "joined")
        )

    def has(self, sound: Sound) -> bool:
        return sound_number(sound) in self._places

    def speak(self, sounds: Sequence[Sound], source: int, rng: Generator) -> list[Syllables]:
        """A phrase as runs of recorded syllables, favouring long runs and the right tones."""
        runs, at = [], 0
        while at < len(sounds):
            places = self._places[sound_number(sounds[at])]
            lengths, going = np.ones(len(places), np.int64), np.ones(len(places), np.bool_)
            for ahead, sound in enumerate(sounds[at + 1 :], 1):
                last, following = places + lengths - 1, places + lengths
                going &= (self._joined[last] > 0) & (self._sound[following] == sound_number(sound))
                going &= _among(self._tone[following], sound.tones)
                if not going.any() or rng.random() > _RUN_ON:
                    break
                lengths[going] = ahead + 1
            # A syllable from the end of a phrase is drawn out and falls away, so it suits only such a place.
            ends_alike = (self._joined[places + lengths - 1] > 0) == (at + lengths < len(sounds))
            merit = 6.0 * _among(self._tone[places], sounds[at].tones) + 2.0 * lengths.clip(max=3)
            merit += 2.5 * (self._source[places] == source) + 1.5 * ends_alike + 2 * rng.random(len(places))
            best = int(merit.argmax())
            runs.append(self._syllables[places[best] : places[best] + lengths[best]])
            at += len(runs[-1])
        return runs


def _among(tones: NDArray[Any], wanted: Sequence[int]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = (tones[:, None] == np.array(wanted)).any(1)
    return found
