import csv

import pytest

from jiboo.language import unlike_mandarin


@pytest.mark.parametrize(
    ("cues", "cause"),
    [
        (["Good morning", "Thank you, 阿明"], "not in Mandarin"),
        (["今日は学校に行きます", "大丈夫です"], "not in Mandarin"),
        (["안녕하세요"], "not in Mandarin"),
        (["伊毋知影\n他不知道"], "Hokkien above Mandarin"),
        (["伊毋知影", "阮欲轉去矣"], "in Hokkien"),
    ],
)
def test_other_languages_are_named(cues, cause):
    assert cause in unlike_mandarin(cues)


@pytest.mark.parametrize(
    "cues", [["我的 iPhone 呢", "OK"], ["阮先生去伊朗了"], ["第一行\n第二行"], ["我们走吧"]]
)
def test_mandarin_is_accepted(cues):
    assert unlike_mandarin(cues) is None


def test_twenty_real_lines_are_always_enough(data):
    with (data / "sentences" / "dev.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    for start in range(0, len(rows), 20):
        hokkien, mandarin = (
            [row[name] for row in rows[start : start + 20]] for name in ("text", "translation")
        )
        assert unlike_mandarin(mandarin) is None
        assert (
            unlike_mandarin([f"{a}\n{b}" for a, b in zip(mandarin[::2], mandarin[1::2], strict=True)]) is None
        )
        assert "in Hokkien" in unlike_mandarin(hokkien)
        assert "own output" in unlike_mandarin([f"{a}\n{b}" for a, b in zip(hokkien, mandarin, strict=True)])
