import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.tables import find_files, read_tables, tidied

CLEAN = 'text\troman\n"𪜶\tin\n食\ttsia̍h\n去\tkhì"\n'
ROWS = [{"text": '"𪜶', "roman": "in"}, {"text": "食", "roman": "tsia̍h"}, {"text": "去", "roman": 'khì"'}]
QUOTED = CLEAN.replace('"𪜶', '"""𪜶"').replace('khì"', '"khì"""')


def read(tmp_path, content):
    (tmp_path / "t.tsv").write_bytes(content)
    return read_tables(tmp_path, "*.tsv", "text", "roman")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\t\n") + "\t\t\n\n",
        CLEAN.replace("text\troman", "Sentence\t Tâi-lô"),
        unicodedata.normalize("NFD", CLEAN),
        QUOTED.replace("text", '"text"'),
        "sep=;\n" + QUOTED.replace("\t", ";"),
        "Our text,\n\n" + QUOTED.replace("\t", ","),
        CLEAN + "text\troman\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_as_people_save_it(tmp_path, saved, encoding):
    assert read(tmp_path, saved.encode(encoding)) == ROWS


cells = st.text('a食 ",;\n', max_size=6)


@given(st.lists(st.tuples(cells, cells), max_size=5), st.sampled_from("\t,;"), st.sampled_from([0, 1]))
def test_whatever_a_spreadsheet_writes_comes_back(tmp_path_factory, rows, delimiter, quoting):
    file, rows = io.StringIO(), [("食", "tsia̍h"), *rows]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("text", "roman"), *rows])
    expected = [{"text": tidied(a), "roman": tidied(b)} for a, b in rows if (a + b).strip()]
    assert read(tmp_path_factory.mktemp("t"), file.getvalue().encode("utf-8-sig")) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\3\4\0\0\0\0\xff\xfe\x80", "not plain text"),
        (b"words\troman\na\tb\n", "no 'text' column in its header, which has words, roman"),
        (b"text\troman\n", "no rows"),
        (b"", "no rows"),
        (b"text\troman\tText\na\tb\tc\n", "two columns are named 'text'"),
        (b'text,roman\n"a\nb",c\na,b,c\na,b,d\n', r"(?s)line 4: more cells.*line 5: more cells"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(TrainingError, match=cause):
        read(tmp_path, content)


def test_brackets_are_a_name_where_a_file_has_them(tmp_path):
    (folder := tmp_path / "[HD] a").mkdir()
    for name in ("1.tsv", "2.tsv"):
        (folder / name).touch()
    assert find_files(tmp_path, "[HD] a\\*.tsv") == [folder / "1.tsv", folder / "2.tsv"]
    assert find_files(folder, "[2-3].tsv") == [folder / "2.tsv"]


def test_a_missing_table_points_to_the_data_option(tmp_path):
    with pytest.raises(TrainingError, match="--data"):
        read_tables(tmp_path, "words/train.tsv")
