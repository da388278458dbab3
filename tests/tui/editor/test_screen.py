from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual import events

from jiboo.document import Document
from jiboo.editing import EditError, player
from jiboo.timecode import Frames, Timecode
from jiboo_tui.editor import keys, words
from jiboo_tui.editor.commands import Commands
from jiboo_tui.keys import key_name


def underlined(user, y):
    strip = user.app.screen._compositor.render_strips()[y]
    return "".join(segment.text for segment in strip if segment.style and segment.style.underline)


def test_review_by_doubt(editing, folder):
    @editing()
    async def _(user):
        await user.press("tab")
        await user.looks_like("editor-doubt")
        assert "Tab Doubt" in user.lines[-1]
        assert (underlined(user, 3), underlined(user, 14)) == ("猴讀", "猴讀")
        await user.press("enter", "backspace", *"gau5")
        await user.looks_like("editor-typing")
        await user.press("space", "enter")
        assert (user.saved[1].cue.text, user.saved[1].cue.roman) == (
            "阿明真𠢕讀冊",
            "A-bîng tsin gâu tha̍k-tsheh",
        )
        await user.press("tab")
        assert "a line is too long" in user.text
        await user.press("ctrl+k")
        assert (user.saved[4].reviewed, "0 to review" in user.text) == (True, True)
        await user.press("c")
        assert (user.editor.desk.table.cursor, user.editor.desk.view.place.character.text) == (1, "讀")
        await user.press("q")
        assert user.app.screen is not user.editor

    assert "阿明真𠢕讀冊" in (folder / "ep.nan-zh.srt").read_text("utf-8")


def test_one_key_offers_homophones(editing, write_result, tmp_path_factory):
    @editing(write_result(tmp_path_factory.mktemp("no-video")))
    async def _(user):
        assert "gone.mp4" in "".join(each.message for each in user.app._notifications)
        user.app.clear_notifications()
        await user.press("enter", "home", "delete", "因", "enter", "a", "right", "left")
        assert "1 𪜶 in 𪜶欲去食飯 homophone" in " ".join(user.text.split())
        await user.press("1")
        assert (user.saved[0].cue.text, user.saved[0].cue.roman) == ("𪜶欲去食飯", "In beh khì tsia̍h-pn̄g")
        await user.press("space")
        assert "That needs the video." in user.text


def test_a_wide_screen_has_every_column_and_the_picture(editing):
    @editing(size=(200, 50))
    async def _(user):
        await user.press("shift+down", "w", *"阿明", "enter", "escape")
        await user.looks_like("editor-wide")


@pytest.mark.parametrize("size", [(132, 40), (133, 40)])
def test_no_wide_character_is_lost_over_the_pictures_edge(editing, size):
    @editing(size=size)
    async def _(user):
        await user.press("slash")
        user.app.screen.focused.load("食" * 45)
        user.app.notify("飽" * 25)
        await user.sees("食" * 25, "飽" * 25)
        assert "食  食" not in user.text


def test_a_terminal_with_graphics_gets_a_real_picture(editing, monkeypatch):
    from textual_image.widget import TGPImage

    sent = []
    monkeypatch.setattr(
        "textual_image.renderable.tgp._send_tgp_message", lambda **message: sent.append(message)
    )
    monkeypatch.setattr("jiboo_tui.graphics._widget", TGPImage)

    @editing()
    async def _(user):
        await user.press("p")
        await user.until(lambda: "\U0010eeee" in user.text)
        assert (user.editor.query_one(TGPImage).image.size, bool(sent)) == ((360, 360), True)


def test_in_chinese(editing, monkeypatch):
    monkeypatch.setenv("JIBOO_LANGUAGE", "zh_TW")

    @editing()
    async def _(user):
        await user.press("shift+tab")
        await user.looks_like("editor-chinese")
        await user.press("u")
        assert "沒有可以復原的動作" in user.text


def test_every_change_and_its_undoing_with_an_input_method_on(editing, json):
    stored = json.read_bytes()

    @editing()
    async def _(user):
        await user.press("down", "down", "ctrl+x")
        await user.looks_like("editor-split")
        await user.press("down", "left", "right", "enter")
        assert [(e.cue.text, e.cue.translation) for e in user.saved[2:4]] == [
            ("天氣真好", "天氣很好"),
            ("咱來去散步", "我們去散步"),
        ]
        await user.press("ctrl+w", "shift+left", "ctrl+right", "ctrl+right")
        assert (len(user.saved), user.saved[2].cue.start_ms, user.saved[2].cue.end_ms) == (6, 6960, 9280)
        await user.press("ctrl+n", "enter", *"好,", "down", "down", *"可以", "enter")
        assert (user.saved[3].cue.text, user.saved[3].cue.roman, user.saved[3].cue.translation) == (
            "好，",
            "Hó",
            "可以",
        )
        await user.press("ctrl+t", *"-２ｘ", "enter")
        await user.looks_like("editor-shift")
        await user.press("backspace", "f", "enter")
        assert [entry.cue.start_ms for entry in user.saved[2::2]] == [6960, 9920, 15920]
        await user.press("ctrl+r", *"阿明", "tab", *"阿美")
        await user.looks_like("editor-replace")
        await user.press("enter")
        assert sum("阿美" in entry.cue.text for entry in user.saved) == 2
        await user.press("home", "shift+down", "delete")
        assert [entry.id for entry in user.saved] == [3, 8, 4, 5, 6]
        await user.press(*["ctrl+z"] * 10)
        assert json.read_bytes() == stored
        await user.press("ctrl+y")
        assert len(user.saved) == 7


def test_keys_that_arrive_all_at_once_go_where_they_were_meant_to(editing):
    @editing()
    async def _(user):
        for key in ["down", "enter", "up", *"dd", "enter"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.until(lambda: user.editor.desk.session.entry(2).edited)
        for key in ["w", *"dq", "enter"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.until(lambda: user.editor.desk.table.entries[1].speaker)
        assert (len(user.saved), user.saved[1].cue.translation, user.saved[1].speaker) == (
            6,
            "阿明很會讀書dd",
            "dq",
        )


def test_markup_stays_text_everywhere(editing, json):
    markup = "[/][red]"
    path = json.rename(json.with_name("[red]ep.jiboo.json"))
    path.write_text(path.read_text("utf-8").replace("阿明回去了", "\\u001b[2J\\u202e"), "utf-8")

    @editing(path)
    async def _(user):
        await user.press("ctrl+g", "4", "enter", "w", *markup, "enter")
        assert all(
            text in user.text for text in ("[red]ep", "[red]毋是色", "[/]不是顏色", markup, "\ufffd[2J\ufffd")
        )
        for key in "saw":
            await user.press(key)
            assert "[red]" in "".join(user.lines[12:])
            await user.press("escape")
        path.write_text("{")
        await user.press("v")
        await user.until(lambda: "damaged" in user.text)
        assert ("NOT SAVED" in user.text, path.read_text()) == (True, "{")
        assert "[red]ep" in next(iter(user.app._notifications)).message


def test_someone_elses_changes_are_taken_in_or_asked_about(editing, json):
    def retype(old, new):
        json.write_text(json.read_text("utf-8").replace(old, new), "utf-8")

    @editing()
    async def _(user):
        retype("阿明回去了", "別人改的")
        await user.until(lambda: "別人改的" in user.text)
        user.app.clear_notifications()
        await user.press("enter", "up", "我")
        retype("他們要去吃飯", "別人的")
        await user.press("enter", "enter")
        await user.looks_like("editor-conflict")
        await user.press("down", "enter")
        assert [entry.cue.translation for entry in user.saved[::5]] == ["他們要去吃飯我", "別人改的"]
        assert "saved" in user.lines[0]


def test_export_and_the_glossary(editing, folder):
    @editing()
    async def _(user):
        await user.press("e", "right", "right", "space", "down", "right", "space")
        await user.looks_like("editor-export")
        await user.press("enter")
        assert "Exported: ep.nan-zh.srt, .nan-zh.vtt, .nan-zh.ass" in user.text
        await user.press("end", "g")
        await user.looks_like("editor-glossary")
        user.editor.desk.session.assistant = type(
            "Spare", (), {"forget": lambda _: None, "can_spell": True}
        )()
        await user.press("enter")

    assert "A-bîng tńg--khì--ah" in (folder / "ep.nan-zh.ass").read_text("utf-8")
    assert "阿明,A-bîng," in (folder / "glossary.csv").read_text("utf-8")


def test_the_mouse(editing, json):
    @editing()
    async def _(user):
        desk, pilot = user.editor.desk, user.pilot
        await pilot.click(offset=(40, 3))
        await user.settle()
        end = user.lines[22].index("]", user.lines[22].index("阿明"))
        x = cell_len(user.lines[22][:end])
        await pilot.mouse_down(offset=(x, 20))
        await pilot.mouse_up(offset=(x + 2, 20))
        await user.settle()
        assert user.saved[1].cue.end_ms == 6400
        await pilot.click(offset=(2, 20))
        await user.settle()
        await pilot.click(offset=(14, 14))
        assert (desk.table.cursor, desk.view.place.character.text) == (0, "去")
        await pilot.click(offset=(14, 15))
        await user.press(*["left"] * 7, "delete", "x")  # over both tone marks
        await pilot.click(offset=(40, 5))
        await user.settle()
        assert (user.saved[0].cue.roman, desk.table.cursor) == ("In beh khì tsxa̍h-pn̄g", 3)
        await pilot.double_click(offset=(40, 4))
        await user.press("好")

    assert Document.open(json).cues[2].text.endswith("散步好")  # it was being typed as the application ended


def test_playing_and_its_lack(editing, monkeypatch):
    class Device:
        def start(self, stream):
            Device.stream = stream

        def close(self):
            Device.stream = None

    def absent():
        import miniaudio

        raise miniaudio.MiniaudioError

    @editing()
    async def _(user):
        monkeypatch.setattr(player, "open_device", Device)
        await user.press("l")
        assert any(Device.stream.send(160))
        await user.press("space")
        assert Device.stream is None
        await user.press("L")
        assert Device.stream.send(50_000) and Device.stream.send(160)
        await user.sees("2/6")
        await user.press("enter", "escape")
        assert Device.stream is None
        monkeypatch.setattr(player, "open_device", absent)
        await user.press("space")
        assert "no sound device" in user.text


def test_only_the_rows_in_sight_are_drawn(editing, write_result, tmp_path_factory):
    @editing(write_result(tmp_path_factory.mktemp("long"), 5000))
    async def _(user):
        user.app.clear_notifications()
        await user.press("end", "slash", *"tsiah-png", "enter")
        assert "Found 1 of 834" in user.text
        await user.press("ctrl+g", *"2:00:00", "enter")
        assert "2400/5000" in user.lines[0]
        assert len(user.editor.desk.table._rows) < 80


def test_an_empty_file_and_a_bad_one(editing, folder):
    (empty := folder / "new.srt").write_text("")
    (bad := folder / "[b]ad.srt").write_text("no subtitles")

    @editing(empty)
    async def _(user):
        await user.press("down", "tab", "enter", "d", "a", "i", "enter", "好", "enter", "d", "u")
        assert [entry.cue.text for entry in user.saved] == ["好"]

    @editing(bad, (200, 10))
    async def _(user):
        assert "[b]ad.srt: is not an SRT" in user.text
        await user.press("d", "q")
        assert user.app.screen is not user.editor


def test_every_key_has_a_command_and_one_that_an_input_method_lets_through():
    assert {name for name in keys.COMMANDS if not hasattr(Commands, name)} == {"close"}
    each = [binding.key.split(",") for binding in keys.BINDINGS]
    assert len({key for own in each for key in own}) == sum(map(len, each))
    for own in each:
        assert any(len(key_name(key)) > 1 or not key_name(key).isascii() for key in own)
        assert not set(own) & {"ctrl+a", "ctrl+b", "ctrl+h", "ctrl+i", "ctrl+m", "ctrl+space"}


@given(st.text("a𪜶食\u030d\n\x1b[…，", max_size=12), st.integers(0, 20))
def test_any_text_fills_its_column_exactly(text, width):
    assert cell_len(words.fitted(words.visible(text), width)) == width


def test_times_are_read_as_people_type_them():
    zero = Timecode.parse("01:00:00;00", Fraction(30000, 1001))
    typed = ("12:30", "1:02:03,5", "7.25", "01:00:10;00", "01:00:10:00")
    assert [words.time_ms(each, zero) for each in typed] == [750_000, 3_723_500, 7250, 10_010, 10_010]
    frames = Frames(Fraction(25))
    assert [words.amount_ms(each, frames) for each in ("-1.5", "+2 s", "12F", "250ms", "-1:02")] == [
        -1500,
        2000,
        480,
        250,
        -62_000,
    ]
    for read, how in ((words.time_ms, zero), (words.amount_ms, frames)):
        for bad in ("", "soon", "1e9", "99:99:99:99"):
            with pytest.raises(EditError):
                read(bad, how)
