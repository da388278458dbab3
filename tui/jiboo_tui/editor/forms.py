"""The editor's questions. Each form is given what to do with its answer."""

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from textual.suggester import SuggestFromList
from textual.widget import Widget

from jiboo.document import Entry
from jiboo.editing import EditError, Session
from jiboo.editing.finding import replacements
from jiboo.formats import FORMATS
from jiboo.rendering import ROMAN, Rendering, line_called
from jiboo_tui.editor.dialog import Form
from jiboo_tui.editor.field import Field, HanField, offers_for
from jiboo_tui.editor.ticks import Ticks
from jiboo_tui.editor.words import amount_ms, headings, time_ms
from jiboo_tui.translation import tr
from jiboo_tui.words import located


def _plain(field: Field) -> str:
    """An input method types full-width digits."""
    return unicodedata.normalize("NFKC", field.text).strip()


def _selected(field: Field) -> Field:
    """So that typing replaces it."""
    field.select_on_focus = True
    return field


def go_to(session: Session, go: Callable[[int], None]) -> Form:
    def submit() -> None:
        if (typed := _plain(field)).isdecimal() and len(typed) < 10:
            go(int(typed) - 1)
        else:
            ms = time_ms(typed, session.document.timecode)
            go(sum(entry.cue.end_ms <= ms for entry in session.entries))

    field, hint = Field(), tr("Type a cue's number, a time such as 12:30, or a timecode.")
    return Form(tr("Go to a cue or a time"), [(tr("Go to"), field)], submit, hint)


def find(session: Session, last: str, go: Callable[[str], None]) -> Form:
    field = HanField(session, offers := offers_for(session), last)
    return Form(tr("Find"), [(tr("Find"), _selected(field))], lambda: go(field.text), offers)


def replace(
    session: Session, last: str, selection: Sequence[Entry], go: Callable[[str, str, list[str]], None]
) -> Form:
    """`selection` has the cues to change."""

    def changes() -> list[tuple[str, str]]:
        return [
            (getattr(entry.cue, name), text)
            for entry in selection
            for name, text in replacements(entry.cue, old.text, new.text, fields.ticked).items()
        ]

    def preview() -> str:
        found = changes()
        return tr("Lines: {count}", count=len(found)) + (f"  {found[0][0]} → {found[0][1]}" if found else "")

    def submit() -> None:
        if not changes():
            raise EditError(tr("Not found."))
        go(old.text, new.text, fields.ticked)

    offers = offers_for(session)
    old, new = HanField(session, offers, last), HanField(session, offers)
    fields = Ticks(
        headings(session.languages),
        ["text" if session.has_hokkien else "translation"],
    )
    rows: list[tuple[str, Widget]] = [(tr("Find"), _selected(old)), (tr("Put"), new), (tr("In"), fields)]
    return Form(tr("Replace, in cues: {count}", count=len(selection)), rows, submit, offers, preview)


def shift(session: Session, selected: range, go: Callable[[list[int], int], None]) -> Form:
    """Without a selection, the range runs from the cursor to the last cue."""

    def submit() -> None:
        ends = [
            int(typed) if typed.isdecimal() and len(typed) < 10 else 0 for typed in map(_plain, (first, last))
        ]
        if not 1 <= ends[0] <= ends[1] <= len(entries):
            raise EditError(tr("Cues are numbered from 1 to {count}.", count=len(entries)))
        go([entry.id for entry in entries[ends[0] - 1 : ends[1]]], amount_ms(_plain(by), session.rules.ticks))

    entries, by = session.entries, Field()
    first, last = (
        Field(str(selected.start + 1)),
        Field(str(selected.stop if len(selected) > 1 else len(entries))),
    )
    rows = [(tr("By"), by), (tr("From cue"), _selected(first)), (tr("To cue"), _selected(last))]
    hint = tr("Type seconds such as -1.5, frames such as 12f, or milliseconds such as 250ms.")
    return Form(tr("Shift a range"), rows, submit, hint)


def speaker(session: Session, current: str, go: Callable[[str], None]) -> Form:
    """A known speaker is named by number, which is one key."""

    def submit() -> None:
        go(known.get(_plain(field), field.text))

    known = {str(number): name for number, name in enumerate(session.speakers(), 1)}
    field = Field(current)
    field.suggester = SuggestFromList(known.values())
    hint = "  ".join(f"{number} {name}" for number, name in known.items())
    return Form(tr("Name the speaker"), [(tr("Speaker"), _selected(field))], submit, hint)


def glossary(session: Session, term: str, reading: str, go: Callable[[str, str, str], None]) -> Form:
    offers, reading = offers_for(session), reading * session.languages.spoken.is_hokkien
    name, roman, mandarin = HanField(session, offers, term), Field(reading), Field()

    def follow() -> str:
        """The reading is filled in until the user types one."""
        nonlocal term, reading
        if name.text != term and roman.text == reading and session.assistant.can_spell:
            term, reading = name.text, session.assistant.spelling().name(name.text, name.readings)
            roman.load(reading)
        return path

    path = str(session.glossary().name)
    rows = [(tr("Hokkien"), _selected(name)), (tr("Tâi-lô"), _selected(roman)), (tr("Mandarin"), mandarin)]
    if not session.languages.spoken.is_hokkien:
        rows = [(headings(session.languages)["text"], name)]
    title = tr("Add a name to the glossary")
    return Form(title, rows, lambda: go(name.text, roman.text, mandarin.text), offers, follow)


def export(
    session: Session, last: Path | None, go: Callable[[Rendering, Path | None, list[str]], None]
) -> Form:
    def submit() -> None:
        chosen, ticked = lines.ticked, options.ticked
        if not chosen or not (formats.ticked or videos.ticked):
            raise EditError(tr("Tick at least one line, and one format or video."))
        order = usual.lines if set(usual.lines) == set(chosen) else tuple(chosen)
        roman = ("poj" if "poj" in ticked else "tailo") if ROMAN in chosen else None
        out = located(folder.text.strip(), session.json.parent) if folder.text.strip() else None
        go(
            Rendering(tuple(formats.ticked), order, "split" in ticked, roman, "verbatim" in ticked),
            out,
            videos.ticked,
        )

    usual = session.rendering()
    formats = Ticks({name: name.upper() for name in FORMATS}, usual.formats)
    shown = [*usual.lines, *[ROMAN] * bool(usual.roman)]
    lines = Ticks(
        {line_called(name): heading for name, heading in headings(session.languages).items()}, shown
    )
    set_now = {"split": usual.split, "poj": usual.roman == "poj", "verbatim": usual.verbatim}
    of_hokkien = {"poj": tr("POJ for Tâi-lô"), "verbatim": tr("Verbatim")}
    options = Ticks(
        {"split": tr("A file for each line")} | (of_hokkien if session.languages.spoken.is_hokkien else {}),
        [name for name, is_set in set_now.items() if is_set],
    )
    videos = Ticks({"mux": tr("Mux as tracks"), "burn": tr("Burn into the picture")}, ())
    folder = _selected(Field(str(last or "")))
    folder.placeholder = tr("beside the JSON")
    rows: list[tuple[str, Widget]] = [
        (tr("Formats"), formats),
        (tr("Lines"), lines),
        (tr("Options"), options),
    ]
    rows += [(tr("Video"), videos)] if session.video else []
    return Form(tr("Export"), [*rows, (tr("Folder"), folder)], submit)
