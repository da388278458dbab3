"""The cues of a NAME.jiboo.json whose Hokkien a person has checked. The rest is a model's guess."""

import unicodedata
from pathlib import Path

from jiboo import feeds
from jiboo.annotations import RECORD
from jiboo.document import Document, Entry
from jiboo.lines import has_han
from jiboo.media import Media
from jiboo.outputs import OutputSet
from jiboo.parting import joined
from jiboo.provenance import Origins, as_said, is_retyped, letters
from jiboo.timing import STALE_ROMAN, UNCHECKED_SPLIT
from jiboo_trainer.corpora import wording
from jiboo_trainer.corpora.faults import Fault, Findings, Lack, Note
from jiboo_trainer.corpora.paths import lasting_name
from jiboo_trainer.corpora.utterance import MANDARIN, Utterance

_ADVICE = 'once a person has checked them all, add "reviewed": true to the file'
_SAME_LENGTH_MS = 1000


def recording(outputs: OutputSet) -> Path | None:
    """Where the document says that its source is."""
    document = Document.open(outputs.json, with_cues=False)
    return outputs.folder / document.source.path.replace("\\", "/") if document.source else None


def read(outputs: OutputSet, media: Media, part: str) -> Findings:
    document, place = outputs.document, str(outputs.json)
    assert document
    source = document.source
    if (
        source
        and source.size != media.path.stat().st_size
        and abs(source.duration_ms - (media.duration_ms or 0)) > _SAME_LENGTH_MS
    ):
        yield Fault(place, f"was made from another cut than {media.path.name}, so its times may be wrong")
        return
    if edited := [suffix for suffix in outputs.recorded if _has_edits(outputs, suffix)]:
        name, remedy = (
            outputs.path(edited[0]).name,
            _remedy(document, outputs.recorded[edited[0]].target.format),
        )
        yield Fault(place, f"lacks the edits in {name}; {remedy}")
        return
    yield from utterances(document, media, part, place)


def utterances(document: Document, media: Media, part: str, place: str) -> Findings:
    source, origins, language = document.source, Origins(document), document.languages.translation
    entries = [entry for entry in document.entries if entry.cue.text and not entry.cue.spoken_language]
    checked = list(filter(origins.is_checked, entries))
    advice = "correct them, or mark them as reviewed" if RECORD in document.added else _ADVICE
    if not entries and RECORD in document.added:
        yield Note(f"{place}: has no transcribed speech")
    elif not checked:
        yield Lack(place, f"has only a model's cues, which nobody has checked; {advice}")
    elif left_out := len(entries) - len(checked):
        yield Note(f"{place}: leaving out {left_out:,} of {len(entries):,} cues as unchecked; {advice}")
    heard = feeds.parse(document.added.get("heard", "auto"))
    if source and source.tracks != len(media.tracks):
        heard = ()
    for entry in checked:
        cue, (text, roman) = entry.cue, _as_said(entry)
        if text := spoken_text(text):
            # Our own translation is made from the text, and would give it away.
            is_ours = origins.is_machine_translated(entry) or UNCHECKED_SPLIT in cue.broken_rules
            translation = "" if is_ours else spoken_text(cue.translation)
            yield Utterance(
                media.path,
                cue.start_ms,
                cue.end_ms,
                text,
                " ".join(roman.split()),
                {language.primary if language else MANDARIN: translation} if translation else {},
                entry.speaker or str(document.added.get("speaker", "")),
                lasting_name(media.path),
                f"{place}, cue {entry.id}",
                part,
                heard,
            )


def spoken_text(text: str) -> str:
    return joined(wording.spoken(unicodedata.normalize("NFC", text).split("\n"), set())[0])


def _remedy(document: Document, format: str) -> str:
    from jiboo.annotations.importing import Archive
    from jiboo.formats import ARCHIVAL

    if format in ARCHIVAL and (archive := Archive.of(document)) and archive.format != format:
        return f"move that conversion away, and make them in the {archive.format} file"
    return "run `jiboo render` first"


def _has_edits(outputs: OutputSet, suffix: str) -> bool:
    """Saving a file again, with other line ends or encoding, is no edit."""
    from jiboo import edits, formats
    from jiboo.reading import SubtitleFile

    record = outputs.recorded[suffix]
    if record.target.format in formats.ARCHIVAL:
        return not outputs.is_untouched(suffix)
    if record.target.format not in formats.EDITABLE or outputs.is_untouched(suffix):
        return False
    assert outputs.document
    return bool(edits.find(outputs.document, record, SubtitleFile.open(outputs.path(suffix))).changes)


def _as_said(entry: Entry) -> tuple[str, str]:
    """Without a romanisation that may spell other words, or a remark in brackets that nobody said."""
    text, roman = as_said(entry)
    is_stale = STALE_ROMAN in entry.cue.broken_rules or has_han(roman) or is_retyped(entry)
    return text, "" if is_stale or letters(spoken_text(text)) != letters(text) else roman
