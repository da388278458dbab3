"""What was said in each line, by guided decoding, and whether its sound and its subtitle bear that out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from jiboo.ctc.alignment import silences
from jiboo.ctc.bilingual import BilingualDecoder
from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import STEP_MS, Emissions
from jiboo.ctc.search import CLAUSE_END, Weights
from jiboo.features import FRAME_MS
from jiboo.hokkien import Sound, join_roman
from jiboo.recogniser import MANDARIN, GuideCue
from jiboo.scoring import letters
from jiboo.translator import Translator
from jiboo.wording import running_text
from jiboo_trainer import mandarin
from jiboo_trainer.adapting.texts import EXPECTING
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.labelling import aligned, decoded_phrases
from jiboo_trainer.readings import Reader
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.text_models import FILES

LEAST_AGREEMENT = 0.5
LEAST_SOUND = -8.5  # the mean log probability of a phrase's syllables
# The subtitle is better evidence than a model that has never heard these voices.
WEIGHTS = {"paths": 48, "margin": 28, "language": 2.1, "guide": 2.0, "syllable": 6.7, "run_on": 0.5}

_MANDARIN_AGREEMENT = 0.8
_EDGE_FRAMES = 6  # a clip's own silence, and its padding to whole steps
_SOUND_WORTH = 0.1  # of agreement, for each nat a syllable
_CLEAR_FRAMES, _LEAST_GAP_FRAMES = 200 // FRAME_MS, 300 // FRAME_MS


class Phrase(NamedTuple):
    start: int  # frames into its line's clip
    end: int
    sounds: tuple[Sound, ...]


class Label(NamedTuple):
    phrases: tuple[Phrase, ...] = ()  # those to learn from
    text: str = ""  # empty unless all of the line is Hokkien that is fit to learn from
    roman: str = ""
    merit: float = -np.inf
    gaps: tuple[tuple[int, int], ...] = ()  # frames in which nobody speaks

    @property
    def frames(self) -> int:
        return sum(end - start for start, end, _ in self.phrases)


def labelled(lines: Sequence[Utterance], labels: Sequence[Label]) -> list[Utterance]:
    """The lines that a model has given a text."""
    pairs = zip(lines, labels, strict=True)
    return [replace(line, text=label.text, roman=label.roman) for line, label in pairs if label.text]


class _Fluent(Decoder):
    """A false start is so cheap that it would stand in for whatever was not understood."""

    def __init__(self, texts: Path, weights: Weights) -> None:
        super().__init__(texts / FILES["lexicon"], texts / EXPECTING, texts / FILES["guide_table"], weights)
        self.stumbles[:] = False


class Labeller:
    def __init__(self, texts: Path, usual: Decoder, translator: Translator) -> None:
        """`texts` is a folder that `Texts.update` filled. The others must have learnt nothing from labels."""
        self._decoder, self._reader = _Fluent(texts, usual.weights._replace(**WEIGHTS)), Reader(texts)
        self._usual, self._translator = usual, translator

    def label(self, line: Utterance, emissions: Emissions) -> Label:
        clip = Clip(0, len(emissions.speech))
        if line.text:
            sounds = self._reader.pronounce(line.roman) or self._reader.sounds(line.text, emissions)
            whole = Clip(_EDGE_FRAMES, clip.end - _EDGE_FRAMES, sounds)  # a person knows better than a model
            return Label(_phrases(aligned(clip._replace(sounds=sounds), emissions) or [whole]), merit=1.0)
        guide = [GuideCue(0, len(emissions.units) * STEP_MS, line.translation)]
        if self._is_mandarin(emissions, guide):
            cut = aligned(clip._replace(sounds=mandarin.sounds(line.translation)), emissions)
            return Label(_phrases(cut), merit=1.0)
        links = self._decoder.links(emissions, 0, guide)
        words = self._decoder.words(links, emissions)
        text = running_text(words).removesuffix("，")
        agreement = _agreement(self._translator.translate(text), line.translation)
        if agreement < LEAST_AGREEMENT:
            return Label()
        heard = list(decoded_phrases(clip, emissions, self._decoder, links))
        if not (phrases := _phrases(phrase for phrase, sound in heard if sound >= LEAST_SOUND)):
            return Label()
        roman = join_roman(word.roman + "," * word.ends_clause for word in words).removesuffix(",")
        merit = agreement + _SOUND_WORTH * float(links["sound"][links["entry"] != CLAUSE_END].mean())
        is_whole = len(phrases) == len(heard)
        return Label(
            phrases, text * is_whole, roman * is_whole, merit, _gaps(emissions, [p for p, _ in heard])
        )

    def _is_mandarin(self, emissions: Emissions, guide: Sequence[GuideCue]) -> bool:
        """Then the subtitle is a transcript."""
        if not isinstance(self._usual, BilingualDecoder):
            return False
        words = self._usual.decode(emissions, 0, guide).words
        spoken = "".join(word.text for word in words if word.language == MANDARIN)
        return _agreement(spoken, guide[0].text) >= _MANDARIN_AGREEMENT


def _agreement(heard: str, subtitle: str) -> float:
    return Indel.normalized_similarity(letters(heard), letters(subtitle)) if heard else 0.0


def _phrases(clips: Iterable[Clip]) -> tuple[Phrase, ...]:
    return tuple(Phrase(start, end, tuple(sounds)) for start, end, sounds in clips if sounds and end > start)


def _gaps(emissions: Emissions, phrases: Sequence[Clip]) -> tuple[tuple[int, int], ...]:
    """The programme's own music and rooms, to put under other speech."""
    speech = emissions.speech.copy()
    for start, end, _ in phrases:
        speech[max(start - _CLEAR_FRAMES, 0) : end + _CLEAR_FRAMES] = 1
    edges = silences(speech).tolist()
    return tuple((start, end) for start, end in edges if end - start >= _LEAST_GAP_FRAMES)
