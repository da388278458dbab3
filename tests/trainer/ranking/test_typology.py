import csv
import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.ranking.databases import read_databases
from jiboo_trainer.ranking.typology import Likeness, Typology, codes_of, likeness


def compared(databases, target, source):
    codes = codes_of(databases)
    return Typology(databases, codes.language(target)).compare(codes.language(source))


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=30))
def test_binary_features_give_the_cosine_and_the_hamming_distance(pairs):
    ours, theirs = np.array([*pairs, (True, False), (False, True)], int).T
    found = likeness([list(zip(map(str, ours), map(str, theirs), strict=True))])
    assert found.cosine == pytest.approx(ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs))
    assert (found.hamming, found.features) == (pytest.approx(np.mean(ours != theirs)), len(ours))


def test_only_features_known_of_both_count_and_inventories_are_averaged(typology):
    databases = read_databases(typology)
    found = compared(databases, "dv", "hi")
    assert found["syntax"] == Likeness(pytest.approx(11 / math.sqrt(12 * 11)), 1 / 22, 22)
    assert found["phonemes"] == Likeness((1 + 10 / 20) / 2, (0 + 20 / 30) / 2, 25)
    assert found["joined"] == Likeness(
        pytest.approx((31 + 21) / 2 / math.sqrt(32 * 31)), pytest.approx((1 / 42 + 21 / 52) / 2), 47
    )
    assert compared(databases, "dv", "fi") == dict.fromkeys(["syntax", "joined"], Likeness(1, 0, 4))
    assert compared(databases, "dv", "en") == {}


def test_grambank_is_read_as_cldf_from_a_clone(tmp_path):
    (folder := tmp_path / "grambank" / "cldf").mkdir(parents=True)
    values = {"hind1269": "12?01", "tami1289": "13100"}
    rows = [f"{code},GB02{at},{value}\n" for code in values for at, value in enumerate(values[code])]
    (folder / "values.csv").write_text("Language_ID,Parameter_ID,Value\n" + "".join(rows))
    (folder / "parameters.csv").write_text("ID,Name\n" + "".join(f"GB02{at},?\n" for at in range(5)))
    languages = "".join(f"{code},{code},\n" for code in values)
    (folder / "languages.csv").write_text(f"ID,Glottocode,ISO639P3code\n{languages}")
    databases = read_databases(tmp_path)
    assert list(databases) == ["Grambank"]
    assert compared(databases, "hind1269", "tami1289")["grammar"] == Likeness(1 / math.sqrt(6), 2 / 4, 4)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("features.npz", "version https://git-lfs.github.com/spec/v1", "is not URIEL"),
        ("phoible.csv", "<!doctype html>", "has no column InventoryID"),
        ("grambank.csv", "code,S_A\nhind1269,0.43", "has the value 0.43"),  # an imputed one
        ("grambank.csv", "code,S_A,S_B\nhind1269,0", "is not Grambank"),
    ],
)
def test_a_bad_download_is_named(typology, tmp_path, name, content, cause):
    (shutil.copytree(typology, tmp_path / "copy") / name).write_text(content)
    with pytest.raises(TrainingError, match=cause):
        read_databases(tmp_path)


@pytest.fixture(scope="module")
def published(data):
    return read_databases(data / "typology")


def test_the_published_databases_know_every_language_of_common_voice(data, published):
    for code in (path.stem for path in (data / "languages").glob("*.tsv")):
        found = compared(published, "hi", code)
        assert min(found[kind].features for kind in ("syntax", "phonemes")) >= 20, code
        assert ("grammar" in found) == (code not in ("as", "dv")), code
    assert compared(published, "zh-HK", "zh-TW") == compared(published, "yuec1235", "cmn")
    assert compared(published, "nan-tw", "hak") == compared(published, "minn1241", "hak") != {}
    for kind in ("syntax", "phonemes", "grammar"):
        assert compared(published, "ta", "te")[kind].cosine > compared(published, "ta", "en")[kind].cosine


def test_wals_alone_gives_syntax_from_its_chapters_on_grammar(data, published):
    with (data / "typology" / "wals" / "parameters.csv").open(encoding="utf-8") as file:
        others = ("Phonology", "Lexicon", "Sign Languages", "Other")
        wanted = {row["ID"] for row in csv.DictReader(file) if row["Area"] not in others}
    assert {name for each in published["WALS"].described.values() for name in each[0]} == wanted
    found = compared({"WALS": published["WALS"]}, "zh", "id")["syntax"]
    assert found.features > 100  # of Mandarin and Indonesian, not of Kunming's and Jakarta's
    assert found.cosine == pytest.approx(1 - found.hamming)
