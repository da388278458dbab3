import runpy
from pathlib import Path

import pytest
from textual.screen import ModalScreen

from jiboo_tui.editor.dialog import Dialog
from jiboo_tui.keys import key_name


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(Path(__file__).parents[2] / "tools" / "make_keys.py"))


def test_the_page_of_keys_matches_the_bindings(tool):
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "run: python tools/make_keys.py"


def test_only_a_dialogs_keys_are_left_off_the_page(tool):
    untitled = {kind for kind, command in tool["commands"]() if not command.title}
    others = {kind.__name__ for kind in untitled if not issubclass(kind, ModalScreen | Dialog)}
    assert others <= {"Choices", "Ticks"}


def test_keys_are_named_as_on_a_keyboard():
    names = {
        "f": "f",
        "F": "F",
        "shift+f3": "Shift+F3",
        "ctrl+left": "Ctrl+←",
        "ctrl+p": "Ctrl+P",
        "plus": "+",
    }
    assert {key: key_name(key) for key in names} == names
