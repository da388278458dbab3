"""A recipe's speech and dev set, each read when it is first needed."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.orthography import Orthography
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.scoring import Tally, character_tally, error_rate
from jiboo_trainer.corpora import (
    TOLERANCE,
    Faults,
    Split,
    Utterance,
    complete_refusal,
    kept_apart,
    own_part,
    read_corpus,
    set_aside,
    split,
    usable_audio,
)
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.evaluation.spelt import text_errors
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.sampling import spread
from jiboo_trainer.stage import Speech
from jiboo_trainer.tables import Row, find_files, read_tables

_LONGEST_CLIP_S = 30  # Whisper's encoder has no positions beyond this
_NEEDED = {"words": ["roman"], "sentences": ["roman"], "transcribed": ["text"], "mandarin": ["text"]}
_UNITS = {"cer": "characters", "wer": "words"}

Part = Literal["dev", "test"]
Measure = Literal["cer", "wer"]


class Sources:
    def __init__(self, recipe: Recipe, data: Path, say: Callable[[str], None] = lambda _: None) -> None:
        self._recipe, self._data = recipe, data
        self._say_once = cache(say)
        self.listing: Path | None = None  # the file that takes a long list of bad rows
        self._corpora: dict[str, Split] = {}
        self._training: dict[str, list[Utterance]] = {}
        self._rows: dict[str, list[Row]] = {}
        self._tests: dict[str, list[Utterance]] = {}
        self._held: dict[tuple[str | None, Part], list[Utterance]] = {}
        self._sounds: dict[tuple[str | None, Part], dict[Utterance, Floats]] = {}
        self.faults = Faults()

    def orthography(self, language: str) -> Orthography:
        return Orthography.read(self._data / language if (self._data / language).is_file() else language)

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
            recipe, share = self._recipe, self._recipe.dev_share
            if recipe.test is None and recipe.language_of(speech) == recipe.language and "text" in needed:
                whole, found = found, set_aside(found, recipe.test_share)
                share += recipe.test_share * (whole != found)  # both are drawn from the same end
                self._tests[speech.name] = [each for each in found if each.part == "test"]
            largest = 2 * recipe.dev_share if recipe.language else 1
            parts = split(found, share, largest=largest) if recipe.holds_out(speech) else Split(found, [], [])
            self._corpora[speech.name] = parts
            self.faults.notes += [f"{speech.name}: {note}" for note in parts.notes]
        return self._corpora[speech.name]

    def utterances(self, speech: Speech) -> list[Utterance]:
        """Those to train on, which never share sound with the dev set. A spliced set has `rows` instead."""
        if speech.kind != "spliced" and speech.name not in self._training:
            language, train = self._recipe.language_of(speech), self._corpus(speech).train
            tested = self.held_out(language, "test") if self._recipe.test or self._recipe.test_share else []
            # A source's bare sound stays the same whether or not another stage is measured in its language.
            is_bare = speech.kind == "unlabelled" and language != self._recipe.language
            parts = kept_apart(train, [] if is_bare else [*self.held_out(language, "dev"), *tested])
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

    def held_out(self, language: str | None, part: Part) -> list[Utterance]:
        """Every language has a dev set, and only the recipe's own a test set."""
        if (language, part) not in self._held:
            self._held[language, part] = self._hold_out(language, part)
        return self._held[language, part]

    def _hold_out(self, language: str | None, part: Part) -> list[Utterance]:
        recipe = self._recipe
        if language == recipe.language and (files := recipe.dev if part == "dev" else recipe.test):
            return own_part(read_corpus(self._data, files, "text", faults=self.faults), part)
        sets = [each for each in recipe.used_speech if recipe.language_of(each) == language]
        if part == "dev":
            return [
                e for speech in filter(recipe.holds_out, sets) for e in self._corpus(speech).dev if e.text
            ]
        read = [speech.name for speech in sets if speech.kind == "transcribed" and self._corpus(speech)]
        return [each for name in read for each in self._tests.get(name, ())]

    def sound(self, language: str | None, part: Part) -> dict[Utterance, Floats]:
        """Of what is held out, without the bad rows."""
        if (language, part) not in self._sounds:
            self._sounds[language, part] = self._read_sound(self.held_out(language, part), part)
        return self._sounds[language, part]

    def _read_sound(self, utterances: list[Utterance], part: Part) -> dict[Utterance, Floats]:
        sound = usable_audio(utterances, self.faults)
        for each in [each for each, clip in sound.items() if len(clip) > _LONGEST_CLIP_S * SAMPLE_RATE]:
            self.faults.add(each, f"a {part} clip may be {_LONGEST_CLIP_S} s long at most")
            del sound[each]
        self.settle()
        if not sound:
            raise TrainingError(
                f"{self._recipe.name}: has no transcribed speech to hold out; name a `{part}`"
            )
        return sound

    def digest(self, speech: Iterable[Speech]) -> str:
        """Of which recordings are trained on. Moving the data or correcting its text changes nothing."""
        names = sorted({each.audio.name for one in speech for each in self.utterances(one)})
        return hashlib.sha256(ascii(names).encode()).hexdigest()


class DevSet:
    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        most: int | None = None,
        sources: Sources | None = None,
        language: str | None = None,
        part: Part = "dev",
    ) -> None:
        """In the recipe's language, unless another is named."""
        sources, language = sources or Sources(recipe, data), language or recipe.language
        sound = sources.sound(language, part)
        self.orthography = sources.orthography(language) if language else None
        self.utterances = spread(list(sound), most)
        self.clips = [sound[each] for each in self.utterances]
        self.texts = [each.text for each in self.utterances]

    def tallies(self, heard: Iterable[str], measure: Measure) -> list[Tally]:
        pairs = zip(self.texts, heard, strict=True)
        if not self.orthography:
            return [character_tally(*pair) for pair in pairs]
        return [text_errors(self.orthography, *pair)[_UNITS[measure]] for pair in pairs]

    def rate(self, heard: Iterable[str], measure: Measure) -> float:
        return error_rate(self.tallies(heard, measure)).percent

    def error_rate(self, emissions: list[Emissions], decoder: Decoder) -> float:
        with ThreadPoolExecutor() as pool:
            heard = [
                "".join(word.text for word in each.words) for each in pool.map(decoder.decode, emissions)
            ]
        return self.rate(heard, "cer")
