"""One cue into two and two into one, with both languages in step."""

from dataclasses import replace
from typing import Any

import regex

from jiboo.cue import Cue
from jiboo.editing.errors import EditError
from jiboo.editing.syllables import places
from jiboo.languages import HOKKIEN, Language
from jiboo.lines import cuts, has_han
from jiboo.profile import Profile
from jiboo.revision import SYLLABLE, is_reading, revised_cues
from jiboo.rules import Rules
from jiboo.segmenting import has_unspaced, is_chinese
from jiboo.timing import UNCHECKED_SPLIT

_CLAUSE_GAIN = 2.0  # beside 1 for each character that both languages have on the same side
_DISTANCE_COST = 0.4  # for each character from where the lengths would put the cut
_MARKED = regex.compile(r"[\p{Term}…—]$")


def offsets(text: str) -> list[int]:
    """Where a line may be cut with words on both sides."""
    return [at for at, _ in cuts(text)]


def likeliest_cut(text: str, roman: str = "") -> int:
    """At the end of a clause, or else between the words nearest the middle, which the Tâi-lô shows."""
    pairs = zip(SYLLABLE.finditer(text), SYLLABLE.findall(roman), strict=False)
    inside = {written.start(2) for written, (joint, _) in pairs if "-" in joint}
    choices = [(at in inside, abs(at - len(text) / 2) - len(text) / 3 * ends, at) for at, ends in cuts(text)]
    return min(choices)[-1] if choices else len(text)


def matching_cut(text: str, at: int, other: str) -> int:
    """Where to cut `other`, which says what `text` does, when that is cut at `at`."""
    if not text:
        return likeliest_cut(other)
    shared = text if is_chinese(other) else ""  # letters that two lines share say nothing
    before, after = set(shared[:at]), set(shared[at:])
    sides = [
        (character in before) - (character in after) if character.isalnum() else 0 for character in other
    ]
    ideal, at_clause = len(other) * at / len(text), dict(cuts(text)).get(at, False)

    def merit(cut: int, ends_clause: bool) -> float:
        beside = (other[cut - 1] == shared[at - 1 : at]) + (other[cut] == shared[at : at + 1])
        clause = _CLAUSE_GAIN * ends_clause * (1 + at_clause)
        return 2 * sum(sides[:cut]) + beside + clause - _DISTANCE_COST * abs(cut - ideal)

    choices = [(merit(*each), each[0]) for each in cuts(other)]
    return max(choices)[1] if choices else len(other)


def halves(text: str, at: int, profile: Profile) -> tuple[str, str]:
    first = text[:at].strip()
    return first.rstrip(profile.never_last + " ") or first, text[at:].strip()


def split(
    cue: Cue, at: int, mandarin_at: int | None, rules: Rules, language: Language = HOKKIEN
) -> tuple[Cue, Cue]:
    """The second half starts with its speech. A cut of the Mandarin that nobody chose is flagged."""
    profile, ticks = rules.profile, rules.ticks
    if mandarin_at is None and cue.is_own_translation and cue.text == cue.translation:
        mandarin_at = at
    cut = matching_cut(cue.text, at, cue.translation) if mandarin_at is None else mandarin_at
    texts, translations = halves(cue.text, at, profile), halves(cue.translation, cut, profile)
    if not all(map(any, zip(texts, translations, strict=True))):
        raise EditError("Each half needs some words.")
    start, end = ticks.showing(cue.start_ms), ticks.showing(cue.end_ms)
    if end - start < rules.gap + 2:
        raise EditError("This cue is too short to split.")
    before = [place.character for place in places(cue) if place.start < at]
    after = [place.character for place in places(cue) if place.start >= at]
    share = cut / len(cue.translation) if cue.translation else 0.5
    second = ticks.nearest(after[0].start_ms) if before and after else start + round(share * (end - start))
    second = max(start + rules.gap + 1, min(second, end - 1))
    first_end = second - rules.gap
    if before and (held := ticks.floor(before[-1].end_ms + profile.out_ms)) <= second - rules.open_gap:
        first_end = max(held, min(start + rules.shortest, second - rules.open_gap), start + 1)
    times = (cue.start_ms, ticks.ms(first_end)), (ticks.ms(second), cue.end_ms)
    stated = [
        {"start_ms": start_ms, "end_ms": end_ms, "text": text, "translation": translation}
        for (start_ms, end_ms), text, translation in zip(times, texts, translations, strict=True)
    ]
    guessed = (UNCHECKED_SPLIT,) * (mandarin_at is None and bool(cue.text and cue.translation))
    one, other = (
        replace(half, confidence=_confidence(half, cue), broken_rules=_flags(half, cue) + guessed)
        for half in revised_cues([cue], stated, profile, language)
    )
    return one, other


def merged(first: Cue, second: Cue, profile: Profile, language: Language = HOKKIEN) -> Cue:
    """With a comma where the speaker paused."""
    heard = first.characters and second.characters
    pause_ms = (
        second.characters[0].start_ms - first.characters[-1].end_ms if heard else profile.comma_pause_ms
    )
    comma = profile.comma if pause_ms >= profile.comma_pause_ms else ""
    between = " " if profile.is_narrow else comma  # two lines of a guide, in whatever script
    fields: dict[str, Any] = {
        "start_ms": min(first.start_ms, second.start_ms),
        "end_ms": max(first.end_ms, second.end_ms),
        "text": _joined(first.text, second.text, comma),
        "translation": _joined(first.translation, second.translation, between),
    }
    if language.romanised and all(
        cue.roman or cue.spoken_language or not cue.text for cue in (first, second)
    ):
        fields["roman"] = _joined_roman(first.roman, second.roman, comma, language)
    (cue,) = revised_cues([first, second], [fields], profile, language)
    if cue.roman:  # as the layout has it: the language of most, and readings for the Hokkien alone
        cue = replace(
            cue, spoken_language=max(first, second, key=lambda each: len(each.text)).spoken_language
        )
    if first.verbatim_text or second.verbatim_text:
        said = _joined(first.verbatim_text or first.text, second.verbatim_text or second.text, comma)
        read = _joined_roman(
            first.verbatim_roman or first.roman, second.verbatim_roman or second.roman, comma, language
        )
        cue = replace(cue, verbatim_text=said, verbatim_roman=read)
    from_guide = all(each.from_guide for each in (first, second) if each.translation)
    return replace(
        cue, from_guide=from_guide and bool(cue.translation), broken_rules=_flags(cue, first, second)
    )


def _flags(new: Cue, *old: Cue) -> tuple[str, ...]:
    """Cues that never had Tâi-lô have not lost it."""
    return new.broken_rules if any(cue.roman for cue in old) else ()


def _confidence(half: Cue, whole: Cue) -> float:
    """So that the doubt goes with the half that has the doubtful characters."""
    if whole.confidence == 1 or not half.characters:
        return whole.confidence
    return model_confidence(sum(each.confidence for each in half.characters) / len(half.characters))


def model_confidence(confidence: float) -> float:
    """Never 1, which says that a person wrote the words."""
    return min(round(confidence, 3), 0.999)


def _joined(one: str, other: str, comma: str) -> str:
    if not (one and other):
        return one or other
    if not (has_han(joint := one[-2:] + other[0]) or has_unspaced(joint)):
        return f"{one} {other}"
    return one + ("" if _MARKED.search(one) else comma) + other


def _joined_roman(one: str, other: str, comma: str, language: Language) -> str:
    if not (one and other):
        return one or other
    if (first := SYLLABLE.match(other)) and is_reading(first[2], language):
        other = other[0].lower() + other[1:]
    return f"{one}{',' * (bool(comma) and not _MARKED.search(one))} {other}"
