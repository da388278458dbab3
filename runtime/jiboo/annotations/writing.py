"""A document as an ELAN or Praat file: the one that it came from with its corrections, or else a new one."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from jiboo import provenance
from jiboo.annotations import RECORD, files, keys_of
from jiboo.annotations.conversion import copy_tiers
from jiboo.annotations.correcting import Correction, Said
from jiboo.annotations.elan import Elan
from jiboo.annotations.importing import Archive
from jiboo.annotations.status import BLANK, DRAFT, REVIEWED, WRITTEN, Status
from jiboo.annotations.textgrid import TextGrid
from jiboo.annotations.tiers import AnnotationFile
from jiboo.annotations.voices import ROMAN, STATUS, TEXT, TRANSLATION, WORDS, voices_of
from jiboo.annotations.words import Timed, words_of
from jiboo.document import Document, Entry
from jiboo.editing.opening import IMPORTED

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Written(NamedTuple):
    content: bytes
    digests: dict[int, str]  # by the ids of the cues; none if edits to such a file cannot be taken in
    tiers: list[str]  # those with the text
    every_tier: list[str]


def written(document: Document, kind: str) -> Written:
    """`kind` is a format's name."""
    key = ("annotations", kind)
    if key not in document.memo:
        archive = Archive.of(document)
        if archive and archive.format != kind:
            source = files.parse(written(document, archive.format).content, archive.name).file
            copy_tiers(source, target := _blank(document, kind), archive.offset_ms)
            document.memo[key] = Written(target.to_text().encode(), {}, [], [])
        else:
            document.memo[key] = _corrected(document, archive, kind)
    made: Written = document.memo[key]
    return made


def _corrected(document: Document, archive: Archive | None, kind: str) -> Written:
    opened = archive.open() if archive else files.Opened(_blank(document, kind), "utf-8")
    spoken, translation = document.languages.spoken, document.languages.translation
    roman = f"{spoken.primary}-Latn" + "-tailo" * spoken.is_hokkien
    codes = {TEXT: spoken.code, WORDS: spoken.code, ROMAN: roman}
    codes[TRANSLATION] = translation.code if translation else ""
    voices = voices_of(opened.file, archive.tiers if archive else ())
    offset_ms = archive.offset_ms if archive else 0
    correction = Correction(opened.file, voices, {} if archive else codes, offset_ms)
    entries = sorted(document.entries, key=lambda entry: entry.cue.start_ms)
    turns = correction.apply(list(_said(document, entries, offset_ms, opened.file.format == "eaf")))
    digests = {
        entry.id: turn.digest()
        for entry, turn in zip(entries, turns, strict=True)
        if turn.is_speech(offset_ms) and (opened.file.has_hierarchy or turn.says(TEXT) or turn.says(STATUS))
    }
    content, names = opened.to_bytes(), [voice.tiers[TEXT].name for voice in voices]
    return Written(content, digests, names, [tier.name for tier in opened.file.tiers])


def _blank(document: Document, kind: str) -> AnnotationFile:
    source = document.source
    if kind == "textgrid":
        return TextGrid.blank(source.duration_ms if source else 0)
    recording = _NOT_IN_XML.sub("_", source.path) if source else None
    return Elan.blank(recording, source.modified_ns // 10**9 if source else 0)


def _said(document: Document, entries: list[Entry], offset_ms: int, is_xml: bool) -> Iterator[Said]:
    origins, unfit = provenance.Origins(document), _NOT_IN_XML if is_xml else re.compile("[\ud800-\udfff]")
    is_record = RECORD in document.added
    usual = "" if IMPORTED in document.added else str(document.added.get("speaker", ""))
    for entry in entries:
        cue = entry.cue
        stated = (*provenance.as_said(entry), cue.translation, entry.speaker or usual)
        text, roman, translation, speaker = (unfit.sub("", each) for each in stated)
        start_ms, end_ms = cue.start_ms, cue.end_ms
        if cue.characters and not (entry.edited or is_record):  # a subtitle lingers
            start_ms, end_ms = cue.characters[0].start_ms, cue.characters[-1].end_ms
        start_ms = max(0, start_ms - offset_ms)
        end_ms = max(end_ms - offset_ms, start_ms + 1)
        is_written = origins.is_checked(entry) or (is_record and cue.confidence == 1)
        state = REVIEWED if entry.reviewed else WRITTEN if is_written else DRAFT
        status = Status(
            state if text else BLANK,
            origins.tones(entry) if roman else "",
            bool(translation) and origins.is_machine_translated(entry),
        )
        texts = {TEXT: text, ROMAN: roman, TRANSLATION: translation}
        words = partial(_words, text, roman, entry, start_ms, end_ms, offset_ms)
        yield Said(keys_of(entry.added), start_ms, end_ms, speaker, texts, status, words)


def _words(text: str, roman: str, entry: Entry, start_ms: int, end_ms: int, offset_ms: int) -> list[Timed]:
    words = words_of(text, roman, entry.cue.characters, start_ms + offset_ms, end_ms + offset_ms)
    return [Timed(word.start_ms - offset_ms, word.end_ms - offset_ms, word.text) for word in words]
