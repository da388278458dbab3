"""The cues of a NAME.jiboo.json whose Hokkien a person has checked. The rest is a model's guess."""

import unicodedata
from pathlib import Path

import regex

from jiboo import feeds
from jiboo.document import Document, Entry
from jiboo.lines import has_han
from jiboo.media import Media
from jiboo.outputs import OutputSet
from jiboo.parting import joined
from jiboo.scoring import letters
from jiboo.timing import STALE_ROMAN, UNCHECKED_SPLIT
from jiboo_trainer.corpora import wording
from jiboo_trainer.corpora.faults import Fault, Findings, Note
from jiboo_trainer.corpora.paths import lasting_name
from jiboo_trainer.corpora.utterance import MANDARIN, Utterance

_ADVICE = 'once a person has checked them all, add "reviewed": true to the file'
_ALL_HAN = regex.compile(r"\p{Han}+")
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
        yield Fault(place, f"lacks the edits in {outputs.path(edited[0]).name}; run `jiboo render` first")
        return
    first = {entry.id: entry for entry in reversed(document.replaced)}
    entries = [entry for entry in document.entries if entry.cue.text]
    checked = [entry for entry in entries if _is_checked(entry, first.get(entry.id), document)]
    if not checked:
        yield Fault(place, f"has only a model's cues, which nobody has checked; {_ADVICE}")
    elif left_out := len(entries) - len(checked):
        yield Note(f"{place}: leaving out {left_out:,} of {len(entries):,} cues as unchecked; {_ADVICE}")
    heard = feeds.parse(document.added.get("heard", "auto"))
    if source and source.tracks != len(media.tracks):
        heard = ()
    for entry in checked:
        cue, (text, roman) = entry.cue, _as_said(entry)
        if text := _spoken(text):
            mandarin = _spoken(cue.translation) if _is_theirs(entry, first.get(entry.id), document) else ""
            yield Utterance(
                media.path,
                cue.start_ms,
                cue.end_ms,
                text,
                " ".join(roman.split()),
                {MANDARIN: mandarin} if mandarin else {},
                entry.speaker,
                lasting_name(media.path),
                f"{place}, cue {entry.id}",
                part,
                heard,
            )


def _spoken(text: str) -> str:
    return joined(wording.spoken(unicodedata.normalize("NFC", text).split("\n"), set())[0])


def _has_edits(outputs: OutputSet, suffix: str) -> bool:
    """Saving a file again, with other line ends or encoding, is no edit."""
    from jiboo import edits, formats
    from jiboo.reading import SubtitleFile

    record = outputs.recorded[suffix]
    if record.target.format not in formats.EDITABLE or outputs.is_untouched(suffix):
        return False
    assert outputs.document
    return bool(edits.find(outputs.document, record, SubtitleFile.open(outputs.path(suffix))).changes)


def _declared(entry: Entry, document: Document) -> bool | None:
    """What a person said of the cue, or else of the file. One that names no pack is no model's work."""
    said = entry.added.get("reviewed", document.added.get("reviewed", None if document.pack else True))
    return None if said is None else said is True


def _is_checked(entry: Entry, first: Entry | None, document: Document) -> bool:
    """Moving a cue or changing its Mandarin marks it edited too, and says nothing of its Hokkien."""
    cue = entry.cue
    if (declared := _declared(entry, document)) is not None:
        return declared
    if (document.settings.get("script") and not cue.needs_review) or (document.edited and _is_retyped(entry)):
        return True
    if not document.replaced:  # so `render` did not set the flag
        return entry.edited
    return (
        entry.edited and cue.confidence == 1 and (not first or letters(first.cue.text) != letters(cue.text))
    )


def _is_retyped(entry: Entry) -> bool:
    """Whether the text was changed in the JSON itself. Digits and Latin letters are never as heard."""
    cue = entry.cue
    heard = letters("".join(character.text for character in cue.characters))
    differs = heard not in ("", letters(cue.text), letters(cue.verbatim_text))
    return differs and not entry.edited and _ALL_HAN.fullmatch(letters(cue.text)) is not None


def _as_said(entry: Entry) -> tuple[str, str]:
    """The text and romanisation with their stumbles, which the sound has too."""
    cue = entry.cue
    verbatim = iter(letters(cue.verbatim_text))
    if cue.verbatim_text and all(letter in verbatim for letter in letters(cue.text)):
        text, roman = cue.verbatim_text, cue.verbatim_roman
    else:
        text, roman = cue.text, cue.roman
    return text, "" if STALE_ROMAN in cue.broken_rules or has_han(roman) or _is_retyped(entry) else roman


def _is_theirs(entry: Entry, first: Entry | None, document: Document) -> bool:
    """Whether the Mandarin is a person's. Ours is made from the Hokkien, and would give it away."""
    cue = entry.cue
    reworded = (
        entry.edited and first is not None and letters(cue.translation) not in letters(first.cue.translation)
    )
    reworded = reworded and not entry.added.get("translated")  # as the editor's own Mandarin is marked
    theirs = cue.from_guide or reworded or bool(_declared(entry, document))
    return theirs and UNCHECKED_SPLIT not in cue.broken_rules
