"""How cues, times and rules are put on the screen."""

import re
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.widget import Widget

from jiboo.editing import EditError
from jiboo.languages import UNKNOWN, Languages
from jiboo.timecode import Frames, Timecode, timestamp
from jiboo_tui.translation import later, tr

RULES = {
    "line_length": later("a line is too long"),
    "line_count": later("too many lines"),
    "punctuation": later("punctuation that the style forbids"),
    "min_duration": later("too short"),
    "max_duration": later("too long"),
    "reading_speed": later("too fast to read"),
    "overlap": later("overlaps the next cue"),
    "min_gap": later("too close to the next cue"),
    "gap": later("the gap after it would flicker"),
    "shot_change_in": later("starts just off a shot change"),
    "shot_change_out": later("ends just off a shot change"),
    "in_time": later("starts after its speech"),
    "out_time": later("ends before its speech"),
    "stale_roman": later("a character has no Tâi-lô (T writes it)"),
    "unchecked_split": later("the Mandarin was split by a guess"),
}
STEPS = {
    "edit": later("Edit"),
    "replace": later("Replace"),
    "spell": later("Write the Tâi-lô afresh"),
    "translate": later("Write the Mandarin afresh"),
    "recognise": later("Recognise again"),
    "split": later("Split"),
    "merge": later("Merge"),
    "insert": later("Insert"),
    "delete": later("Delete"),
    "nudge": later("Nudge"),
    "shift": later("Shift a range"),
    "name_speaker": later("Name the speaker"),
    "review": later("Reviewed"),
    "add_term": later("Add a name to the glossary"),
}
LANGUAGES = {"text": later("Hokkien"), "roman": later("Tâi-lô"), "translation": later("Mandarin")}
_OF_OTHER_LANGUAGES = {
    "stale_roman": later("a character has no romanisation"),
    "unchecked_split": later("the translation was split by a guess"),
}
LINE_BREAK = "↵"
LABEL = 10  # columns, for the name of a line; the stylesheet has the same

# Control codes, marks that turn a line round, and the halves of a broken character.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CLOCK = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,4}):)?(\d{1,7}(?:[.,]\d{1,3})?)")
_AMOUNT = re.compile(r"([-+]?)\s*(?:(\d{1,9})\s*(f|ms)|(.*?)\s*s?)")


def headings(languages: Languages) -> dict[str, str]:
    """By the name of its field, each line that these cues have."""
    spoken, translation = languages.spoken, languages.translation
    if spoken.is_hokkien:
        return {name: tr(language) for name, language in LANGUAGES.items()}
    named = {"text": tr("Text") if spoken.name == UNKNOWN else spoken.name}
    named |= {"roman": tr("Romanised")} if spoken.romanised else {}
    if translation:
        named["translation"] = tr("Guide") if translation.name == UNKNOWN else translation.name
    return {name: visible(heading) for name, heading in named.items()}


def fault(rule: str, languages: Languages) -> str:
    return tr((RULES if languages.spoken.is_hokkien else RULES | _OF_OTHER_LANGUAGES).get(rule, rule))


def visible(text: str) -> str:
    """On one line, with a character for each of the text's, so that offsets hold."""
    return _UNSAFE.sub(lambda found: {"\n": LINE_BREAK, "\t": " "}.get(found[0], "\ufffd"), text)


def fitted(text: str, width: int) -> str:
    """Exactly so many columns."""
    if cell_len(text) > width > 0:
        text = set_cell_size(text, width - 1).rstrip(" ") + "…"
    return set_cell_size(text, max(0, width))


def marked(text: str, style: Style, marks: Iterable[tuple[int, int, Style]]) -> list[Segment]:
    """Each mark is a start, a stop and the style to add between them."""
    if not (marks := list(marks)):
        return [Segment(text, style)]
    edges = sorted({0, len(text), *(min(at, len(text)) for mark in marks for at in mark[:2])})
    return [
        Segment(text[start:stop], Style.chain(style, *(own for a, b, own in marks if a <= start < b)))
        for start, stop in pairwise(edges)
    ]


def ink(widget: Widget, component: str) -> Style:
    """A component's style without its background, to lay over any row."""
    style = widget.get_component_rich_style(component)
    return Style(color=style.color, bold=style.bold, underline=style.underline, reverse=style.reverse)


def label(ms: int, zero: Timecode | None) -> str:
    """Timecode, where there is a picture."""
    return str(zero.after(ms)) if zero else timestamp(ms)


def time_ms(typed: str, zero: Timecode | None) -> int:
    """From a label, or from a time since the start such as 1:23.5."""
    if clock := _CLOCK.fullmatch(typed):
        seconds = Fraction(clock[3].replace(",", "."))
        return round(1000 * (3600 * int(clock[1] or 0) + 60 * int(clock[2] or 0) + seconds))
    try:
        if zero:
            frame = Timecode.parse(typed[:-3] + ":;"[zero.drop_frame] + typed[-2:], zero.rate).frame
            return Frames(zero.rate).ms(frame - zero.frame)
    except ValueError:
        pass
    raise EditError(tr("That is not a time."))


def amount_ms(typed: str, frames: Frames) -> int:
    """From 1.5, -1:02, 250ms or -12f."""
    found = _AMOUNT.fullmatch(typed.lower())
    if not found or not (found[3] or _CLOCK.fullmatch(found[4])):
        raise EditError(tr("That is not a time."))
    ms = (
        time_ms(found[4], None)
        if not found[3]
        else frames.ms(int(found[2]))
        if found[3] == "f"
        else int(found[2])
    )
    return -ms if found[1] == "-" else ms
