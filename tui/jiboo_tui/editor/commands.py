"""What each of the editor's keys does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jiboo.editing import EditError
from jiboo.editing.finding import matches
from jiboo.editing.history import Step
from jiboo.editing.moving import Edge
from jiboo.editing.syllables import word_around
from jiboo.outputs import JSON_SUFFIX
from jiboo.progress import Progress
from jiboo.rendering import Rendering
from jiboo_tui.editor import forms
from jiboo_tui.editor.desk import Desk
from jiboo_tui.editor.dialog import Dialog
from jiboo_tui.editor.pickers import AlternativePicker, SplitPicker
from jiboo_tui.editor.words import STEPS, visible
from jiboo_tui.translation import tr

if TYPE_CHECKING:
    from jiboo.editing.alternatives import Alternative
    from jiboo.editing.exporting import Export


class Commands:
    """A method that asks a question returns its dialog."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._session, self._table, self._view = desk, desk.session, desk.table, desk.view
        self._query = ""
        self._out: Path | None = None  # where the last export went
        self.is_cancelled = False
        self.answer: Callable[[Any], None] = lambda _: None  # for the dialog last returned

    @property
    def _id(self) -> int:
        return self._table.entries[self._table.cursor].id

    @property
    def _ids(self) -> list[int]:
        return [self._table.entries[at].id for at in self._table.selected]

    def move(self, step: int, extend: bool = False) -> None:
        self._go(self._table.cursor + step, extend)

    def page(self, step: int) -> None:
        self._go(self._table.cursor + step * self._table.page)

    def end(self, step: int, extend: bool = False) -> None:
        self._go(step * len(self._table.entries), extend)

    def _go(self, index: int, extend: bool = False) -> None:
        self._desk.stop()
        self._desk.go(index, extend=extend)

    def character(self, step: int) -> None:
        self._view.point(self._view.at + step)

    def clear(self) -> None:
        self._go(self._table.cursor)

    def go_to(self) -> Dialog:
        return forms.go_to(self._session, self._go)

    def find(self) -> Dialog:
        def go(query: str) -> None:
            self._query = query
            self.find_again(1, self._table.cursor - 1)

        return forms.find(self._session, self._query, go)

    def find_again(self, step: int, after: int | None = None) -> Dialog | None:
        if after is None and not self._query:
            return self.find()
        after, found = (
            self._table.cursor if after is None else after,
            matches(self._table.entries, self._query),
        )
        if not found:
            raise EditError(tr("Not found."))
        index = min(found, key=lambda at: ((at - after) * step - 1) % len(self._table.entries))
        self._go(index)
        if (offset := self._table.entries[index].cue.text.find(self._query)) >= 0:
            self._view.point(sum(place.stop <= offset for place in self._view.places))
        self._view.say(
            tr(
                "Found {number} of {count}. F3 finds the next.",
                number=found.index(index) + 1,
                count=len(found),
            )
        )
        return None

    def doubt(self, backwards: bool) -> None:
        if (index := self._session.next_doubtful(self._table.cursor, backwards=backwards)) is None:
            raise EditError(tr("No cue is in doubt. Press c for doubtful characters."))
        self._go(index)

    def doubtful_character(self) -> None:
        view = self._view
        if not (
            found := self._session.next_doubtful_character(
                self._table.cursor, view.at - (not view.was_placed)
            )
        ):
            raise EditError(tr("No character is in doubt."))
        self._go(found[0])
        view.point(found[1])

    def play(self, loop: bool) -> None:
        self._desk.play(loop)

    def play_on(self) -> None:
        self._desk.play(onward=True)

    def edit(self) -> None:
        self._desk.edit()

    def alternatives(self) -> Dialog:
        def answer(found: "Alternative") -> None:
            self._session.edit(number, text=found.applied(cue.text), readings=found.word.readings)
            self._view.point(picker.at)

        if not self._view.places:
            raise EditError(tr("This cue has no Hokkien. Press r to recognise it."))
        number, cue, self.answer = self._id, self._table.entries[self._table.cursor].cue, answer
        picker = AlternativePicker(
            cue, self._view.at, partial(self._session.alternatives, number), self._desk.play
        )
        return picker

    def review(self) -> None:
        """From a doubtful cue it goes on to the next such, and from any other to the next row."""
        chosen = [self._table.entries[at] for at in self._table.selected]
        is_marking, last = not all(entry.reviewed for entry in chosen), self._table.selected[-1]
        self._session.review(self._ids, is_marking)
        self._desk.reload()
        if is_marking:
            following = self._session.next_doubtful(last) if self._session.is_doubtful(chosen[-1]) else None
            self._go(last + 1 if following is None else following)

    def undo(self) -> None:
        step = self._session.undo()
        self._show(step, tr("Undone: {step}", step=tr(STEPS[step.name])))

    def redo(self) -> None:
        step = self._session.redo()
        self._show(step, tr("Redone: {step}", step=tr(STEPS[step.name])))

    def _show(self, step: Step, message: str) -> None:
        there = [number for number in step.ids if step.after.get(number)]
        self._desk.reload(there[0] if there and not (self._table.entries and self._id in there) else None)
        self._view.say(message)

    def split(self) -> Dialog:
        def answer(cuts: tuple[int, int]) -> None:
            self._session.split(number, *cuts)

        number, place, self.answer = self._id, self._view.place, answer
        at = place.start if place and self._view.was_placed else None
        return SplitPicker(self._table.entries[self._table.cursor].cue, at, self._session.languages)

    def merge(self) -> None:
        self._desk.reload(self._session.merge(self._ids))

    def insert(self, before: bool) -> None:
        self._desk.reload(self._session.insert(self._id if self._table.entries else None, before=before))
        self._view.say(tr("Press Enter to type it, or r to recognise it."))

    def delete(self) -> None:
        self._session.delete(ids := self._ids)
        self._desk.reload()
        self._view.say(tr("Deleted cues: {count}. Press u to undo.", count=len(ids)))

    def replace(self) -> Dialog:
        def go(old: str, new: str, fields: list[str]) -> None:
            self._query, job = new, partial(self._session.replace, old, new, fields, ids)
            self._desk.busy(tr("Replacing"), job, lambda count: tr("Changed cues: {count}", count=count))

        ids, entries = set(self._ids) if len(self._table.selected) > 1 else None, self._table.entries
        return forms.replace(self._session, self._query, [e for e in entries if not ids or e.id in ids], go)

    def recognise(self) -> None:
        def job() -> int:
            return sum(self._session.recognise(number) for number in ids if not self.is_cancelled)

        def done(count: int) -> str:
            return tr("Changed cues: {count}", count=count) if count else tr("The same words were heard.")

        ids = self._ids
        self._desk.busy(tr("Listening…"), job, done)

    def translate(self) -> None:
        self._desk.busy(tr("Translating"), partial(self._session.translate, self._ids), lambda _: "")

    def spell(self) -> None:
        self._desk.busy(tr("Spelling"), partial(self._session.spell, self._ids), lambda _: "")

    def glossary(self) -> Dialog:
        def go(term: str, reading: str, mandarin: str) -> None:
            self._session.add_term(term, reading, mandarin)
            self._view.say(
                tr(
                    "Added to {name}. Press r to recognise the cue with it.",
                    name=self._session.glossary().name,
                )
            )

        entry = self._table.current
        return forms.glossary(
            self._session, *(word_around(entry.cue, self._view.at) if entry else ("", "")), go
        )

    def speaker(self) -> Dialog:
        current = self._table.entries[self._table.cursor].speaker
        return forms.speaker(self._session, current, partial(self._session.name_speaker, self._ids))

    def nudge(self, edge: Edge, frames: int) -> None:
        if edge == "both" and len(ids := self._ids) > 1:
            self._session.shift(ids, self._session.rules.ticks.ms(frames))
        else:
            self._session.nudge(self._id, edge, frames)
        self._desk.reload()
        cue = self._table.entries[self._table.cursor].cue
        self._desk.picture.show(cue.end_ms - 1 if edge == "end" else cue.start_ms)

    def shift(self) -> Dialog:
        return forms.shift(self._session, self._table.selected, self._session.shift)

    def zoom(self, step: int) -> None:
        self._desk.waveform.zoom(step)

    def picture(self) -> None:
        if not self._session.video:
            raise EditError(tr("That needs the video."))
        self._desk.wants_picture = not self._desk.picture.display
        self._desk.fit()

    def save(self) -> None:
        def done(_: object) -> str:
            self._desk.retry()
            return tr("The subtitle files are up to date.")

        self._desk.busy(tr("saving"), self._session.publish, done)

    def export(self) -> Dialog:
        return forms.export(self._session, self._out, self._export)

    def _export(self, rendering: Rendering, out: Path | None, videos: list[str]) -> None:
        def job() -> "Export":
            from jiboo.editing.exporting import export

            mux, burn = "mux" in videos, "burn" in videos
            return export(self._session, rendering, out, mux=mux, burn=burn, on_progress=progress)

        def progress(now: Progress) -> None:
            if self.is_cancelled:
                raise EditError(tr("Cancelled."))
            stage = tr("Muxing") if now.stage == "muxing" else tr("Burning")
            self._desk.activity = f"{stage} {now.done_ms / now.total_ms:.0%}" if now.total_ms else stage
            self._desk.call_later(self._desk.show_title)

        def done(made: "Export") -> str:
            refusals = [
                tr("{name} was changed, or is not Jiboo's, so it was left alone.", name=path.name)
                for path in made.refused
            ]
            for note in (*refusals, *made.notes):
                self._desk.notify(visible(note), severity="warning", timeout=15, markup=False)
            stem = self._session.json.name.removesuffix(JSON_SUFFIX)  # once, so that they fit on the line
            names = (path.name.removeprefix(stem * bool(at)) for at, path in enumerate(made.files))
            return tr("Exported: {names}", names=", ".join(names) or "—")

        self._out = out
        self._desk.busy(tr("Exporting"), job, done)
