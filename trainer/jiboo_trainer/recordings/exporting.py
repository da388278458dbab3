"""The checked speech of some recordings as a folder of clips and tables, which `jiboo train` reads."""

import io
import json
import wave
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jiboo import delivery
from jiboo.annotations import documents
from jiboo.atomic import remove, write_all
from jiboo.document import Document
from jiboo.errors import JibooError, OutputError, PackError, UsageError, recognising
from jiboo.letters.matching import Fit
from jiboo.media import Media
from jiboo.outputs import OutputSet
from jiboo.progress import Reporter
from jiboo.progress_bar import show_progress
from jiboo.provenance import Origins
from jiboo.recogniser import SAMPLE_RATE, Floats, Span
from jiboo.records import sha256
from jiboo.rendering import Rendering
from jiboo.workers import in_order
from jiboo_trainer.corpora import reviewed
from jiboo_trainer.corpora.audio import sound_checked
from jiboo_trainer.corpora.checks import checked
from jiboo_trainer.corpora.faults import Fault, Faults, Findings
from jiboo_trainer.corpora.splits import by_speaker
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recordings.ears import LONGEST_MS, NO_MODEL, Ear, Models
from jiboo_trainer.recordings.preparing import CORPUS
from jiboo_trainer.recordings.revising import Edges
from jiboo_trainer.recordings.shelf import Recording, recordings

FORMAT_VERSION = 1
MANIFEST, LEFT_OUT, CLIPS = "corpus.json", "left-out.txt", "clips"
PARTS = ("train", "dev", "test")

_MOST_OVERLAP = 0.2  # of a segment, during which someone else speaks


class _Clip(NamedTuple):
    name: str
    tones: str  # where those of its romanisation are from, unless from a person


def export(
    inputs: Sequence[str], out: Path, models: Models, tiers: Sequence[str], dev: float, test: float
) -> Iterator[str]:
    """Yields lines for the user. An earlier export in `out` is replaced, and anything else is refused."""
    _check_vacant(out)
    found, errors = recordings(inputs)
    found = [each for each in found if not each.path.resolve().is_relative_to(out.resolve())]
    siftings = [_Sifting(recording, models, tiers, out) for recording in found]
    for sifting in siftings:
        sifting.listen()
    _judge(siftings)
    yield from (sifting.account() for sifting in siftings)
    left = [*map(str, errors), *(line for sifting in siftings for line in sifting.left)]
    clips, first = dict[Utterance, _Clip](), dict[str, Utterance]()
    for each, clip in (pair for sifting in siftings for pair in sifting.clips.items()):
        if first.setdefault(clip.name, each) is each:
            clips[each] = clip
        else:
            left.append(f"{each.place}: has the same sound as {first[clip.name].place}")
    if not clips:
        raise TrainingError.naming(["there is no checked speech to export", *left[:20]])
    parts, notes = by_speaker(list(clips), dev, test)
    _write(out, dict(zip(parts, clips.values(), strict=True)), left)
    for part in PARTS:
        if its := [each for each in parts if each.part == part]:
            minutes = sum((each.end_ms or 0) - each.start_ms for each in its) / 60_000
            voices = len({each.speaker or each.episode for each in its})
            speakers = f"{voices} speaker{'s' * (voices > 1)}"
            yield f"{out / part}.tsv: {len(its):,} clips, {minutes:.1f} min, {speakers}"
    yield from notes
    if left:
        yield f"{out / LEFT_OUT}: says what was left out, and why ({len(left):,} line{'s' * (len(left) > 1)})"


class _Sifting:
    """One recording's segments, sorted into clips and reasons for leaving them out."""

    def __init__(self, recording: Recording, models: Models, tiers: Sequence[str], out: Path) -> None:
        self._recording, self._models, self._tiers, self._out = recording, models, tiers, out
        self.left: list[str] = []
        self.clips: dict[Utterance, _Clip] = {}
        self.fits: dict[Utterance, Fit] = {}  # of those that no person has approved
        self.ear: Ear | None = None
        self._count = 0

    def listen(self) -> None:
        try:
            self._listen(Media.open(self._recording.path))
        except (UsageError, PackError, OutputError):
            raise
        except JibooError as error:
            self.clips, self.fits = {}, {}
            self.left.append(str(error))

    def _listen(self, media: Media) -> None:
        document, findings = self._read(media)
        self._count = len(document.entries)
        self.left += document.added.get(CORPUS, {}).get("notes", ())
        found = list(checked(findings, ("text",), str(media.path)))
        self.left += [str(each) for each in found if not isinstance(each, Utterance)]
        edges, usable = Edges(document.entries), []
        for each in (each for each in found if isinstance(each, Utterance)):
            if cause := _unfit(each, edges):
                self._leave(each, cause)
            else:  # without a choice of track, reading would make one with the Hokkien model
                usable.append(replace(each, feeds=each.feeds or media.feeds))
        approved = {(entry.cue.start_ms, entry.cue.end_ms) for entry in document.entries if entry.reviewed}
        origins = Origins(document)
        tones = {(e.cue.start_ms, e.cue.end_ms or None): origins.tones(e) for e in document.entries}

        def heard(each: Utterance, samples: Floats) -> tuple[Utterance, str, Fit | None]:
            ear = None if (each.start_ms, each.end_ms) in approved else self.ear
            fit = ear.hear(Span(each.start_ms, samples), each.text).fit if ear else None
            return each, _write_clip(self._out, samples), fit

        with recognising(media.path), show_progress(media.path.name) as on_progress:
            self.ear, faults = self._ear(document) if usable else None, Faults()
            report = Reporter(media.path, media.duration_ms, on_progress)
            for each, name, fit in in_order(heard, sound_checked(usable, faults)):
                self.clips[each] = _Clip(name, tones[each.start_ms, each.end_ms] if each.roman else "")
                report("recognising", each.end_ms or 0)
                self.fits |= {each: fit} if fit else {}
        self.left += map(str, faults)

    def reject(self, wrong: Collection[Utterance]) -> None:
        """Where most of a recording is wrong, what passed did so by chance."""
        is_all = 2 * len(wrong) > len(self.clips)
        self.left += [f"{self._recording.path}: does not match its transcript"] * is_all
        for each in self.fits if is_all else wrong:
            del self.clips[each]
            self._leave(each, "does not sound like its text" if each in wrong else "goes with the rest")

    def account(self) -> str:
        unheard = ", which no model could compare with their sound" * (not self.ear and bool(self.clips))
        kept = f"{len(self.clips):,} of {self._count:,} segments{unheard}" if self.clips else "left out"
        return f"{self._recording.path}: {kept}"

    def _read(self, media: Media) -> tuple[Document, Findings]:
        """With what was changed in ELAN or Praat since it was prepared."""
        path, found = self._recording.annotation, self._recording.outputs()
        if path and not found:
            document, _ = documents.read(path, media.path, self._tiers)
            return document, reviewed.utterances(document, media, "", str(path))
        if not found:
            raise TrainingError(f"{media.path}: has not been prepared")
        if path and found.json == documents.outputs_of(path).json:
            documents.opened(path)
        document = delivery.render(found.json, Rendering(formats=())).document
        return document, reviewed.read(OutputSet(found.folder, found.stem), media, "")

    def _ear(self, document: Document) -> Ear | None:
        models = self._models
        toolkit = models.toolkit(self._recording.path.parent, document.languages.spoken)
        if not toolkit and models.named != NO_MODEL and (models.named or document.pack):
            needed = f"such as {document.pack.name}" if document.pack else "for its language"
            raise UsageError(
                f"{self._recording.path}: needs a --model {needed} to be checked, or --model none"
            )
        return models.ear(toolkit) if toolkit else None

    def _leave(self, each: Utterance, cause: str) -> None:
        self.left.append(f"{Fault(each.place, cause)}: {each.text}")


def _judge(siftings: Sequence[_Sifting]) -> None:
    """Each model's scores together, since a letter model's are known only against each other."""
    groups = defaultdict(list)
    for sifting in siftings:
        groups[sifting.ear and sifting.ear.pipeline.pack.sha256].append(sifting)
    for group in groups.values():
        fits = {each: fit for sifting in group for each, fit in sifting.fits.items()}
        if ear := group[0].ear:
            numbers = ear.mismatched(list(fits.values()))
            wrong = {each for number, each in enumerate(fits) if number in numbers}
            for sifting in group:
                sifting.reject(dict.fromkeys(each for each in sifting.fits if each in wrong))
                sifting.ear = ear if ear.can_tell(list(fits.values())) else None


def _unfit(each: Utterance, edges: Edges) -> str | None:
    start_ms, end_ms = each.start_ms, each.end_ms or 0
    if end_ms - start_ms > LONGEST_MS:
        return f"is over {LONGEST_MS // 1000} s long; split it"
    cues = (entry.cue for entry in edges.during(start_ms, end_ms))
    spoken_ms = sum(min(cue.end_ms, end_ms) - max(cue.start_ms, start_ms) for cue in cues)
    return "overlaps other speech" if spoken_ms > (1 + _MOST_OVERLAP) * (end_ms - start_ms) else None


def _check_vacant(out: Path) -> None:
    try:
        names = (
            {path.name for path in out.iterdir() if not path.name.startswith(".")} if out.exists() else set()
        )
    except OSError as error:
        raise UsageError(f"{out}: cannot be used as a folder ({error.strerror})") from error
    if names and MANIFEST not in names:
        raise UsageError(f"{out}: holds other files; name a new folder, or that of an earlier export")
    if not names:
        write_all({out / MANIFEST: json.dumps({"version": FORMAT_VERSION}).encode()})


def _write_clip(out: Path, samples: Floats) -> str:
    """It is named by its sound, so an earlier export's tables stay true until the new ones replace them."""
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(np.round(np.clip(np.nan_to_num(samples), -1, 1) * 32767).astype("<i2").tobytes())
    name = f"{CLIPS}/{sha256(content.getvalue())[:16]}.wav"
    if not (out / name).exists():
        write_all({out / name: content.getvalue()})
    return name


def _write(out: Path, clips: dict[Utterance, _Clip], left: list[str]) -> None:
    codes = sorted({code for each in clips for code in each.translations})
    header = [
        "audio",
        "text",
        "roman",
        "tones",
        *(f"translation_{code}" for code in codes),
        "speaker",
        "episode",
        "from_ms",
    ]
    tables: dict[str, list[list[str]]] = {}
    for each, (name, tones) in clips.items():
        translations = (each.translations.get(code, "") for code in codes)
        row = [name, each.text, each.roman, tones, *translations]
        row += [each.speaker, each.episode, str(each.start_ms)]
        tables.setdefault(f"{each.part}.tsv", [header]).append(row)
    texts = {name: ["\t".join(map(_cell, row)) for row in rows] for name, rows in tables.items()}
    counts = Counter(each.part for each in clips)
    texts |= {LEFT_OUT: left} if left else {}
    texts[MANIFEST] = [json.dumps({"version": FORMAT_VERSION, "clips": counts})]
    write_all({out / name: "\n".join([*lines, ""]).encode(errors="replace") for name, lines in texts.items()})
    stale = [out / name for name in (LEFT_OUT, *(f"{part}.tsv" for part in PARTS)) if name not in texts]
    ours, used = (out / CLIPS).glob("[0-9a-f]" * 16 + ".wav"), {clip.name for clip in clips.values()}
    for path in (*stale, *(path for path in ours if f"{CLIPS}/{path.name}" not in used)):
        remove(path)


def _cell(text: str) -> str:
    text = " ".join(text.split())
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
