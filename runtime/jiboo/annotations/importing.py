"""An ELAN or Praat file as a document's cues. The document keeps the whole file, to write it back."""

import base64
import hashlib
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from jiboo.annotations import ARCHIVE, KEY, RECORD, files
from jiboo.annotations.status import DRAFT, REVIEWED, Status
from jiboo.annotations.tiers import AnnotationError, AnnotationFile, Timeline
from jiboo.annotations.voices import (
    ROMAN,
    STATUS,
    TEXT,
    THEIR_WORDS,
    TRANSLATION,
    WORDS,
    Turn,
    Voice,
    can_be_text,
    text_tiers,
    turns,
    voices_of,
)
from jiboo.annotations.words import characters_of
from jiboo.cue import Cue
from jiboo.document import Document, Entry, Source
from jiboo.errors import OutputError
from jiboo.languages import HOKKIEN, MANDARIN, Languages
from jiboo.profile import Profile
from jiboo.provenance import EDITED_TONES, OWN_ROMAN, TRANSLATED, TYPED_ROMAN
from jiboo.textfile import some

FORMAT_VERSION = 1

_DRAFT_CONFIDENCE = 0.5  # a file does not say how sure the model was
_UNLIMITED = 10**9
# A record keeps to no house style, so nothing in it is tidied, and no length or speed is a fault.
_NO_STYLE = {
    **dict.fromkeys(("line_characters", "max_lines", "roman_line_letters"), _UNLIMITED),
    **dict.fromkeys(("characters_per_second", "max_duration_ms"), _UNLIMITED),
    **dict.fromkeys(("min_duration_ms", "gap_frames", "close_gaps_under_ms", "out_ms", "shot_change_ms"), 0),
    **dict.fromkeys(("comma", "never_shown", "never_last"), ""),
    "full_width_marks": False,
}


@dataclass(frozen=True)
class Archive:
    """As a document stores it."""

    name: str
    sha256: str
    format: str
    tiers: list[str]  # those with the text
    offset_ms: int  # from the file's times to the recording's
    content: str  # deflated, in Base64
    version: int = FORMAT_VERSION

    @classmethod
    def holding(cls, data: bytes, name: str, kind: str, tiers: Sequence[str], offset_ms: int) -> Self:
        content = base64.b64encode(zlib.compress(data)).decode()
        return cls(name, hashlib.sha256(data).hexdigest(), kind, list(tiers), offset_ms, content)

    @classmethod
    def of(cls, document: Document) -> Self | None:
        if (fields := document.added.get(ARCHIVE)) is None:
            return None
        try:
            if fields["version"] > FORMAT_VERSION:
                raise OutputError(f'{fields["name"]}: its "{ARCHIVE}" is from a newer release; upgrade Jiboo')
            archive = cls(**fields)
            return replace(archive, tiers=list(map(str, archive.tiers)), offset_ms=int(archive.offset_ms))
        except (KeyError, TypeError, ValueError) as error:
            raise OutputError(f'the "{ARCHIVE}" of a NAME.jiboo.json is damaged ({error})') from error

    def open(self) -> files.Opened:
        try:
            data = zlib.decompressobj().decompress(base64.b64decode(self.content), files.LARGEST_BYTES)
        except (TypeError, ValueError, zlib.error):
            data = b""
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise OutputError(f"{self.name}: the copy of it in its NAME.jiboo.json is damaged")
        return files.parse(data, self.name)


def new_record(entries: Sequence[Entry], source: Source | None, languages: Languages) -> Document:
    """It counts as edited, so that no run of `subtitle` replaces it."""
    return in_languages(Document(tuple(entries), source, edited=True, added={RECORD: True}), languages)


def in_languages(record: Document, languages: Languages) -> Document:
    profile = Profile.from_settings(_NO_STYLE, languages.spoken.script).settings()
    return replace(record, settings=record.settings | {"profile": profile}, languages=languages)


def tier_names(file: AnnotationFile, patterns: Collection[str], path: Path) -> list[str]:
    """Those that the user named, with wildcards, or else those that look like the text."""
    usable = [tier.name for tier in file.tiers if can_be_text(tier)]
    named = [name for name in usable if any(name == each or fnmatchcase(name, each) for each in patterns)]
    if patterns and not named:
        raise AnnotationError(
            f"{path}: has no tier {' or '.join(patterns)} with times; it has {some(usable)}"
        )
    return named or [tier.name for tier in text_tiers(file)]


def imported(
    path: Path, data: bytes, file: AnnotationFile, source: Source | None, patterns: Collection[str] = ()
) -> Document:
    names = tier_names(file, patterns, path)
    offset_ms = files.offset_ms(file, Path(source.path) if source else None)
    entries = [entry for _, entry in entries_of(voices_of(file, names), offset_ms)]
    document = new_record(entries, source, languages_of([entry.cue for entry in entries]))
    archive = Archive.holding(data, path.name, file.format, names, offset_ms)
    return replace(document, added=document.added | {ARCHIVE: asdict(archive)})


def entries_of(voices: Sequence[Voice], offset_ms: int) -> Iterator[tuple[Turn, Entry]]:
    """Numbered from 1. What lies before the recording's start is left alone, as pauses are."""
    tiers = {voice: voice.tiers.get(WORDS) or voice.tiers.get(THEIR_WORDS) for voice in voices}
    words = {voice: Timeline(tier.annotations if tier else ()) for voice, tier in tiers.items()}
    for number, turn in enumerate((turn for turn in turns(voices) if turn.is_speech(offset_ms)), 1):
        host, (text, roman, translation) = turn.host, map(turn.says, (TEXT, ROMAN, TRANSLATION))
        status = Status.read(turn.says(STATUS), text)
        own = (word for word in words[turn.voice].during(host.start_ms, host.end_ms))
        heard = tuple(characters_of((word for word in own if host.holds(word.middle_ms)), offset_ms))
        is_theirs = bool(translation) and not status.is_machine_translated
        times = max(0, host.start_ms + offset_ms), host.end_ms + offset_ms
        confidence = _DRAFT_CONFIDENCE if status.state == DRAFT else 1.0
        cue = Cue(*times, text, roman, translation, confidence, heard, is_theirs)
        added: dict[str, Any] = {
            KEY: host.id,
            **({"speaker": turn.voice.speaker} if turn.voice.speaker else {}),
        }
        if status.state in (DRAFT, REVIEWED):
            added["reviewed"] = status.state == REVIEWED
        if status.is_machine_translated:
            added[TRANSLATED] = True
        if status.tones in ("", EDITED_TONES):
            added[TYPED_ROMAN if status.tones else OWN_ROMAN] = roman
        yield turn, Entry(number, cue, added=added)


def languages_of(cues: Sequence[Cue]) -> Languages:
    """By their scripts. Han characters are taken for Hokkien, and a translation in them for Mandarin."""
    from jiboo.language_codes import language_of

    text, translation = (" ".join(getattr(cue, name) for cue in cues) for name in ("text", "translation"))
    spoken, other = language_of(text), language_of(translation) if translation.strip() else None
    if spoken.han:
        return Languages(HOKKIEN, other or MANDARIN)
    return Languages(replace(spoken, romanised=any(cue.roman for cue in cues)), other)
