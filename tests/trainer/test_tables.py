import unicodedata

import pytest

from jiboo_trainer.recipe import TrainingError
from jiboo_trainer.tables import read_tables

CLEAN = 'text\troman\n"𪜶\tin\n食\ttsia̍h\n去\tkhì\n'
ROWS = [{"text": '"𪜶', "roman": "in"}, {"text": "食", "roman": "tsia̍h"}, {"text": "去", "roman": "khì"}]


def read(tmp_path, content, *columns):
    (tmp_path / "t.tsv").write_bytes(content)
    return read_tables(tmp_path, "*.tsv", *(columns or ("text", "roman")))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\t\n") + "\t\t\n\n",
        CLEAN.replace("text\troman", "Text\t Roman"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace('"𪜶', '"""𪜶"').replace("text", '"text"'),
    ],
)
def test_a_table_as_people_save_it(tmp_path, saved):
    assert read(tmp_path, saved.encode()) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("\t", ",").encode(), "no 'text' column"),
        (b"text\troman\n", "no rows"),
        ((CLEAN + "a\tb\tc\n").encode(), "line 5: more cells"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(TrainingError, match=cause):
        read(tmp_path, content)


def test_a_missing_clip_is_named(tmp_path):
    with pytest.raises(TrainingError, match=r"line 2: no audio file 'gone\.wav'"):
        read(tmp_path, b"audio\ngone.wav\n", "audio")


def test_a_missing_table_points_to_the_data_option(tmp_path):
    with pytest.raises(TrainingError, match="--data"):
        read_tables(tmp_path, "words/train.tsv")
