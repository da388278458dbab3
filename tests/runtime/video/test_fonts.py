import csv
from pathlib import Path

import pytest
from fontTools.ttLib import TTCollection, TTFont

from jiboo.captions import View
from jiboo.video import VideoError
from jiboo.video.fonts import SHIPPED, Fonts, folders

RARE = "𠀀"


@pytest.fixture
def chosen(document):
    def face_of(grapheme, choice=None):
        fonts = Fonts(choice)
        fonts.require(Path("a.mp4"), View().captions(document(grapheme)))
        return fonts.glyph(grapheme).face

    return face_of


def test_the_shipped_font_has_the_dictionarys_hokkien(data, document, install_font):
    with (data / "text" / "examples.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    text = "".join(set("".join(row["text"] for row in rows)))
    roman = " ".join({word for row in rows for word in row["roman"].replace("-", " ").split()})
    fonts = Fonts()
    for view in (View(("hokkien", "roman")), View(("roman",), poj=True)):
        fonts.require(Path("a.mp4"), view.captions(document(text, roman=roman)))
    assert {fonts.glyph(grapheme).face.path for grapheme in ("𪜶", "𠢕", "a\u030d", "ⁿ")} == {SHIPPED}


def test_fonts_that_only_claim_a_character_are_passed_over(chosen, install_font):
    install_font("Blank", "a", blank=RARE)
    install_font("LastResort", RARE)
    damaged = install_font("Damaged", RARE)
    damaged.write_bytes(damaged.read_bytes()[:300])
    with pytest.raises(VideoError, match="U\\+20000"):
        chosen(RARE)
    assert install_font("Real", RARE) == chosen(RARE).path


def test_regular_taiwanese_type_is_preferred(chosen, install_font):
    install_font("A Sans TC", RARE, weight=700)
    install_font("A Sans JP", RARE)
    install_font("A Serif TC", RARE)
    assert install_font("B Sans TC", RARE) == chosen(RARE).path


def test_a_letter_and_its_mark_come_from_one_font(chosen, install_font):
    install_font("Mark", "\u1ab0")
    assert install_font("Whole", "q\u1ab0") == chosen("q\u1ab0").path


def test_a_face_is_found_inside_a_collection(chosen, install_font):
    paths = [install_font("First", "a"), install_font("Second", RARE)]
    collection = TTCollection()
    collection.fonts = [TTFont(path) for path in paths]
    collection.save(paths[0].with_name("both.TTC"))
    for path in paths:
        path.unlink()
    assert chosen(RARE).number == 1


def test_a_font_is_chosen_by_file_or_name_and_others_fill_in(chosen, install_font):
    path = install_font("House Style", "食")
    assert chosen("食", path).path == chosen("食", "house style").path == path
    assert chosen("𪜶", path).path == chosen("食").path == chosen("食", "Iansui").path == SHIPPED


def test_a_wrong_choice_is_refused(install_font):
    with pytest.raises(VideoError, match="Nonesuch: is neither a font file nor"):
        Fonts("Nonesuch")
    with pytest.raises(VideoError, match="is not a TrueType or OpenType font"):
        Fonts(__file__)


@pytest.mark.parametrize(
    ("character", "font"),
    [("们", "fonts-noto-cjk"), (RARE, "fonts-hanazono"), ("😀", "Symbola"), ("ދ", "fonts-noto-core")],
)
def test_a_refusal_names_a_font(chosen, install_font, character, font):
    with pytest.raises(VideoError, match=f"{character} .*{font}"):
        chosen(character)


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("win32", ["D:/Windows/Fonts", "D:/Local/Microsoft/Windows/Fonts"]),
        ("darwin", ["/System/Library/Fonts", "~/Library/Fonts"]),
        ("linux", ["/usr/share/fonts", "~/.local/share/fonts"]),
    ],
)
def test_the_systems_and_the_users_folders_are_searched(monkeypatch, platform, expected):
    monkeypatch.setenv("WINDIR", "D:/Windows")
    monkeypatch.setenv("LOCALAPPDATA", "D:/Local")
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setattr("sys.platform", platform)
    assert {Path(folder).expanduser() for folder in expected} <= set(folders())
