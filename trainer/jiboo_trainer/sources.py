"""A recipe's speech and dev set, each read when it is first needed."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.scoring import character_error_rate
from jiboo_trainer.corpora import (
    TOLERANCE,
    Faults,
    Split,
    Utterance,
    complete_refusal,
    kept_apart,
    own_part,
    read_corpus,
    split,
    usable_audio,
)
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.sampling import spread
from jiboo_trainer.stage import Speech
from jiboo_trainer.tables import Row, find_files, read_tables

_LONGEST_CLIP_S = 30  # Whisper's encoder has no positions beyond this
_NEEDED = {"words": ["roman"], "sentences": ["roman"], "transcribed": ["text"]}


class Sources:
    def __init__(self, recipe: Recipe, data: Path, say: Callable[[str], None] = lambda _: None) -> None:
        self._recipe, self._data = recipe, data
        self._say_once = cache(say)
        self.listing: Path | None = None  # the file that takes a long list of bad rows
        self._corpora: dict[str, Split] = {}
        self._training: dict[str, list[Utterance]] = {}
        self._rows: dict[str, list[Row]] = {}
        self.faults = Faults()

    def settle(self) -> None:
        """Name the bad rows found so far, and refuse a corpus that has too many."""
        complete_refusal(self.faults)
        self.faults.settle(self._say_once, self.listing)

    def _corpus(self, speech: Speech) -> Split:
        if speech.name not in self._corpora:
            tolerance = TOLERANCE if speech.tolerance is None else speech.tolerance
            needed = _NEEDED.get(speech.kind, [])
            found = read_corpus(self._data, speech.files, *needed, faults=self.faults, tolerance=tolerance)
            if len(found) < 2:  # too few to split, and the bad rows are why
                self.settle()
            parts = split(found) if self._recipe.holds_out(speech) else Split(found, [], [])
            self._corpora[speech.name] = parts
            self.faults.notes += [f"{speech.name}: {note}" for note in parts.notes]
        return self._corpora[speech.name]

    def utterances(self, speech: Speech) -> list[Utterance]:
        """Those to train on, which never share sound with the dev set. A spliced set has `rows` instead."""
        if speech.kind != "spliced" and speech.name not in self._training:
            parts = kept_apart(self._corpus(speech).train, self.dev)
            self._training[speech.name] = parts.train
            self.faults.notes += [f"{speech.name}: {note}" for note in parts.notes]
        return self._training.get(speech.name, [])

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
            return own_part(read_corpus(self._data, self._recipe.dev, "text", faults=self.faults), "dev")
        divided = filter(self._recipe.holds_out, self._recipe.used_speech)
        return [each for speech in divided for each in self._corpus(speech).dev if each.text]

    @cached_property
    def dev_sound(self) -> dict[Utterance, Floats]:
        """Without the bad rows."""
        sound = usable_audio(self.dev, self.faults)
        for each in [each for each, clip in sound.items() if len(clip) > _LONGEST_CLIP_S * SAMPLE_RATE]:
            self.faults.add(each, f"a dev clip may be {_LONGEST_CLIP_S} s long at most")
            del sound[each]
        self.settle()
        if not sound:
            raise TrainingError(f"{self._recipe.name}: has no transcribed speech to hold out; name a `dev`")
        return sound

    def digest(self, speech: Iterable[Speech]) -> str:
        """Of which recordings are trained on. Moving the data or correcting its text changes nothing."""
        names = sorted({each.audio.name for one in speech for each in self.utterances(one)})
        return hashlib.sha256(ascii(names).encode()).hexdigest()


class DevSet:
    def __init__(
        self, recipe: Recipe, data: Path, most: int | None = None, sources: Sources | None = None
    ) -> None:
        sound = (sources or Sources(recipe, data)).dev_sound
        self.utterances = spread(list(sound), most)
        self.clips = [sound[each] for each in self.utterances]
        self.texts = [each.text for each in self.utterances]

    def error_rate(self, emissions: list[Emissions], decoder: Decoder) -> float:
        with ThreadPoolExecutor() as pool:
            heard = [
                "".join(word.text for word in each.words) for each in pool.map(decoder.decode, emissions)
            ]
        return character_error_rate(zip(self.texts, heard, strict=True))
