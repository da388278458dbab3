"""Which of a document's words are a person's, and which a model's guess or a dictionary's."""

from functools import cached_property

import regex

from jiboo.annotations import ARCHIVE, RECORD
from jiboo.document import Document, Entry

# Fields of a cue.
TRANSLATED = "translated"  # its translation changed, but is still a model's
OWN_ROMAN = "own_roman"  # the romanisation that it was imported with, which a person wrote
TYPED_ROMAN = "typed_roman"  # the romanisation as it was last typed

DICTIONARY_TONES, EDITED_TONES = "tones from the dictionary", "tones from the dictionary, then edited"

_ALL_HAN = regex.compile(r"\p{Han}+")


class Origins:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._first = {entry.id: entry for entry in reversed(document.replaced)}

    def is_checked(self, entry: Entry) -> bool:
        """Moving a cue or changing its translation marks it edited too, and says nothing of its text."""
        cue, document, first = entry.cue, self._document, self._first.get(entry.id)
        if (declared := self._declared(entry)) is not None:
            return declared
        if (document.settings.get("script") and not cue.needs_review) or (
            document.edited and is_retyped(entry)
        ):
            return True
        if not document.replaced:  # so `render` did not set the flag
            return entry.edited
        is_reworded = not first or letters(first.cue.text) != letters(cue.text)
        return entry.edited and cue.confidence == 1 and is_reworded

    def is_machine_translated(self, entry: Entry) -> bool:
        """Until a person rewords or approves it."""
        cue, first = entry.cue, self._first.get(entry.id)
        if cue.from_guide or entry.reviewed:
            return False
        if entry.added.get(TRANSLATED):
            return self._document.added.get("reviewed") is not True or RECORD in self._document.added
        is_reworded = first is not None and letters(cue.translation) not in letters(first.cue.translation)
        return not ((entry.edited and is_reworded) or self._declared(entry))

    def tones(self, entry: Entry) -> str:
        """Where its romanisation's tones are from, unless from a person. A model's are its lexicon's."""
        cue, added, document = entry.cue, entry.added, self._document
        if cue.roman == added.get(OWN_ROMAN) or cue.roman == added.get(TYPED_ROMAN):
            return "" if OWN_ROMAN in added else EDITED_TONES
        if not (document.pack or entry.edited or ARCHIVE in document.added):
            return ""
        during = (e for e in self._own if e.cue.start_ms < cue.end_ms and cue.start_ms < e.cue.end_ms)
        own = "".join(letters(str(each.added[OWN_ROMAN])) for each in during)  # before a split or a merge
        return "" if letters(cue.roman) in own else DICTIONARY_TONES

    @cached_property
    def _own(self) -> list[Entry]:
        every = {entry.id: entry for entry in self._document.entries} | self._first
        own = (entry for entry in every.values() if entry.added.get(OWN_ROMAN))
        return sorted(own, key=lambda entry: entry.cue.start_ms)

    def _declared(self, entry: Entry) -> bool | None:
        """What a person said of the cue, or else of the file. One that names no pack is no model's work."""
        document = self._document
        said = entry.added.get("reviewed", document.added.get("reviewed", None if document.pack else True))
        return None if said is None else said is True


def letters(text: str) -> str:
    from jiboo import scoring  # which brings NumPy, and the editor opens without it

    return scoring.letters(text)


def is_retyped(entry: Entry) -> bool:
    """Whether the text was changed in the JSON itself. Digits and Latin letters are never as heard."""
    cue = entry.cue
    heard = letters("".join(character.text for character in cue.characters))
    differs = heard not in ("", letters(cue.text), letters(cue.verbatim_text))
    return differs and not entry.edited and _ALL_HAN.fullmatch(letters(cue.text)) is not None


def as_said(entry: Entry) -> tuple[str, str]:
    """The text and romanisation with their stumbles, which the sound has too."""
    cue = entry.cue
    verbatim = iter(letters(cue.verbatim_text))
    if cue.verbatim_text and all(letter in verbatim for letter in letters(cue.text)):
        return cue.verbatim_text, cue.verbatim_roman
    return cue.text, cue.roman
