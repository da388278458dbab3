from rich.cells import cell_len

from jiboo.cue import Cue
from jiboo.document import Document, Entry
from jiboo.languages import Language, Languages
from jiboo.outputs import OutputSet
from jiboo.rendering import Rendering

DHIVEHI = Language("dv", "Dhivehi", right_to_left=True)
LINES = {"މިއަދު މޫސުން ވަރަށް ރަނގަޅު": "Fine today.", "އާދެ": "7 came.", "ދިވެހި " * 30 + "ބަސް": "Long."}


def result(folder, translation):
    cues = (
        Cue(3000 * n, 3000 * n + 2000, text, "", english * bool(translation), 1.0, (), False)
        for n, (text, english) in enumerate(LINES.items())
    )
    entries = tuple(Entry(number, cue) for number, cue in enumerate(cues, 1))
    document = Document(entries, languages=Languages(DHIVEHI, translation))
    return OutputSet(folder, "talk").write(document, Rendering())[-1]


def test_columns_are_named_by_language_and_stay_straight(editing, folder):
    @editing(result(folder, Language("en", "English")), size=(130, 24))
    async def _(user):
        rows = zip(user.lines[1:5], ["English", *LINES.values()], strict=True)
        assert len({cell_len(line[: line.index(text)]) for line, text in rows}) == 1
        assert "Dhivehi" in user.lines[1] and "\u200e7 came." in user.lines[3]
        assert not any(word in "".join(user.lines) for word in ("Hokkien", "Tâi-lô", "Mandarin", "Others"))


def test_the_list_of_keys_has_none_that_is_for_hokkien(editing, folder):
    @editing(result(folder, None), size=(200, 50))
    async def _(user):
        await user.press("enter", "f1")
        await user.sees("Editor: typing", "Name the speaker", "Quit")
        assert not any(word in user.text for word in ("Tâi-lô", "Mandarin", "homophones", "Han "))


def test_letters_stay_letters_and_there_is_one_line_to_split(editing, folder):
    @editing(result(folder, None))
    async def _(user):
        await user.press("a", "s", "down", "enter", "enter", "space", *"gau", "space", "x")
        assert "Tâi-lô" not in user.text
        await user.press("enter", "e")
        assert [entry.cue.text for entry in user.saved[:2]] == ["މިއަދު މޫސުން gau x", "ވަރަށް ރަނގަޅު"]
        assert "Dhivehi" in user.text and "POJ" not in user.text
