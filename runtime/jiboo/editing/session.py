"""What a subtitler does to cues. Each method is one step that can be undone; cues are named by their ids."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jiboo.annotations import keys_of, linked
from jiboo.cue import LOW_CONFIDENCE, Cue
from jiboo.document import Entry
from jiboo.editing import cutting, finding, history, moving
from jiboo.editing.assistant import LEAD_MS, LONGEST_MS
from jiboo.editing.errors import EditError
from jiboo.editing.history import Patch, Step
from jiboo.editing.syllables import places
from jiboo.editing.workpiece import Workpiece
from jiboo.errors import JibooError
from jiboo.lines import has_han
from jiboo.provenance import TRANSLATED, TYPED_ROMAN
from jiboo.recogniser import Span
from jiboo.revision import revised_cues
from jiboo.timing import STALE_ROMAN, UNCHECKED_SPLIT

if TYPE_CHECKING:
    from jiboo.editing.alternatives import Alternatives


class Session(Workpiece):
    def index(self, number: int) -> int:
        """Where the cue with this id is among `entries`."""
        for at in history.positions(self.entries, {number}):
            return at
        raise EditError("That cue is no longer there.")

    def entry(self, number: int) -> Entry:
        with self._editing:
            return self.entries[self.index(number)]

    def is_doubtful(self, entry: Entry) -> bool:
        """As `needs_review`, except that a file without any Hokkien does not lack it."""
        return entry.needs_review and (self.has_hokkien or bool(entry.cue.broken_rules))

    def next_doubtful(self, index: int, *, backwards: bool = False) -> int | None:
        """The index of the nearest such cue after this one, going round at the end."""
        entries, step = self.entries, -1 if backwards else 1
        around = ((index + step * n) % len(entries) for n in range(1, len(entries) + 1))
        return next((at for at in around if self.is_doubtful(entries[at])), None)

    def next_doubtful_character(self, index: int, place: int) -> tuple[int, int] | None:
        """The index of its cue, and its own among that cue's `places`. Reviewed cues have none."""
        entries = self.entries
        for step in range(len(entries) + bool(entries)):
            entry = entries[at := (index + step) % len(entries)]
            if not entry.reviewed and any(each.confidence < LOW_CONFIDENCE for each in entry.cue.characters):
                for number, each in enumerate(places(entry.cue)):
                    if each.is_doubtful and (step or number > place):
                        return at, number
        return None

    def edit(
        self,
        number: int,
        *,
        text: str | None = None,
        roman: str | None = None,
        translation: str | None = None,
        readings: Mapping[str, str] | None = None,
    ) -> None:
        """Unless they are given, the Tâi-lô follows the Hokkien, and so does Mandarin that a model wrote.

        `readings` has the Tâi-lô that the user meant for some of the new characters.
        """
        given = {"text": text, "roman": roman, "translation": translation}
        clean = str.strip if self._is_record else _clean  # a record is kept as it was typed
        fields = {name: clean(value) for name, value in given.items() if value is not None}

        def edited(entry: Entry) -> Entry:
            result = self._reworded(entry, fields, readings)
            is_typed = self._is_record and fields.get("roman", entry.cue.roman) != entry.cue.roman
            return _annotated(result, TYPED_ROMAN, fields["roman"]) if is_typed else result

        self._each("edit", [number], edited)

    def replace(
        self, old: str, new: str, fields: Sequence[str] = finding.FIELDS, ids: Collection[int] | None = None
    ) -> int:
        """In all cues, or those of `ids`. Returns how many changed. They stay as doubtful as they were."""

        def replaced(entry: Entry) -> Entry:
            if not (changed := finding.replacements(entry.cue, old, new, fields)):
                return entry
            result = self._reworded(entry, changed, None)
            cue = replace(result.cue, confidence=entry.cue.confidence)
            return replace(result, cue=cue, added=result.added | _only(entry.added, "reviewed"))

        return len(self._each("replace", ids, replaced))

    def spell(self, ids: Collection[int]) -> None:
        """Write the Tâi-lô afresh. A cue in Mandarin gets it only if named alone, and is then Hokkien."""
        roman = self.assistant.spelling().roman

        def spelt(entry: Entry) -> Entry:
            if entry.cue.spoken_language and len(ids) > 1:
                return entry
            return self._reworded(entry, {"roman": roman(entry.cue.text)}, None)

        self._each("spell", ids, spelt)

    def translate(self, ids: Collection[int]) -> None:
        """Write the Mandarin afresh, from the Hokkien."""
        self._each("translate", ids, lambda entry: self._translated(entry) if entry.cue.text else entry)

    def recognise(self, number: int) -> bool:
        """Listen to a cue again, with its times, its guide and the glossary as they are now. Is it new?"""
        was = self.entry(number)
        if not (sound := self._sound_of(was.cue)):
            raise EditError("That needs the video, and a cue of at most 25 seconds.")
        is_theirs = bool(was.cue.translation) and not self._is_machine_translated(was)
        heard = self.assistant.recognise(replace(was.cue, from_guide=is_theirs), sound)
        if (heard.text, heard.roman) == (was.cue.text, was.cue.roman):
            return False

        def recognised(entry: Entry) -> Entry:
            if (entry.cue.text, entry.cue.translation) != (was.cue.text, was.cue.translation):
                raise EditError("The cue was edited meanwhile, so it was left as it is.")
            own = {name: getattr(entry.cue, name) for name in ("start_ms", "end_ms", "from_guide")}
            cue = replace(heard, **own, translation=entry.cue.translation if is_theirs else heard.translation)
            return Entry(
                number,
                cue,
                True,
                entry.added | {"reviewed": False} | ({} if is_theirs else {TRANSLATED: True}),
            )

        return bool(self._each("recognise", [number], recognised))

    def alternatives(self, number: int) -> "Alternatives":
        cue, sound = self.entry(number).cue, None
        with suppress(JibooError):  # homophones need no sound
            sound = self._sound_of(cue)
        return self.assistant.alternatives(cue, sound)

    def split(self, number: int, at: int, mandarin_at: int | None = None) -> int:
        """At an offset in the Hokkien, and one in the Mandarin or a guess. Returns the new id."""

        def make() -> Patch:
            entry = self.entry(number)
            first, second = cutting.split(entry.cue, at, mandarin_at, self.rules, self.languages.spoken)
            new = Entry(self._new_id(), second, True, _only(entry.added, "speaker", "reviewed", TRANSLATED))
            return {number: replace(entry, cue=first, edited=True), new.id: new}

        return self._change("split", make)[-1]

    def merge(self, ids: Collection[int]) -> int:
        """Cues that follow each other, or one cue with the next. Returns the id of the result."""

        def make() -> Patch:
            indexes = list(history.positions(self.entries, wanted := set(ids)))
            if len(indexes) < len(wanted):
                raise EditError("That cue is no longer there.")
            entries = self.entries[indexes[0] : max(indexes[-1], indexes[0] + 1) + 1]
            if len(entries) < 2:
                raise EditError("There is no cue after this one.")
            cue = reduce(
                lambda a, b: cutting.merged(a, b, self.rules.profile, self.languages.spoken),
                (entry.cue for entry in entries),
            )
            added = {name: value for entry in reversed(entries) for name, value in entry.added.items()}
            if any(entry.added.get("reviewed") is False for entry in entries):
                added["reviewed"] = False
            elif not all(entry.reviewed for entry in entries):
                added.pop("reviewed", None)
            added |= linked(key for entry in entries for key in keys_of(entry.added))
            gone: Patch = dict.fromkeys(entry.id for entry in entries)
            return gone | {entries[0].id: Entry(entries[0].id, cue, True, added)}

        return self._change("merge", make)[0]

    def insert(self, number: int | None = None, *, before: bool = False) -> int:
        """An empty cue in the gap after another or before it, or else at the start. Returns its id."""

        def make() -> Patch:
            entries, at = self.entries, 0 if number is None else self.index(number) + (not before)
            after_ms = entries[at - 1].cue.end_ms if at else None
            cue = moving.blank(after_ms, entries[at].cue.start_ms if at < len(entries) else None, self.rules)
            new = Entry(self._new_id(), cue, True)
            return {new.id: new}

        return self._change("insert", make)[0]

    def delete(self, ids: Collection[int]) -> None:
        self._each("delete", ids, lambda _: None)

    def nudge(self, number: int, edge: moving.Edge, frames: int) -> None:
        """Without a picture, a frame is 10 ms. An edge that meets another cue's pushes it along."""

        def make() -> Patch:
            at = self.index(number)
            was = self.entries[at]
            cue = moving.nudged(was.cue, edge, frames, self.rules)
            patch: Patch = {number: replace(was, cue=cue, edited=True)} if frames else {}
            for other in self.entries[max(0, at - 1) : at + 2]:
                if (
                    other is not was
                    and not (self._is_record and other.speaker != was.speaker)  # who may well overlap
                    and (pushed := moving.giving_way(other.cue, was.cue, cue, self.rules)) is not other.cue
                ):
                    patch[other.id] = replace(other, cue=pushed, edited=True)
            return patch

        self._change("nudge", make)

    def shift(self, ids: Collection[int], by_ms: int) -> None:
        """By the nearest whole number of frames."""
        if frames := self.rules.ticks.nearest(by_ms):
            self._each(
                "shift",
                ids,
                lambda e: replace(e, cue=moving.nudged(e.cue, "both", frames, self.rules), edited=True),
            )

    def name_speaker(self, ids: Collection[int], speaker: str) -> None:
        name = " ".join(_clean(speaker).split())
        self._each("name_speaker", ids, lambda entry: _annotated(entry, "speaker", name or None))

    def speakers(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (entry.speaker for entry in self.entries))))

    def review(self, ids: Collection[int], reviewed: bool = True) -> None:
        """A reviewed cue is no longer doubtful, and training trusts its words."""

        def marked(entry: Entry) -> Entry:
            if reviewed and UNCHECKED_SPLIT in (flags := entry.cue.broken_rules):
                kept = tuple(flag for flag in flags if flag != UNCHECKED_SPLIT)
                entry = replace(entry, cue=replace(entry.cue, broken_rules=kept))
            return _annotated(entry, "reviewed", reviewed) if reviewed != entry.reviewed else entry

        self._each("review", ids, marked)

    def glossary(self) -> Path:
        """The file that `add_term` writes."""
        from jiboo.editing.terms import glossary_of

        return glossary_of(self.folder)

    def add_term(self, term: str, reading: str = "", mandarin: str = "") -> None:
        """Where there is no glossary yet, one is made beside the video, and named in its jiboo.toml."""
        from jiboo.editing.terms import with_term

        self._change("add_term", dict, with_term(self.folder, *map(_clean, (term, reading, mandarin))))

    def _take(self, step: Step, entries: tuple[Entry, ...]) -> None:
        super()._take(step, entries)
        if step.files_after:
            self.assistant.forget()

    def _each(
        self, name: str, ids: Collection[int] | None, change: Callable[[Entry], Entry | None]
    ) -> tuple[int, ...]:
        def chosen() -> list[Entry]:
            wanted = None if ids is None else set(ids)
            if wanted is None:
                return list(self.entries)
            entries = [self.entries[at] for at in history.positions(self.entries, wanted)]
            if len(entries) < len(wanted):
                raise EditError("That cue is no longer there.")
            return entries

        return self._change(name, lambda: {e.id: new for e in chosen() if (new := change(e)) is not e})

    def _reworded(self, entry: Entry, given: Mapping[str, str], readings: Mapping[str, str] | None) -> Entry:
        was = entry.cue
        if not (fields := {name: text for name, text in given.items() if text != getattr(was, name)}):
            return entry
        (cue,) = revised_cues([was], [fields], self.rules.profile, self.languages.spoken)
        added = {
            name: value
            for name, value in entry.added.items()
            if name != TRANSLATED or "translation" not in fields
        }
        if "text" in fields and added.get("reviewed") is False:
            del added["reviewed"]
        result = Entry(entry.id, cue, True, added)
        with suppress(JibooError):  # the edit matters more than what follows from it, which stays flagged
            if (
                "text" in fields
                and "roman" not in fields
                and STALE_ROMAN in cue.broken_rules
                and has_han(cue.text)
            ):
                roman = self.assistant.spelling().roman(cue.text, cue.roman, readings)
                flags = tuple(flag for flag in cue.broken_rules if flag != STALE_ROMAN or has_han(roman))
                result = replace(result, cue=replace(cue, roman=roman, broken_rules=flags))
            if fields.keys() & {"text", "translation"} == {"text"} and self._is_machine_translated(entry):
                result = self._translated(result)
        return result

    def _is_machine_translated(self, entry: Entry) -> bool:
        """Whether the Mandarin is just what the model makes of the Hokkien, and nobody has approved it."""
        cue = entry.cue
        if (
            cue.from_guide
            or entry.reviewed
            or not (self._storage.document.pack and self.languages.spoken.is_hokkien)
        ):
            return False
        return bool(cue.is_own_translation and cue.translation) or self._translation(cue) == cue.translation

    def _translation(self, cue: Cue) -> str:
        return cue.text if cue.spoken_language and not cue.roman else self.assistant.translate(cue.text)

    def _translated(self, entry: Entry) -> Entry:
        if (translation := self._translation(entry.cue)) == entry.cue.translation:
            return entry
        cue = replace(entry.cue, translation=translation, from_guide=False)
        return Entry(entry.id, cue, True, entry.added | {TRANSLATED: True})

    def _sound_of(self, cue: Cue) -> Span | None:
        if not self.sound or cue.end_ms - cue.start_ms > LONGEST_MS:
            return None
        return self.sound.span(cue.start_ms - LEAD_MS, cue.end_ms + LEAD_MS)


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def _only(added: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: added[name] for name in names if name in added}


def _annotated(entry: Entry, name: str, value: object) -> Entry:
    """This is not an edit of the cue, which training would take as a sign that someone checked it."""
    added = {key: old for key, old in entry.added.items() if key != name}
    return replace(entry, added=added if value is None else added | {name: value})
