"""A transcript that is not an ELAN or Praat file: plain text, or subtitles."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Self

import regex

from jiboo import reading, textfile
from jiboo.annotations.words import REMARK
from jiboo.document import Document, Entry, cue_fields
from jiboo.editing import opening
from jiboo.language import spoken_in
from jiboo.languages import Languages
from jiboo.lines import has_han
from jiboo.parting import joined
from jiboo.provenance import OWN_ROMAN
from jiboo.records import sha256
from jiboo.scoring import letters
from jiboo.script import MOST_CHARACTERS, Script, ScriptError
from jiboo.wording import SYLLABLE
from jiboo_trainer.corpora.reviewed import spoken_text
from jiboo_trainer.recordings.segments import Segment

_LABEL = regex.compile(
    r"\s*(?:[\[(]?\d[\d:.,]*+(?:[\])]\s*|\s+))?"  # the turn's time or number
    r"([^\s:：]{1,24}(?: [^\s:：]{1,24})?)"
    # A colon between letters marks a long sound in many orthographies.
    r"(?:\s?(?::(?![^\s\p{Han}])|：)|(?<=\p{Han}):|\t(?=\s*\S))\s*"
)
_LABELLED_SHARE = 0.3  # of the lines, which begin with a name that recurs
_ALWAYS_LABELLED_SHARE = 0.6  # then one that comes only once is a name too
_NEAR_MS = 1000


@dataclass(frozen=True)
class Transcript:
    path: Path
    sha256: str
    languages: Languages
    script: Script  # its lines, without their speakers and remarks
    speakers: tuple[str, ...] = ()  # for each line of plain text
    romans: tuple[str, ...] = ()  # likewise, where it has its own romanisation
    written: tuple[str, ...] = ()  # likewise, with its remarks
    cues: tuple[Entry, ...] = ()  # for each line of subtitles

    @classmethod
    def read(cls, path: Path, recording: Path) -> Self:
        return (
            cls._subtitles(path, recording) if path.suffix.lower() in reading.SUFFIXES else cls._plain(path)
        )

    def entries(self, numbers: Sequence[int], found: Sequence[Segment]) -> list[Entry]:
        """From where its lines were heard. `numbers` has the line of each segment."""
        if self.cues:
            return self._trimmed(numbers, found)
        entries, reached = [], defaultdict[int, int](int)
        for at, segment in zip((number - 1 for number in numbers), found, strict=True):
            line = self.script.lines[at]
            start = max(line.find(segment.text, reached[at]), reached[at])
            reached[at] = start + len(segment.text)
            first, stop = _with_remarks(written := self.written[at], line, start, reached[at])
            text = segment.text if written == line else written[first:stop].strip()
            roman = _roman_of(written, first, stop, self.romans[at])
            roman = roman or _roman_of(line, start, reached[at], self.romans[at])
            added = {name: its for name, its in (("speaker", self.speakers[at]), (OWN_ROMAN, roman)) if its}
            entries.append(
                Entry(0, replace(segment.cue, text=text, roman=roman or segment.roman), added=added)
            )
        return entries

    def _trimmed(self, numbers: Sequence[int], found: Sequence[Segment]) -> list[Entry]:
        """A subtitle lingers, and all may be late, so each is cut to its speech if that was heard near it."""
        parts = defaultdict(list)
        for number, segment in zip(numbers, found, strict=True):
            parts[number - 1].append(segment)
        cues = [entry.cue for entry in self.cues]
        whole = {
            at: its
            for at, its in parts.items()
            if letters("".join(s.text for s in its)) == letters(self.script.lines[at])
        }
        offsets = {at: its[0].start_ms - cues[at].start_ms for at, its in whole.items()}
        usual_ms = median_low(offsets.values() or [0])
        near = {at for at, ms in offsets.items() if abs(ms - usual_ms) <= _NEAR_MS}
        if 2 * len(near) <= len(cues):  # the model is the likelier to be wrong
            return list(self.cues)
        for at, cue in enumerate(cues):
            start_ms, end_ms = (max(0, ms + usual_ms) for ms in (cue.start_ms, cue.end_ms))
            if at in near:
                start_ms, end_ms = whole[at][0].start_ms, whole[at][-1].end_ms
            heard = tuple(each for part in whole[at] for each in part.characters) if at in near else ()
            cues[at] = replace(cue, start_ms=start_ms, end_ms=end_ms, characters=heard)
        for at, (cue, after) in enumerate(list(pairwise(cues))):
            if self.cues[at].cue.end_ms <= self.cues[at + 1].cue.start_ms and cue.start_ms < after.start_ms:
                cues[at] = replace(cue, end_ms=min(cue.end_ms, after.start_ms))
        return [replace(entry, cue=cue) for entry, cue in zip(self.cues, cues, strict=True)]

    @classmethod
    def _subtitles(cls, path: Path, recording: Path) -> Self:
        """With any corrections that the editor has made to them."""
        opened = opening.find(path, recording)
        document = opened.unwritten or Document.open(opened.json)
        cues = []
        for entry in (entry for entry in document.entries if entry.cue.text):
            cue = entry.cue
            text, roman, translation = (joined(s.split("\n")) for s in (cue.text, cue.roman, cue.translation))
            cue = replace(cue, text=text, roman=roman, translation=translation, broken_rules=())
            cues.append(Entry(entry.id, cue, added=entry.added | ({OWN_ROMAN: roman} if roman else {})))
        digest = sha256(json.dumps(list(map(cue_fields, cues))).encode())
        if 2 * len(cues) <= len(document.entries):  # the Mandarin subtitles of a Hokkien programme
            cues = []
        script = Script(tuple(spoken_text(entry.cue.text) for entry in cues), path, digest)
        return cls(path, digest, document.languages, script, cues=tuple(cues))

    @classmethod
    def _plain(cls, path: Path) -> Self:
        text = textfile.read(path, ScriptError).text
        if len(text) > MOST_CHARACTERS:
            raise ScriptError(f"{path}: has over {MOST_CHARACTERS:,} characters; keep this recording's part")
        if not any(map(str.isalpha, text)):
            raise ScriptError(f"{path}: has no words")
        lines = text.split("\n")
        labels = [_LABEL.match(line) for line in lines]
        counts = Counter(label[1] for label in labels if label)
        names = {name for name, count in counts.items() if count > 1}
        share = sum(map(counts.__getitem__, names)) / sum(bool(line.strip()) for line in lines)
        names = (
            set(counts) if share >= _ALWAYS_LABELLED_SHARE else names if share >= _LABELLED_SHARE else set()
        )
        speakers, speaker = [], ""
        for at, label in enumerate(labels):
            if label and label[1] in names:
                speaker, lines[at] = label[1], lines[at][label.end() :]
            speakers.append(speaker)
        spoken, digest = spoken_in(lines, path.stem), sha256(text.encode(errors="replace"))
        languages = Languages() if spoken.is_hokkien else Languages(spoken, None)
        romans = [line * (spoken.is_hokkien and not has_han(line)) for line in lines]
        for at, under in _glossed(lines):
            romans[at], lines[under] = lines[under], ""
        script = Script(tuple(map(_said, lines)), path, digest)
        return cls(path, digest, languages, script, tuple(speakers), tuple(romans), tuple(lines))


def _said(line: str) -> str:
    """A line that is all remark stays, to be told of as unheard."""
    return said if _syllables(said := REMARK.sub("", line)) else line


def _with_remarks(written: str, said: str, start: int, end: int) -> tuple[int, int]:
    """Where a part of what was said is written. A remark goes with the words before it, if there are any."""
    if written == said:
        return start, end
    remarks = {at for found in REMARK.finditer(written) for at in range(*found.span())}
    places = [at for at in range(len(written) + 1) if at not in remarks]
    return places[start] if said[:start].strip() else 0, places[len(said) - len(said[end:].lstrip())]


def _syllables(text: str) -> int:
    return len(SYLLABLE.findall(text))


def _glossed(lines: Sequence[str]) -> list[tuple[int, int]]:
    """Each line of Han characters and the romanisation under it, if most have one. Mandarin may follow."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    pairs = [(a, b) for a, b in pairwise(filled) if has_han(lines[a]) and not has_han(lines[b])]
    alike = sum(_syllables(_said(lines[a])) == _syllables(_said(lines[b])) for a, b in pairs)
    return pairs if 2 * alike > len(pairs) and 3 * alike > sum(map(has_han, lines)) else []


def _roman_of(line: str, start: int, end: int, roman: str) -> str:
    """That of a part of the line. Empty if their syllables cannot be paired."""
    first, stop, read = _syllables(line[:start]), _syllables(line[:end]), list(SYLLABLE.finditer(roman))
    if (first, stop) == (0, _syllables(line)):
        return roman.strip()
    if len(read) != _syllables(line) or first == stop:
        return ""
    return roman[read[first].start(2) : read[stop].start(2) if stop < len(read) else None].strip()
