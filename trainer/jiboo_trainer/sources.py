"""A recipe's speech and dev set, each read when it is first needed."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.recogniser import SAMPLE_RATE
from jiboo.scoring import character_error_rate
from jiboo_trainer.corpora import TOLERANCE, Faults, Split, Utterance, read_audio, read_corpus, split
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.stage import Speech
from jiboo_trainer.tables import Row, find_files, read_tables

_LONGEST_CLIP_S = 30  # Whisper's encoder has no positions beyond this
_NEEDED = {"words": ["roman"], "sentences": ["roman"], "transcribed": ["text"]}

T = TypeVar("T")


def spread(items: Sequence[T], most: int | None) -> list[T]:
    """At most so many, taken evenly from first to last."""
    count = min(len(items), most or len(items))
    return [items[at * len(items) // count] for at in range(count)]


class Sources:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe, self._data = recipe, data
        self._splits: dict[str, Split] = {}
        self._rows: dict[str, list[Row]] = {}
        self.faults = Faults()

    def _split(self, speech: Speech) -> Split:
        if speech.name not in self._splits:
            tolerance = TOLERANCE if speech.tolerance is None else speech.tolerance
            needed = _NEEDED.get(speech.kind, [])
            found = read_corpus(self._data, speech.files, *needed, faults=self.faults, tolerance=tolerance)
            held_out = self._recipe.dev is None and speech.kind == "transcribed" and found
            self._splits[speech.name] = split(found) if held_out else Split(found, [], [])
            self.faults.notes += self._splits[speech.name].notes
        return self._splits[speech.name]

    def utterances(self, speech: Speech) -> list[Utterance]:
        """Those to train on. A spliced set has `rows` instead."""
        return [] if speech.kind == "spliced" else self._split(speech).train

    def rows(self, speech: Speech) -> list[Row]:
        if speech.kind == "spliced" and speech.name not in self._rows:
            self._rows[speech.name] = read_tables(self._data, speech.files, "text", "roman", "translation")
        return self._rows.get(speech.name, [])

    @cached_property
    def backgrounds(self) -> list[Utterance]:
        sources = self._recipe.background
        return [Utterance(path) for source in sources for path in find_files(self._data, source.files)]

    @cached_property
    def dev(self) -> list[Utterance]:
        if self._recipe.dev is not None:
            return read_corpus(self._data, self._recipe.dev, "text")
        transcribed = [speech for speech in self._recipe.used_speech if speech.kind == "transcribed"]
        if not (held_out := [each for speech in transcribed for each in self._split(speech).dev]):
            self.faults.settle()
            raise TrainingError(
                f"{self._recipe.name}: there is no transcribed speech to hold out; name a corpus as `dev`"
            )
        return held_out

    def digest(self, speech: Iterable[Speech]) -> str:
        """Of which recordings are trained on. Moving the data or correcting its text changes nothing."""
        names = sorted({each.audio.name for one in speech for each in self.utterances(one)})
        return hashlib.sha256(ascii(names).encode()).hexdigest()


class DevSet:
    def __init__(
        self, recipe: Recipe, data: Path, most: int | None = None, sources: Sources | None = None
    ) -> None:
        chosen = spread((sources or Sources(recipe, data)).dev, most)
        heard = list(zip(chosen, read_audio(chosen), strict=True))
        too_long = [each for each, clip in heard if len(clip) > _LONGEST_CLIP_S * SAMPLE_RATE]
        if too_long and (recipe.dev is not None or len(too_long) == len(heard)):
            raise TrainingError(f"{too_long[0].place}: a dev clip may be {_LONGEST_CLIP_S} s long at most")
        self.utterances = [each for each, _ in heard if each not in too_long]
        self.clips = [clip for each, clip in heard if each not in too_long]
        self.texts = [each.text for each in self.utterances]

    def error_rate(self, emissions: list[Emissions], decoder: Decoder) -> float:
        with ThreadPoolExecutor() as pool:
            heard = [
                "".join(word.text for word in each.words) for each in pool.map(decoder.decode, emissions)
            ]
        return character_error_rate(zip(self.texts, heard, strict=True))
