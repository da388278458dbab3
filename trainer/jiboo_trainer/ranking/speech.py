"""A sample of a language's speech. It needs no transcript, and may come from long recordings."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from jiboo import listing
from jiboo.inputs import is_media
from jiboo.pack import Pack
from jiboo.recogniser import SAMPLES_PER_MS, Floats
from jiboo.speech import SpeechDetector
from jiboo_trainer.corpora import Faults, Utterance, common_voice, read_corpus
from jiboo_trainer.corpora.audio import by_file, cut
from jiboo_trainer.corpora.faults import Fault
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.pretrained import digest
from jiboo_trainer.progress import Reporter
from jiboo_trainer.ranking.store import Store
from jiboo_trainer.sampling import spread
from jiboo_trainer.tables import Table, find_files

LONGEST_MS = 30_000  # all that Whisper has positions for
_SHORTEST_MS = 500
_MOST_NAMED = 3


@dataclass(frozen=True)
class Clip:
    """A row or a recording without the silence at its ends, or one span of speech if that is too long."""

    within: Utterance
    start_ms: int  # from the start of `within`
    end_ms: int
    key: str  # the same for the same sound, wherever its file is kept

    @property
    def length_ms(self) -> int:
        return self.end_ms - self.start_ms


class Sampler:
    def __init__(self, data: Path, most: int, cache_folder: Path, reporter: Reporter) -> None:
        self._data, self._most, self._reporter = data, most, reporter
        self._store = Store.of(cache_folder, "speech")
        self._hash = cache(_hash)

    @cached_property
    def _detector(self) -> SpeechDetector:
        return SpeechDetector(Pack.open().path("speech_detector"))

    def clips(self, corpus: str) -> list[Clip]:
        """Spread evenly through it. A few clips stand for the language, so bad ones are only left out."""
        faults = Faults()
        chosen = spread(self._utterances(corpus, faults), self._most)
        bad = list(faults)
        keys = {each: digest(self._hash(each.audio), each.start_ms, each.end_ms) for each in chosen}
        spans = {each: found for each in chosen if (found := self._store.get(keys[each])) is not None}
        unheard = [each for each in chosen if each not in spans]
        with self._reporter.steps(f"{corpus}: finding speech", 0, len(unheard)) as advance:
            for each, sound in _decoded(unheard):
                if isinstance(sound, str):
                    bad.append(Fault(each.place, sound.removeprefix(f"{each.place}: ")))
                else:
                    spans[each] = self._store.put(keys[each], np.array(self._spans(sound), np.int64))
                advance()
        bad += [Fault(each.place, "no speech was found") for each in spans if not len(spans[each])]
        named = [*map(str, bad[:_MOST_NAMED])]
        named += [f"and {len(bad) - _MOST_NAMED:,} more"] * (len(bad) > _MOST_NAMED)
        clips = [
            Clip(each, start_ms, end_ms, digest(keys[each], start_ms, end_ms))
            for each in chosen
            if each in spans
            for start_ms, end_ms in spans[each].tolist()
        ]
        if not clips:
            raise TrainingError.naming([f"{self._data / corpus}: has no speech that can be used", *named])
        for line in named:
            self._reporter.say(f"Left out: {line}")
        return spread(clips, self._most)

    def _utterances(self, corpus: str, faults: Faults) -> list[Utterance]:
        """Never the test part, on which the chosen source will be judged, unless there is no other."""
        if recordings := _recordings(find_files(self._data, corpus)):
            return [Utterance(path) for path in recordings]
        rows = read_corpus(self._data, corpus, faults=faults)
        return [each for each in rows if each.part != "test"] or rows

    def _spans(self, sound: Floats) -> list[tuple[int, int]]:
        spans = [(span.start_ms, span.end_ms) for span in self._detector.spans([sound])]
        if spans and spans[-1][1] - spans[0][0] <= LONGEST_MS:
            spans = [(spans[0][0], spans[-1][1])]
        return [(start_ms, end_ms) for start_ms, end_ms in spans if end_ms - start_ms >= _SHORTEST_MS]


def sounds(clips: Iterable[Clip]) -> Iterator[tuple[Clip, Floats]]:
    """File by file, each of which is decoded once."""
    inside = defaultdict(list)
    for clip in clips:
        inside[clip.within].append(clip)
    for each, sound in _decoded(inside):
        if isinstance(sound, str):
            raise TrainingError(f"{each.place}: {sound}")
        for clip in inside[each]:
            yield clip, sound[clip.start_ms * SAMPLES_PER_MS : clip.end_ms * SAMPLES_PER_MS].copy()


def _decoded(utterances: Iterable[Utterance]) -> Iterator[tuple[Utterance, Floats | str]]:
    return chain.from_iterable(map(cut, by_file(utterances)))


def _hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # under which nothing is stored, since decoding fails too, and says why


def _recordings(named: Sequence[Path]) -> list[Path]:
    """The media that are named or in the named folders. None if a table says what the clips are."""
    found: list[Path] = []
    for path in named:
        if common_voice.is_release(path):
            return []
        found += sorted(path.rglob("*"), key=listing.natural) if path.is_dir() else [path]
    return [] if any(map(_lists_clips, found)) else [*filter(is_media, found)]


def _lists_clips(path: Path) -> bool:
    if path.name.startswith(".") or not path.is_file():
        return False
    if path.suffix.lower() in (".tsv", ".csv"):
        return "audio" in Table.open(path).columns
    return path.suffix.lower() == ".jsonl"
