"""One recording's way to a record that can be corrected: its segments, and their words and times."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import tee
from typing import Any, NamedTuple, Self, TypeVar

from jiboo import delivery, dialogue, feeds
from jiboo.annotations import RECORD, documents
from jiboo.annotations.importing import Archive, in_languages, new_record
from jiboo.atomic import check_writable, write_all
from jiboo.document import Document, Entry
from jiboo.editing.opening import IMPORTED, source_of
from jiboo.errors import recognising
from jiboo.languages import UNKNOWN, Language, Languages
from jiboo.media import Media
from jiboo.orthography import Orthography
from jiboo.outputs import OutputSet
from jiboo.pack import Pack
from jiboo.progress import OnProgress, Reporter
from jiboo.provenance import Origins
from jiboo.recogniser import Span
from jiboo.rendering import Rendering
from jiboo.scoring import letters
from jiboo.script import ScriptError
from jiboo.speech import SpeechDetector
from jiboo.toolkit import Toolkit
from jiboo.workers import in_order
from jiboo_trainer.corpora.audio import cut
from jiboo_trainer.corpora.reviewed import spoken_text
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recordings import revising, segments
from jiboo_trainer.recordings.ears import LONGEST_MS, NO_MODEL, Models
from jiboo_trainer.recordings.shelf import Recording
from jiboo_trainer.recordings.transcripts import Transcript

FORMAT_VERSION = 1
CORPUS = "corpus"  # in a document: the transcript that its segments come from, and what was left of it

_MISMATCHED = 0.3  # as a cue's confidence, so that the editor leads to it
_CONTEXT_MS = 150
_NO_SUBTITLES = re.compile("has no (?:Hokkien )?subtitles")

T = TypeVar("T")


class Choices(NamedTuple):
    language: Language | None
    tiers: Sequence[str]
    speaker: str
    feeds: tuple[feeds.Feed, ...]
    formats: tuple[str, ...]

    @classmethod
    def of(
        cls,
        language: str | None,
        tiers: Sequence[str],
        speaker: str | None,
        track: str | None,
        formats: Sequence[str] | None,
    ) -> Self:
        spoken = Language.written_as(Orthography.read(language)) if language else None
        spoken = Languages().spoken if spoken and spoken.code.lower() in ("nan", "nan-hant") else spoken
        return cls(
            spoken,
            tiers,
            " ".join((speaker or "").split()),
            feeds.parse(track or "auto"),
            (*(formats or ()),),
        )


@dataclass
class Preparation:
    recording: Recording
    choices: Choices
    models: Models
    on_progress: OnProgress | None = None

    def run(self) -> list[str]:
        """Returns lines for the user."""
        self._notes: list[str] = []
        self._lines: list[str] = []
        self._media = Media.open(self.recording.path)
        self._report = Reporter(self._media.path, self._media.duration_ms, self.on_progress)
        self._unwritten: Document | None = None
        self._json = self._open().json
        check_writable(self._json.parent, [self._json])
        was = self._current()
        if was and RECORD not in was.added:
            return [f"{self._json}: has corrected subtitles, which are left as they are and will be exported"]
        if was and was.added.get(CORPUS, {}).get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise TrainingError(f"{self._json}: was prepared by a newer release; upgrade Jiboo")
        transcript = None if was and IMPORTED in was.added else self._transcript(was)
        self._choose_model(was, transcript)
        with recognising(self._media.path):
            self._choose_sound(was)
            applied = was.added.get(CORPUS, {}).get("sha256") if was else None
            is_empty = not was or not (was.entries or was.replaced or CORPUS in was.added)
            if is_empty or (
                transcript and transcript.sha256 != applied and (self._toolkit or transcript.cues)
            ):
                self._segment(transcript)
            elif transcript and transcript.sha256 != applied:
                self._notes.append(_untimed(transcript))
            self._listen(is_new_model=bool(was and self._toolkit and was.pack != self._toolkit.origin))
        return self._account()

    def _open(self) -> OutputSet:
        """With what was changed in ELAN or Praat since the last run."""
        recording, found = self.recording, self.recording.outputs()
        if (path := recording.annotation) and (not found or found.json == documents.outputs_of(path).json):
            opened = documents.opened(path, recording.path, self.choices.tiers)
            self._unwritten, self._notes = opened.unwritten, list(opened.notes)
            found = documents.outputs_of(path)
        elif path and found:
            self._notes.append(f"{path}: is not used, since {found.json.name} has corrections")
        self._notes += [
            f"{each}: is not used; name it to read it in place of {path}" for each in recording.unused
        ]
        if found and found.document:
            self._deliver(delivery.render(found.json, Rendering(formats=())))
        return found or list(documents.versions(recording.path.parent, recording.path.stem))[-1]

    def _current(self) -> Document | None:
        """Read afresh, since people go on editing while a model listens."""
        return Document.open(self._json) if self._json.exists() else self._unwritten

    def _transcript(self, was: Document | None) -> Transcript | None:
        recording = self.recording
        if recording.named_transcript:
            transcript = Transcript.read(recording.named_transcript, recording.path)
            if not transcript.script.lines:
                raise ScriptError(f"{transcript.path}: is empty or in Mandarin, so it is no transcript")
            return transcript
        spoken = self.choices.language or (was and was.languages.spoken)
        if not spoken and (toolkit := self.models.toolkit(recording.path.parent, None)):
            spoken = toolkit.languages.spoken
        found = (
            Transcript.read(p, recording.path) for p in recording.transcripts(spoken.code if spoken else "")
        )
        used = was.added.get(CORPUS, {}).get("transcript") if was else None  # which may have been named
        return next((each for each in found if each.script.lines and used in (None, each.path.name)), None)

    def _choose_model(self, was: Document | None, transcript: Transcript | None) -> None:
        languages = was.languages if was else transcript.languages if transcript else None
        spoken = self.choices.language or (languages.spoken if languages else None)
        is_open = was and spoken and spoken.code == UNKNOWN and not any(cue.text for cue in was.cues)
        toolkit = self.models.toolkit(
            self.recording.path.parent, None if is_open and self.models.named else spoken
        )
        if not toolkit and spoken and self.models.named not in (None, NO_MODEL):
            raise TrainingError(f"{self.recording.path}: its text is not in the script that the model writes")
        if toolkit and was and was.pack not in (None, toolkit.origin) and toolkit.settings.model == "starter":
            toolkit = toolkit if self.models.named else None  # a default replaces no chosen model's draft
        self._toolkit: Toolkit | None = toolkit
        spoken = toolkit.languages.spoken if toolkit else spoken or Language(UNKNOWN, UNKNOWN)
        translation = languages.translation if languages else None
        self._languages = Languages(
            spoken, translation or (Languages().translation if spoken.is_hokkien else None)
        )

    def _choose_sound(self, was: Document | None) -> None:
        heard = self.choices.feeds or (feeds.parse(was.added.get("heard", "auto")) if was else ())
        if not heard and self._toolkit:
            heard = dialogue.choose(self._media, self._toolkit.models.pipeline).feeds
        self._media = self._media.using(heard or self._media.feeds)

    def _segment(self, transcript: Transcript | None) -> None:
        state: dict[str, Any] = {"version": FORMAT_VERSION}
        if transcript and (self._toolkit or transcript.cues):
            left: list[str] = []
            new = self._of_transcript(transcript, left)
            state |= {"transcript": transcript.path.name, "sha256": transcript.sha256, "notes": left}
        else:
            self._notes += [_untimed(transcript)] if transcript else []
            new = [Entry(0, each.cue, added=_marks(each)) for each in self._drafts()]
        source = source_of(self._media, self._json.parent)
        document, passed = revising.overlaid(self._current() or new_record((), source, self._languages), new)
        if passed:
            self._notes.append(f"{passed} of the transcript's segments give way to corrections made earlier")
        self._save(replace(document, added=document.added | {CORPUS: state}))

    def _spans(self) -> Iterator[Span]:
        pack = self._toolkit.models.pack if self._toolkit else Pack.open()
        with closing(self._media.audio()) as audio:
            detector = SpeechDetector(pack.path("speech_detector"))
            yield from detector.spans(self._report.following("recognising", audio))

    def _drafts(self) -> list[segments.Segment]:
        if not self._toolkit:
            return segments.of_spans(self._spans())
        pipeline = self._toolkit.models.pipeline
        heard = in_order(pipeline.words, zip(pipeline.gathered(self._spans())))
        return self._widened([segment for words in heard for segment in segments.of_words(words)])

    def _widened(self, found: Sequence[segments.Segment]) -> list[segments.Segment]:
        return segments.widened(found, max([self._report.done_ms, *(each.end_ms for each in found[-1:])]))

    def _of_transcript(self, transcript: Transcript, left: list[str]) -> list[Entry]:
        """`left` gets notes on what could not be placed."""
        ear = self.models.ear(self._toolkit) if self._toolkit else None
        if not (ear and ear.can_time_lines):
            if not transcript.cues:
                raise ScriptError(f"{transcript.path}: has no times, and a Whisper model cannot give them")
            return list(transcript.cues)
        try:
            found = list(ear.lines(self._spans(), transcript.script, left))
        except ScriptError as error:  # it is of another recording, which the export should list
            found, left[:] = [], [str(error)]
        # Subtitles that were not found keep their own times, and are judged there.
        left[:] = [
            _NO_SUBTITLES.sub("has no segment", note.replace(str(transcript.path), transcript.path.name, 1))
            for note in left
            if not transcript.cues
        ]
        return transcript.entries([number for number, _ in found], self._widened([each for _, each in found]))

    def _listen(self, is_new_model: bool) -> None:
        """Drafts for the segments that have no text, and times for the words that a person wrote."""
        document = self._current()
        assert document
        new: dict[int, Entry] = {}
        if self._toolkit:
            entries, is_checked = document.entries, Origins(document).is_checked
            untimed = [entry for entry in entries if is_checked(entry) and _is_untimed(entry, is_new_model)]
            new = self._aligned(untimed, entries)
            if is_new_model:
                undrafted = [*revising.waiting(document), *filter(revising.is_raw, entries)]
                drafts = self._each(undrafted, entries, self._drafted, self._toolkit.models.pipeline.gathered)
                new |= {draft.id: draft for _, draft in drafts}
        changes = {entry.id: (entry, new[entry.id]) for entry in document.entries if entry.id in new}
        self._save(revising.updated(self._current() or document, changes))

    def _each(
        self,
        entries: Sequence[Entry],
        among: Sequence[Entry],
        work: Callable[[Entry, Span], T],
        gather: Callable[[Iterable[Span]], Iterator[Span]] = iter,
    ) -> Iterator[tuple[Entry, T]]:
        """Each is heard with a margin, as far as that keeps out of its neighbours."""
        edges, path, heard = revising.Edges(among), self._media.path, self._media.feeds
        stretches = {
            Utterance(path, *edges.around(entry, _CONTEXT_MS), str(entry.id), feeds=heard): entry
            for entry in entries
            if entry.cue.end_ms - entry.cue.start_ms <= LONGEST_MS
        }

        sounds = cut(list(stretches)) if stretches else ()
        places, usable = tee((at, its) for at, its in sounds if not isinstance(its, str))
        spans = gather(Span(at.start_ms, samples) for at, samples in usable)
        jobs = zip((stretches[at] for at, _ in places), spans, strict=True)
        for entry, result in in_order(lambda entry, span: (entry, work(entry, span)), jobs):
            self._report("recognising", entry.cue.end_ms)
            yield entry, result

    def _drafted(self, entry: Entry, span: Span) -> Entry:
        assert self._toolkit
        cue, heard = entry.cue, self._toolkit.models.pipeline.words(span)
        if not (words := [w for w in heard if 2 * cue.start_ms <= w.start_ms + w.end_ms <= 2 * cue.end_ms]):
            return entry
        draft = segments.joined(words, is_draft=True)
        roman = draft.roman if cue.text else cue.roman or draft.roman  # beside no text, it is a person's
        new = replace(cue, text=draft.text, roman=roman, characters=draft.characters)
        new = replace(new, confidence=draft.cue.confidence, spoken_language=draft.language)
        return replace(entry, cue=new, added=entry.added | _marks(draft))

    def _aligned(self, entries: Sequence[Entry], among: Sequence[Entry]) -> dict[int, Entry]:
        """By their ids, with their words' times, or else marked as not sounding like their text."""
        assert self._toolkit
        if not (texts := {entry.id: text for entry in entries if (text := spoken_text(entry.cue.text))}):
            return {}
        ear, spoken = self.models.ear(self._toolkit), [entry for entry in entries if entry.id in texts]
        found = list(self._each(spoken, among, lambda e, span: ear.hear(span, texts[e.id])))
        wrong, aligned = ear.mismatched([heard.fit for _, heard in found]), {}
        for number, (entry, heard) in enumerate(found):
            characters, confidence = ((), _MISMATCHED) if number in wrong else (heard.characters, 1.0)
            aligned[entry.id] = replace(
                entry, cue=replace(entry.cue, characters=characters, confidence=confidence)
            )
        return aligned

    def _save(self, document: Document) -> None:
        """A person's words are the rule in a record, and each draft is marked as the exception."""
        added = document.added | {"heard": feeds.spell(self._media.feeds), "reviewed": True}
        added |= {"speaker": self.choices.speaker} if self.choices.speaker else {}
        pack = self._toolkit.origin if self._toolkit else document.pack
        new = in_languages(replace(document, pack=pack, added=added), self._languages)
        if not self._json.exists() or new != self._current():
            write_all({self._json: new.to_bytes()})

    def _deliver(self, made: delivery.Delivery) -> None:
        for path, kinds in made.edits.items():
            self._lines.append(f"  edits  {path}: {', '.join(f'{n} {kind}' for kind, n in kinds.items())}")
        self._lines += [f"  wrote  {path}" for path in made.written]
        self._lines += [f"  kept   {path} (has changes that cannot be taken in)" for path in made.kept]

    def _account(self) -> list[str]:
        document = Document.open(self._json)
        archive = Archive.of(document)
        usual = () if document.outputs else (archive.format if archive else "eaf",)
        self._deliver(made := delivery.render(self._json, Rendering(formats=self.choices.formats or usual)))
        entries, is_checked = made.document.entries, Origins(made.document).is_checked
        written = [entry for entry in entries if entry.cue.text and is_checked(entry)]
        blank = sum(not entry.cue.text for entry in entries)
        counts = {
            "transcribed": len(written),
            "drafted, to be corrected": len(entries) - len(written) - blank,
            "to be typed": blank,
            "that do not sound like their text": sum(
                e.cue.confidence == _MISMATCHED and not e.reviewed for e in written
            ),
        }
        summary = "".join(f"; {n} {what}" for what, n in counts.items() if n)
        notes = [*self._notes, *document.added.get(CORPUS, {}).get("notes", ())]
        head = f"{self._json}: {len(entries)} segment{'s' * (len(entries) != 1)}{summary}"
        return [head, *dict.fromkeys(self._lines), *(f"  note   {note}" for note in notes)]


def _marks(segment: segments.Segment) -> dict[str, Any]:
    return {"reviewed": False} if segment.is_draft else {}


def _is_untimed(entry: Entry, is_new_model: bool) -> bool:
    cue = entry.cue
    if cue.confidence == _MISMATCHED:
        return is_new_model
    heard = letters("".join(each.text for each in cue.characters))
    return not heard or (entry.edited and heard != letters(spoken_text(cue.text)))


def _untimed(transcript: Transcript) -> str:
    return f"{transcript.path}: has no times, so it waits until a --model for its language can give them"
