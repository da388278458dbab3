from pathlib import Path
from queue import SimpleQueue

import pytest

from jiboo import Document, JibooError
from jiboo.document import Entry
from jiboo.live import Final, Level, Notice, Partial, Ready
from jiboo_tui.live.lettering import lettered


@pytest.fixture
def session(threads, folder, cue, monkeypatch):
    """Tells the events that the test gives it."""

    class Session:
        events, written, asked = SimpleQueue(), (folder / "news.jiboo.json",), None

        def __init__(self, source, **options):
            Session.asked, self.is_over = (source, options), False

        def stop(self):
            if not self.is_over:
                self.is_over = True
                self.events.put(None)

        def __iter__(self):
            self.written[0].write_bytes(Document((Entry(1, cue(0)),)).to_bytes())
            yield Ready("Desk [red] mic", self.written[0])
            while event := self.events.get(timeout=120):
                if isinstance(event, Exception):
                    self.is_over = True
                    raise event
                yield event

    monkeypatch.setattr("jiboo.live.Session", Session)
    return Session


async def start(user):
    await user.press("2")
    await user.click("Desk [red] mic", times=2)


@pytest.mark.parametrize(
    ("name", "size", "language"), [("narrow", (80, 24), "en"), ("wide", (200, 50), "zh_TW")]
)
def test_captions_level_delay_and_history(using, session, cue, monkeypatch, name, size, language):
    monkeypatch.setenv("JIBOO_LANGUAGE", language)
    for event in (
        Final(1, cue(1), 400),
        Notice("lost", "[b]it is unplugged"),
        Final(2, cue(3), 800),
        Level(65_000, -12.0, 10),
        Partial(cue(2), 90),
    ):
        session.events.put(event)

    @using(size=size)
    async def _(user):
        await start(user)
        await user.sees("… 外口咧落雨")
        if name == "wide":  # the dots depend on FreeType's version, so the snapshot has text
            await user.sees(*map(str.strip, lettered("𪜶欲去𨑨迌", 24) + lettered("他們要去玩", 24)))
            await user.press("b")
        await user.looks_like(f"live-{name}")

    assert session.asked == ("mic:1", {})


def test_a_session_goes_on_behind_the_queue_and_opens_in_the_editor(using, session, cue):
    @using()
    async def _(user):
        await user.press("2")
        await user.looks_like("live-sources")
        await start(user)
        await user.press("1")
        await user.sees("Jobs", "● Live")
        session.events.put(Final(1, cue(0), 400))
        await user.press("2")
        await user.sees("delay 0.4 s")
        await user.press("e")
        await user.sees("End the session")
        await user.press("down", "enter")
        await user.sees("CPS", "𪜶欲去𨑨迌")
        await user.press("q")
        await user.sees("Saved in news.jiboo.json", "Listen to")


def test_a_failure_is_shown_and_another_source_can_be_chosen(using, session, folder):
    session.events.put(JibooError("[red]the sender has gone"))

    @using()
    async def _(user):
        await user.press("2")
        await user.click("A stream…", times=2)
        await user.sees("Its address")
        await user.press(*"udp://a", "enter")
        await user.sees("[red]the sender has gone", "Listen to")
        assert session.asked[0] == "udp://a"
        await user.press("down", "enter")
        await user.sees("A recording")
        await user.press(*"mic", "enter")
        await user.sees("● mic")
        assert session.asked[0] == Path(folder, "mic")
        await user.press("s")
        await user.sees("Listen to")


def test_large_letters_have_the_characters_shape_and_are_never_a_substitute():
    across, down = ([row.strip() for row in lettered(stroke, 24) if row.strip()] for stroke in "一l")
    assert len(across) <= 2 and max(map(len, across)) >= 9
    assert len(down) >= 4 and max(map(len, down)) <= 3
    assert lettered("一 二", 16)
    assert lettered("一\U00013000", 24) is None
