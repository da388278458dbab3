"""Cues as someone rewrote them: what still holds of the old ones is kept, and what is unknown is flagged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, count, pairwise
from typing import Any

from jiboo.cue import Cue
from jiboo.document import Document, Entry
from jiboo.hokkien import parse_syllable
from jiboo.languages import HOKKIEN, Language
from jiboo.lines import cuts, has_han, tidy
from jiboo.profile import Profile
from jiboo.recogniser import Character
from jiboo.rules import Rules
from jiboo.timing import STALE_ROMAN, UNCHECKED_SPLIT, judged
from jiboo.wording import SYLLABLE as SYLLABLE

# What was changed of one cue: any of start_ms, end_ms, translation, and text and roman, clean or verbatim.
Fields = Mapping[str, Any]

_SPOKEN_WITHIN_MS = 1000  # a cue that was moved further from its speech has lost it


def revised(document: Document, changes: Sequence[tuple[Sequence[int], Sequence[Fields]]]) -> Document:
    """Each change gives the ids of some cues, and what takes their place. A cue without text is deleted."""
    entries, replaced = {entry.id: entry for entry in document.entries}, list(document.replaced)
    unused = count(1 + max((entry.id for entry in (*document.entries, *replaced)), default=0))
    for ids, stated in changes:
        old = [entries.pop(number) for number in ids]
        replaced += old
        speaker = {"speaker": old[-1].speaker} if old and old[-1].speaker else {}
        cues = revised_cues([entry.cue for entry in old], stated, document.profile, document.languages.spoken)
        for at, cue in enumerate(cues):
            if cue.text or cue.translation or cue.roman:
                entry = (
                    replace(old[at], cue=cue, edited=True)
                    if at < len(old)
                    else Entry(next(unused), cue, True, dict(speaker))
                )
                entries[entry.id] = entry
    ordered = sorted(entries.values(), key=lambda entry: (entry.cue.start_ms, entry.id))
    rules = Rules(document.profile, document.frame_rate, document.source.cuts_ms if document.source else ())
    followers = {before.id: after for before, after in pairwise(document.entries)}
    for at, entry in enumerate(ordered):
        following = ordered[at + 1] if at + 1 < len(ordered) else None
        if entry.edited or following is not followers.get(entry.id):
            broken = judged(entry.cue, following.cue if following else None, rules)
            ordered[at] = replace(entry, cue=replace(entry.cue, broken_rules=broken))
    return replace(document, entries=tuple(ordered), edited=True, replaced=tuple(replaced))


def revised_cues(
    old: Sequence[Cue], stated: Sequence[Fields], profile: Profile, language: Language = HOKKIEN
) -> Iterator[Cue]:
    if len(old) == len(stated):
        new = [in_step(cue, replace(cue, **fields)) for cue, fields in zip(old, stated, strict=True)]
    else:
        new = _regrouped(old, stated, profile)
    words_changed = _syllables([cue.text for cue in old]) != _syllables([cue.text for cue in new])
    same_mandarin = _syllables([cue.translation for cue in old]) == _syllables([c.translation for c in new])
    for at, (cue, fields, roman, characters) in enumerate(
        zip(new, stated, _romans(old, new, language), _characters(old, new), strict=True)
    ):
        before = old[at] if len(old) == len(new) else None
        same_words = before is not None and _syllables([before.text]) == _syllables([cue.text])
        flags = set(cue.broken_rules)
        if "start_ms" in fields or "end_ms" in fields:
            flags -= {"in_time", "out_time"}
        if before and ("text" in fields or "translation" in fields):
            flags.discard(UNCHECKED_SPLIT)
        if not same_words:
            confidence = 1.0 if words_changed else min((each.confidence for each in old), default=1.0)
            cue = replace(cue, roman=fields.get("roman", roman), characters=characters, confidence=confidence)
        if not same_words or "roman" in fields:
            cue = replace(cue, verbatim_text="", verbatim_roman="")
            flags.discard(STALE_ROMAN)
            is_foreign = cue.spoken_language and not any(each.roman for each in old)
            if language.romanised and cue.text and (not cue.roman or has_han(cue.roman)) and not is_foreign:
                flags.add(STALE_ROMAN)
        if before and (said := fields.get("verbatim_text")):
            was = replace(before, text=before.verbatim_text, roman=before.verbatim_roman)
            (reading,) = _romans([was], [replace(cue, text=said)], language)
            cue = replace(cue, verbatim_text=said, verbatim_roman=fields.get("verbatim_roman", reading))
        if not is_near(cue.characters, cue):
            cue = replace(cue, characters=())
        from_guide = same_mandarin and bool(old) and all(each.from_guide for each in old)
        yield replace(cue, from_guide=from_guide, broken_rules=tuple(sorted(flags)))


def in_step(before: Cue, cue: Cue) -> Cue:
    """If `before` was its own translation, a change to one line is made to both. A guide's line stays."""
    if not before.spoken_language or before.roman:
        return cue
    if cue.roman:  # so it was not Mandarin after all
        return replace(cue, spoken_language="")
    if not (before.is_own_translation and before.translation and cue.spoken_language):
        return cue
    if cue.text == before.text and cue.translation not in ("", before.translation):
        return replace(cue, text=cue.translation)
    if cue.translation == before.translation and cue.text not in ("", before.text) and not before.from_guide:
        return replace(cue, translation=cue.text)
    return cue


def _regrouped(old: Sequence[Cue], stated: Sequence[Fields], profile: Profile) -> list[Cue]:
    """A language that the edited file does not show is shared out as the one that it does."""
    own = old[0].spoken_language if old and all(cue.is_own_translation for cue in old) else ""
    new = [replace(Cue(0, 0, "", "", "", 1.0, (), False, spoken_language=own), **fields) for fields in stated]
    if own and not any(fields.get("text") for fields in stated):
        return [replace(cue, text=cue.translation) for cue in new]
    if own and not any("translation" in fields for fields in stated) and not old[0].from_guide:
        return [replace(cue, translation=cue.text) for cue in new]
    weights = [1 + len(_syllables([cue.text or cue.translation or cue.roman])) for cue in new]
    for name in ("text", "translation"):
        whole = " ".join(filter(None, (getattr(cue, name) for cue in old)))
        if whole and not any(name in fields for fields in stated):
            flags = (UNCHECKED_SPLIT,) if len(new) > 1 else ()
            shares: list[Fields] = [{name: tidy(share, profile)} for share in _shares(whole, weights)]
            new = [replace(cue, **share, broken_rules=flags) for cue, share in zip(new, shares, strict=True)]
    return new


def _shares(text: str, weights: Sequence[int]) -> list[str]:
    places, total = {0: False, **dict(cuts(text)), len(text): False}, sum(weights)
    offsets = [0]
    for weight in accumulate(weights[:-1]):
        ideal = len(text) * weight / total
        offsets.append(
            min((abs(at - ideal) - 3 * ends, at) for at, ends in places.items() if at >= offsets[-1])[1]
        )
    return [text[start:stop] for start, stop in pairwise([*offsets, len(text)])]


def _syllables(texts: Sequence[str]) -> list[str]:
    return [syllable for text in texts for _, syllable in SYLLABLE.findall(text)]


def _traced(old: Sequence[str], new: Sequence[Cue]) -> Iterator[list[tuple[str, int | None]]]:
    """Each new cue's syllables, with their places among the `old`."""
    cues = [_syllables([cue.text]) for cue in new]
    blocks = SequenceMatcher(None, old, [syllable for cue in cues for syllable in cue]).get_matching_blocks()
    places, at = {block.b + n: block.a + n for block in blocks for n in range(block.size)}, count()
    return ([(syllable, places.get(next(at))) for syllable in cue] for cue in cues)


def _romans(old: Sequence[Cue], new: Sequence[Cue], language: Language) -> Iterator[str]:
    """The readings of the characters that were kept. A new character stands for itself, not for a guess."""
    written, readings = [], []
    for cue in old:
        syllables, spoken = _syllables([cue.text]), SYLLABLE.findall(cue.roman)
        if spoken and len(spoken) == len(syllables):
            first = spoken[0][1]
            written += syllables
            readings += [(" ", first.lower() if is_reading(first, language) else first), *spoken[1:]]
    for traced in _traced(written, new):
        line, last = "", None
        for syllable, place in traced:
            joint, reading = (" ", syllable) if place is None else readings[place]
            line += (joint if place is not None and last == place - 1 else " ") + reading
            last = place
        known = any(place is not None for _, place in traced)
        yield line[1:2].upper() + line[2:] if known else ""


def is_reading(letters: str, language: Language) -> bool:
    """Whether the first word of a romanised line owes any capital to its place alone."""
    return bool(parse_syllable(letters)) if language.is_hokkien else letters[1:] == letters[1:].lower()


def _characters(old: Sequence[Cue], new: Sequence[Cue]) -> Iterator[tuple[Character, ...]]:
    heard = [character for cue in old for character in cue.characters]
    for traced in _traced([character.text for character in heard], new):
        yield tuple(heard[place] for _, place in traced if place is not None)


def is_near(characters: Sequence[Character], cue: Cue) -> bool:
    return all(
        cue.start_ms - _SPOKEN_WITHIN_MS <= character.start_ms <= cue.end_ms + _SPOKEN_WITHIN_MS
        for character in characters
    )
