"""Labels for speech that has no Tâi-lô, from its Han text or from a teacher. Each is worked out once."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo import atomic
from jiboo.ctc.alignment import syllable_frames
from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo.ctc.forced import Slot, align
from jiboo.ctc.search import CLAUSE_END
from jiboo.features import FRAME_MS
from jiboo.hokkien import UNITS, Sound, pronounce
from jiboo.pack import Pack
from jiboo.recogniser import GuideCue
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_teachers import HeadedEncoder, PackedModel, Teacher, guide_cues
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.materials import Materials
from jiboo_trainer.readings import Reader
from jiboo_trainer.sound_bank import Clip

_LEAST_SOUND = -2.5  # the mean log probability of a phrase's syllables, below which its label is not used
_MOST_UNSAID = 0.15  # of the syllables in a text; with more, it is not the text of that speech
_PAUSE_FRAMES = 200 // FRAME_MS
_HEARD_FRAMES = 360 * FRAMES_PER_STEP  # at once
_LONGEST_FRAMES = 180_000 // FRAME_MS  # aligning costs the square of the length
_TOGETHER = 128


class _Job(NamedTuple):
    clip: Clip
    text: str
    translations: Mapping[str, str]


class Labeller:
    """A CTC teacher is the one that listens for readings and pauses. Without one, the starter pack is."""

    def __init__(self, materials: Materials, teacher: Teacher | None) -> None:
        self._materials, self._bank, self._teacher = materials, materials.bank, teacher

    @cached_property
    def _listener(self) -> CtcModel | PackedModel | HeadedEncoder:
        teacher = self._teacher
        return teacher.listener if teacher and teacher.hears_sounds else PackedModel(Pack.open())

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._materials.text)

    def sounds(self, roman: str) -> list[Sound] | None:
        """Hokkien's need no lexicon, which may not have been built yet."""
        return (self._reader.pronounce(roman) if self._materials.language else pronounce(roman)) or None

    def transcribed(self, name: str, longest: int) -> list[Clip]:
        """The set's utterances. Those of more than `longest` frames are cut at their pauses."""
        ready, jobs = [], []
        for utterance in self._materials.utterances(name):
            clip = self._bank.clips[utterance]._replace(sounds=self.sounds(utterance.roman))
            frames = clip.end - clip.start
            if (clip.sounds and frames <= longest) or frames > _LONGEST_FRAMES:
                ready.append(self._bank.trimmed(clip))
            else:
                jobs.append(_Job(clip, utterance.text, {}))

        def label(group: Sequence[_Job]) -> Iterator[list[Clip]]:
            for (clip, text, _), emissions in zip(group, self._listen(group), strict=True):
                clip = clip._replace(sounds=clip.sounds or self._reader.sounds(text, emissions))
                cut = aligned(clip, emissions) if clip.end - clip.start > longest else None
                yield cut or [self._bank.trimmed(clip)]

        return ready + self._once(f"reading {name}", jobs, label)

    def unlabelled(self, name: str) -> list[Clip]:
        """The set's phrases, as the teacher hears them. An utterance's translations guide it."""
        assert self._teacher
        decoded = partial(self._decoded, self._materials.decoder)
        label = decoded if self._teacher.hears_sounds else self._written
        return self._once(f"labelling {name}", self._pieces(name), label)

    def foreign(self, name: str) -> list[Clip]:
        """Other languages' phrases, each as the nearest Hokkien syllables, whether or not they make sense."""
        if not (self._teacher and self._teacher.hears_sounds):
            raise TrainingError(f"only a CTC model or a head can label '{name}', which is foreign speech")
        decoder = copy(self._materials.decoder)
        decoder.weights = decoder.weights._replace(language=0.1, syllable=2.0, run_on=0.0)
        jobs = [_Job(self._bank.trimmed(job.clip), "", {}) for job in self._pieces(name)]
        return self._once(f"labelling {name}", jobs, partial(self._decoded, decoder))

    def _pieces(self, name: str) -> list[_Job]:
        assert self._teacher
        jobs = []
        for utterance in self._materials.utterances(name):
            cut = list(self._bank.pieces(self._bank.clips[utterance], self._teacher.longest_ms // FRAME_MS))
            jobs += [_Job(piece, "", utterance.translations if len(cut) == 1 else {}) for piece in cut]
        return jobs

    def _decoded(self, decoder: Decoder, group: Sequence[_Job]) -> Iterator[list[Clip]]:
        def label(job: _Job, emissions: Emissions) -> list[Clip]:
            guide = guide_cues((job.clip.end - job.clip.start) * FRAME_MS, job.translations)
            return list(phrases(job.clip, emissions, decoder, guide))

        with ThreadPoolExecutor() as pool:
            yield from pool.map(label, group, self._listen(group))

    def _written(self, group: Sequence[_Job]) -> Iterator[list[Clip]]:
        assert self._teacher
        clips = [self._bank.audio(job.clip) for job in group]
        texts = self._teacher.write(clips, [job.translations for job in group])
        for (clip, _, _), text, emissions in zip(group, texts, self._listen(group), strict=True):
            yield aligned(clip._replace(sounds=self._reader.sounds(text, emissions)), emissions) or [clip]

    def _listen(self, group: Sequence[_Job]) -> Iterator[Emissions]:
        parts = [
            [Clip(at, min(at + _HEARD_FRAMES, clip.end)) for at in range(clip.start, clip.end, _HEARD_FRAMES)]
            for clip, _, _ in group
        ]
        heard = iter(self._listener.listen([self._bank.audio(part) for each in parts for part in each]))
        for each in parts:
            yield Emissions(*map(np.concatenate, zip(*(next(heard) for _ in each), strict=True)))

    def _once(
        self, doing: str, jobs: Sequence[_Job], label: Callable[[Sequence[_Job]], Iterator[list[Clip]]]
    ) -> list[Clip]:
        """Each group's labels are saved as they are made, so an interruption loses one group at most."""
        if not jobs:
            return []
        by_length, labelled = sorted(jobs, key=lambda job: job.clip.end - job.clip.start), list[Clip]()
        with self._materials.reporter.steps(doing, 0, len(jobs)) as advance:
            for at in range(0, len(jobs), _TOGETHER):
                group = by_length[at : at + _TOGETHER]
                path = self._materials.scratch / f"labels-{self._digest(doing, group)}.json"
                if not path.exists():
                    kept = [
                        [(start - job.clip.start, end - job.clip.start, sounds) for start, end, sounds in cut]
                        for job, cut in zip(group, label(group), strict=True)
                    ]
                    atomic.write_all({path: json.dumps(kept).encode()})
                for (clip, _, _), cut in zip(group, json.loads(path.read_bytes()), strict=True):
                    for start, end, stored in cut:
                        sounds = stored and [Sound(initial, final, tuple(t)) for initial, final, t in stored]
                        labelled.append(Clip(clip.start + start, clip.start + end, sounds))
                    advance()
        return labelled

    def _digest(self, doing: str, group: Sequence[_Job]) -> str:
        digest = hashlib.sha256(doing.encode())
        for clip, text, translations in group:
            digest.update(ascii((clip.sounds, text, dict(translations))).encode())
            digest.update(self._bank.audio(clip).tobytes())
        return digest.hexdigest()[:24]


def _cut(clip: Clip, syllables: Sequence[tuple[int, int]]) -> Iterator[tuple[slice, Clip]]:
    """Each phrase's syllables and its part of the clip, from each syllable's first and last frame."""
    first = 0
    for end, (_, last_frame) in enumerate(syllables, 1):
        if end == len(syllables) or syllables[end][0] - last_frame >= _PAUSE_FRAMES:
            edges = (clip.start + frame for frame in (syllables[first][0], last_frame))
            start, stop = (min(max(edge, clip.start + 2), clip.end - 3) for edge in edges)
            yield slice(first, end), Clip(start, stop)
            first = end


def aligned(clip: Clip, emissions: Emissions) -> list[Clip]:
    """A clip with a label, cut at its pauses. Nothing, if much of the label was not said."""
    sounds = clip.sounds or ()
    marks = align(emissions, [Slot([sound[:2]]) for sound in sounds]).marks if sounds else []
    said = [(sound, mark) for sound, mark in zip(sounds, marks, strict=True) if mark]
    if not said or len(said) < (1 - _MOST_UNSAID) * len(sounds):
        return []
    frames = syllable_frames([mark for _, mark in said], emissions.speech)
    return [phrase._replace(sounds=[sound for sound, _ in said[part]]) for part, phrase in _cut(clip, frames)]


def phrases(
    clip: Clip, emissions: Emissions, decoder: Decoder, guide: Sequence[GuideCue] = ()
) -> Iterator[Clip]:
    """The clip, cut at its pauses. A phrase that the sound does not bear out is left without a label."""
    for phrase, sound in decoded_phrases(clip, emissions, decoder, decoder.links(emissions, 0, guide)):
        yield phrase if sound >= _LEAST_SOUND else phrase._replace(sounds=None)


def decoded_phrases(
    clip: Clip, emissions: Emissions, decoder: Decoder, links: NDArray[Any]
) -> Iterator[tuple[Clip, float]]:
    """The clip, cut at its pauses. Each phrase comes with the mean log probability of its syllables."""
    links, entries = links[links["entry"] != CLAUSE_END], decoder.lexicon.entries
    syllables = np.searchsorted(entries.first, links["entry"], side="right") - 1
    sounds = [
        Sound(*divmod(int(syllable), UNITS), tuple(np.flatnonzero(tones > 0.06 * tones.max()).tolist()))
        for syllable, tones in zip(syllables, entries.tones[links["entry"]], strict=True)
    ]
    frames = syllable_frames(links[["initial_step", "final_step"]].tolist(), emissions.speech)
    for part, phrase in _cut(clip, frames):
        yield phrase._replace(sounds=sounds[part]), float(links["sound"][part].mean())
