"""The checked speech of some recordings as a folder of clips and tables, which `jiboo train` reads."""

import io
import json
import wave
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from jiboo import delivery
from jiboo.annotations import documents
from jiboo.atomic import remove, write_all
from jiboo.document import Document
from jiboo.errors import JibooError, PackError, UsageError, recognising
from jiboo.media import Media
from jiboo.outputs import OutputSet
from jiboo.progress import Reporter
from jiboo.progress_bar import show_progress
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


def export(
    inputs: Sequence[str], out: Path, models: Models, tiers: Sequence[str], dev: float, test: float
) -> Iterator[str]:
    """Yields lines for the user. An earlier export in `out` is replaced, and anything else is refused."""
    _check_vacant(out)
    found, errors = recordings(inputs)
    found = [each for each in found if not each.path.resolve().is_relative_to(out.resolve())]
    left, clips = list(map(str, errors)), dict[Utterance, str]()
    for recording in found:
        sifting = _Sifting(recording, models, tiers, out)
        try:
            clips |= sifting.clips()
        except (UsageError, PackError):
            raise
        except JibooError as error:
            sifting.left.append(str(error))
        left += sifting.left
        yield f"{recording.path}: {sifting.account}"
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
        self.account = "left out"

    def clips(self) -> dict[Utterance, str]:
        media = Media.open(self._recording.path)
        document, findings = self._read(media)
        self.left += document.added.get(CORPUS, {}).get("notes", ())
        found = list(checked(findings, ("text",), str(media.path)))
        self.left += [str(each) for each in found if not isinstance(each, Utterance)]
        # Without a choice of track, reading would make one with the Hokkien model.
        usable = [
            replace(each, feeds=each.feeds or media.feeds) for each in found if isinstance(each, Utterance)
        ]
        usable = [each for each, cause in _unfit(usable, document) if not self._leaves(each, cause)]
        ear, faults = self._ear(document) if usable else None, Faults()
        approved = {(entry.cue.start_ms, entry.cue.end_ms) for entry in document.entries if entry.reviewed}

        def heard(each: Utterance, samples: Floats) -> tuple[Utterance, str, float | None]:
            if ear and (each.start_ms, each.end_ms) not in approved:
                _, matches, score = ear.fit(Span(each.start_ms, samples), each.text)
                if not matches:
                    return each, "", score
            return each, _write_clip(self._out, samples), None

        clips, misfits = {}, 0
        with recognising(media.path), show_progress(media.path.name) as on_progress:
            report = Reporter(media.path, media.duration_ms, on_progress)
            for each, name, score in in_order(heard, sound_checked(usable, faults)):
                report("recognising", each.end_ms or 0)
                misfits += self._leaves(each, "" if name else f"does not sound like its text ({score:.2f})")
                clips |= {each: name} if name else {}
        self.left += map(str, faults)
        if misfits > len(clips):  # what passed did so by chance, unless a person says otherwise
            self.left.append(f"{media.path}: most of it does not match its transcript, so the rest goes too")
            clips = {each: name for each, name in clips.items() if (each.start_ms, each.end_ms) in approved}
        unheard = ", which no model has compared with their sound" * (not ear and bool(clips))
        self.account = f"{len(clips):,} of {len(document.entries):,} segments{unheard}"
        return clips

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

    def _leaves(self, each: Utterance, cause: str) -> bool:
        self.left += [f"{Fault(each.place, cause)}: {each.text}"] * bool(cause)
        return bool(cause)


def _unfit(utterances: Sequence[Utterance], document: Document) -> Iterator[tuple[Utterance, str]]:
    """Each with why it cannot be learnt from, if there is a reason."""
    edges = Edges(document.entries)
    for each in utterances:
        start_ms, end_ms = each.start_ms, each.end_ms or 0
        spoken_ms = sum(
            min(e.cue.end_ms, end_ms) - max(e.cue.start_ms, start_ms) for e in edges.during(start_ms, end_ms)
        )
        if end_ms - start_ms > LONGEST_MS:
            yield each, f"is over {LONGEST_MS // 1000} s long; split it"
        else:
            yield each, "overlaps other speech" * (spoken_ms > (1 + _MOST_OVERLAP) * (end_ms - start_ms))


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


def _write(out: Path, clips: dict[Utterance, str], left: list[str]) -> None:
    codes = sorted({code for each in clips for code in each.translations})
    header = [
        "audio",
        "text",
        "roman",
        *(f"translation_{code}" for code in codes),
        "speaker",
        "episode",
        "from_ms",
    ]
    tables: dict[str, list[list[str]]] = {}
    first: dict[str, Utterance] = {}
    for each, name in clips.items():
        if first.setdefault(name, each) is not each:
            left.append(f"{each.place}: has the same sound as {first[name].place}")
            continue
        translations = (each.translations.get(code, "") for code in codes)
        row = [name, each.text, each.roman, *translations, each.speaker, each.episode, str(each.start_ms)]
        tables.setdefault(f"{each.part}.tsv", [header]).append(row)
    texts = {name: ["\t".join(map(_cell, row)) for row in rows] for name, rows in tables.items()}
    counts = Counter(each.part for each in first.values())
    texts |= {LEFT_OUT: left} if left else {}
    texts[MANIFEST] = [json.dumps({"version": FORMAT_VERSION, "clips": counts})]
    write_all({out / name: "\n".join([*lines, ""]).encode(errors="replace") for name, lines in texts.items()})
    stale = [out / name for name in (LEFT_OUT, *(f"{part}.tsv" for part in PARTS)) if name not in texts]
    ours = (out / CLIPS).glob("[0-9a-f]" * 16 + ".wav")
    for path in (*stale, *(path for path in ours if f"{CLIPS}/{path.name}" not in first)):
        remove(path)


def _cell(text: str) -> str:
    text = " ".join(text.split())
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
