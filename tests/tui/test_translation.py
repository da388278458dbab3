import ast
import string
import tomllib
from pathlib import Path

import pytest

import jiboo.editing
import jiboo_tui
from jiboo_tui.translation import CATALOGUES, catalogue, tr


def shown_strings():
    """What is given to `tr`, `later` or `EditError`, and the description and tooltip of each Binding."""
    for path in (
        path for package in (jiboo_tui, jiboo.editing) for path in Path(*package.__path__).rglob("*.py")
    ):
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            name = getattr(call.func, "id", "") if isinstance(call, ast.Call) else ""
            if name in ("tr", "later", "EditError"):
                given = call.args[:1]
            elif name == "Binding":
                given = call.args[2:3] + [
                    k.value for k in call.keywords if k.arg in ("description", "tooltip")
                ]
            else:
                continue
            for each in given:
                for node in [each.body, each.orelse] if isinstance(each, ast.IfExp) else [each]:
                    assert not isinstance(node, ast.JoinedStr), f"{path}:{node.lineno}: use tr's fields"
                    if isinstance(node, ast.Constant) and node.value:
                        yield node.value


def test_every_string_has_a_translation_and_every_translation_a_string():
    shown = set(shown_strings())
    assert sorted(shown - catalogue().keys()) == []
    assert sorted(catalogue().keys() - shown) == []


def test_a_translation_has_the_fields_of_its_english():
    def fields(text):
        return {name for _, name, _, _ in string.Formatter().parse(text) if name}

    assert [english for english, chinese in catalogue().items() if fields(english) != fields(chinese)] == []


def test_catalogues_agree_where_they_share_a_string():
    for path in CATALOGUES.glob("*.toml"):
        assert tomllib.loads(path.read_text("utf-8")).items() <= catalogue().items(), path.name


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "zh_TW.UTF-8"}, "關閉"),
        ({"LANG": "nan_TW"}, "關閉"),
        ({"LANG": "en_US.UTF-8"}, "Close"),
        ({"LANG": "zh_TW.UTF-8", "LC_ALL": "C"}, "Close"),
        ({"LANG": "zh_TW.UTF-8", "JIBOO_LANGUAGE": "en"}, "Close"),
    ],
)
def test_the_locale_chooses_the_language(monkeypatch, variables, expected):
    for name in ("JIBOO_LANGUAGE", "LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert tr("Close") == expected
