"""A transcript that is not an ELAN or Praat file: plain text, or subtitles."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import regex

from jiboo import reading, textfile
from jiboo.document import Document, Entry
from jiboo.editing import opening
from jiboo.language import spoken_in
from jiboo.languages import Languages
from jiboo.parting import joined
from jiboo.provenance import OWN_ROMAN
from jiboo.records import sha256
from jiboo.script import MOST_CHARACTERS, Script, ScriptError

# A colon without a space after it marks a long sound in many orthographies.
_LABEL = regex.compile(r"\s*([^\s:：]{1,24}(?: [^\s:：]{1,24})?)(?::\s|：|\t)\s*(?=\S)")
_LABELLED_SHARE = 0.3


@dataclass(frozen=True)
class Transcript:
    path: Path
    sha256: str
    languages: Languages
    cues: tuple[Entry, ...] = ()  # of subtitles
    script: Script | None = None  # or else the lines, without their speakers
    speakers: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path, recording: Path) -> Self:
        return (
            cls._subtitles(path, recording) if path.suffix.lower() in reading.SUFFIXES else cls._plain(path)
        )

    @property
    def has_words(self) -> bool:
        """The Mandarin subtitles of a Hokkien programme are no transcript."""
        return bool(self.script) or 2 * sum(bool(entry.cue.text) for entry in self.cues) > len(self.cues)

    @classmethod
    def _subtitles(cls, path: Path, recording: Path) -> Self:
        """With any corrections that the editor has made to them."""
        opened = opening.find(path, recording)
        document = opened.unwritten or Document.open(opened.json)
        cues = []
        for entry in document.entries:
            cue = entry.cue
            text, roman, translation = (joined(s.split("\n")) for s in (cue.text, cue.roman, cue.translation))
            cue = replace(cue, text=text, roman=roman, translation=translation, broken_rules=())
            cues.append(Entry(entry.id, cue, added=entry.added | ({OWN_ROMAN: roman} if roman else {})))
        digest = sha256("".join(entry.line for entry in cues).encode(errors="replace"))
        return cls(path, digest, document.languages, tuple(cues))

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
        if sum(map(counts.__getitem__, names)) < _LABELLED_SHARE * sum(bool(line.strip()) for line in lines):
            names = set()
        speakers, speaker = [], ""
        for at, label in enumerate(labels):
            if label and label[1] in names:
                speaker, lines[at] = label[1], lines[at][label.end() :]
            speakers.append(speaker)
        spoken, digest = spoken_in(lines, path.stem), sha256(text.encode(errors="replace"))
        languages = Languages() if spoken.is_hokkien else Languages(spoken, None)
        return cls(path, digest, languages, (), Script(tuple(lines), path, digest), tuple(speakers))
