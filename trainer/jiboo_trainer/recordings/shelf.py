"""The recordings that a user names, each with its transcript and the document that holds the work on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jiboo import annotations, reading
from jiboo.annotations import documents, files
from jiboo.errors import JibooError, UsageError
from jiboo.inputs import plan
from jiboo.language_codes import are_one, tagged
from jiboo.languages import UNKNOWN
from jiboo.outputs import JSON_SUFFIX, OutputSet
from jiboo.sidecars import fold
from jiboo_trainer.corpora import annotated, reviewed
from jiboo_trainer.corpora.annotated import session_of
from jiboo_trainer.errors import TrainingError


@dataclass
class Recording:
    path: Path
    annotation: Path | None = None  # its ELAN or Praat file
    named_transcript: Path | None = None  # any other that the user gave
    unused: list[Path] = field(default_factory=list)  # its other ELAN and Praat files
    jsons: list[Path] = field(default_factory=list)

    def outputs(self) -> OutputSet | None:
        """The set with the most of a person's work. Subtitles count only if someone has edited them."""
        own = documents.outputs_of(self.annotation).json if self.annotation else None

        def merit(found: OutputSet) -> tuple[int, bool, bool]:
            assert found.document
            work = sum(entry.edited or entry.reviewed for entry in found.document.entries)
            return work, found.json == own, annotations.RECORD in found.document.added

        best = max(map(_set, self.jsons), key=merit, default=None)
        return best if best and any(merit(best)[: 2 if self.annotation else 3]) else None

    def transcripts(self, code: str) -> Iterator[Path]:
        """Plain text and subtitles with its name, and with this language's tag or none."""
        stem = fold(self.path.stem)
        written = {found.path(end) for found in map(_set, self.jsons) for end in found.recorded}
        beside = sorted(self.path.parent.iterdir(), key=lambda path: (path.suffix.lower() == ".txt", path))
        for path in beside:
            name, ending = fold(path.stem)[: len(stem)], fold(path.stem)[len(stem) :]
            if path.suffix.lower() in (*reading.SUFFIXES, ".txt") and name == stem and path not in written:
                tag = tagged(ending, rare=True) if ending.startswith(".") else None
                if not ending or (tag and (tag == UNKNOWN or are_one(tag, code))):
                    yield path


def _set(json: Path) -> OutputSet:
    return OutputSet(json.parent, json.name.removesuffix(JSON_SUFFIX))


def recordings(
    inputs: Sequence[str], transcript: Path | None = None
) -> tuple[list[Recording], list[JibooError]]:
    """With what could not be used. Of a video and a sound file with one name, the sound is taken."""
    paths = list(map(Path, inputs))
    texts = [path for path in paths if _is_annotation(path) or path.name.endswith(JSON_SUFFIX)]
    jobs = plan(rest) if (rest := [name for name in inputs if Path(name) not in texts]) else []
    below = [file for path in paths if path.is_dir() for file in path.rglob("*") if _is_annotation(file)]
    errors: list[JibooError] = [
        job.error for job in jobs if job.error and not (below and job.source in paths)
    ]
    found: dict[tuple[str, str], Recording] = {}
    for path in sorted(
        (job.source for job in jobs if not job.error), key=lambda path: not files.is_sound(path)
    ):
        found.setdefault(session_of(path), Recording(path))

    folders = dict.fromkeys(path.parent for path in (*texts, *below, *(each.path for each in found.values())))
    folders = {folder: None for folder in folders if folder.is_dir()}
    beside = [path for folder in folders for path in annotated.in_folder(folder)]
    wanted = {*texts, *below}
    for path in dict.fromkeys([*texts, *beside]):
        try:
            if (key := session_of(its := _recording_of(path))) in found or path in wanted:
                recording = found.setdefault(key, Recording(its))
                if not _is_annotation(path) or _is_ours(path):
                    continue
                if recording.annotation:
                    recording.unused += [path] * (path in below)
                else:
                    recording.path, recording.annotation = its, path
        except JibooError as error:
            # Its recording is passed over too, so that no draft takes the place of a transcript.
            errors += [error] * bool(found.pop(session_of(path), None) or path in wanted)

    if transcript:
        _give(transcript, list(found.values()))
        folders[transcript.parent] = None
    jsons = defaultdict(list)
    for json in dict.fromkeys(
        json for folder in folders for json in sorted(folder.glob(f"[!.]*{JSON_SUFFIX}"))
    ):
        try:
            jsons[session_of(_recording_of(json))].append(json)
        except JibooError:
            jsons[session_of(json.with_name(f"{_set(json).stem}.wav"))].append(json)
    for key, recording in found.items():
        recording.jsons = jsons[key]
    return sorted(found.values(), key=lambda each: each.path), errors


def _give(transcript: Path, found: Sequence[Recording]) -> None:
    if len(found) > 1:
        raise UsageError(f"{transcript}: one transcript cannot serve {len(found)} recordings")
    for recording in found:
        is_annotation = _is_annotation(transcript)
        recording.annotation = transcript if is_annotation else None
        recording.named_transcript = None if is_annotation else transcript


def _is_annotation(path: Path) -> bool:
    return path.suffix.lower() in annotations.SUFFIXES and not path.name.startswith(".")


def _is_ours(path: Path) -> bool:
    found = documents.outputs_of(path)
    return path in map(found.path, found.recorded)


def _recording_of(path: Path) -> Path:
    outputs = documents.outputs_of(path) if _is_annotation(path) else _set(path)
    recording = None
    if outputs.json.exists() or not _is_annotation(path):
        recording = reviewed.recording(outputs)
    if _is_annotation(path) and not (recording and recording.is_file()):
        recording = files.recording_of(path, files.parse(files.read_bytes(path), path).file)
    if not (recording and recording.is_file()):
        raise TrainingError(f"{path}: its recording is missing; put it beside this file")
    return recording
