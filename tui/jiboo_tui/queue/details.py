"""What is known of the file under the browser's cursor."""

from collections.abc import Iterator

from jiboo_tui.news import Facts
from jiboo_tui.queue.listing import Item
from jiboo_tui.translation import tr
from jiboo_tui.widgets.cells import Tone
from jiboo_tui.widgets.log import Note
from jiboo_tui.words import clock, tally, within


def guide_word(facts: Facts) -> str:
    """With a question mark if only a run can tell."""
    if facts.guide:
        return tr("file")
    if facts.guide_places:
        return tr("track?" if "track" in facts.guide_places else "picture?")
    return tr("none")


def details(item: Item, facts: Facts | None) -> Iterator[Note]:
    if item.kind == "parent":
        return
    yield Note(item.path.name, "strong")
    if item.kind != "media":
        yield Note(
            tr("Enter opens it; a queues it." if item.kind == "folder" else "Enter edits it."), "quiet"
        )
    elif not facts:
        yield Note(tr("Reading…"), "quiet")
    elif facts.error:
        yield Note(within(item.path.parent, facts.error), "bad")
    else:
        if facts.duration_ms:
            yield Note(tr("Length: {length}", length=clock(facts.duration_ms)))
        if facts.json:
            tone: Tone = "warning" if facts.needs_review else "good"
            yield Note(tr("Subtitles: {tally}", tally=tally(facts.cues, facts.needs_review)), tone)
        yield Note(tr("Guide: {guide}", guide=_guide(facts)))
        for number, (channels, label) in enumerate(facts.tracks, 1):
            layout = {1: tr("mono"), 2: tr("stereo")}.get(channels) or tr("{count} channels", count=channels)
            yield Note(tr("Track {number}: {track}", number=number, track=f"{layout} {label}"))
        yield from (Note(within(item.path.parent, cause), "warning") for cause in facts.passed_over)
        yield Note(tr("Enter edits it." if facts.json else "Enter queues it."), "quiet")


def _guide(facts: Facts) -> str:
    if facts.guide:
        return facts.guide
    if "track" in facts.guide_places:
        return tr("its subtitle track, if that is Mandarin")
    return tr("its picture, if that has subtitles" if facts.guide_places else "none")
