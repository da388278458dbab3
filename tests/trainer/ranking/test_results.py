import pytest

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.ranking.candidates import Candidate
from jiboo_trainer.ranking.languages import Codes
from jiboo_trainer.ranking.results import Results

CODES = Codes({})
SOURCES = [Candidate(code, CODES.language(code), f"{code}.tsv") for code in ("hi", "ta", "zh-CN", "zh-TW")]


@pytest.fixture
def read(tmp_path):
    def results(text):
        (tmp_path / "results.csv").write_text(text, "utf-8")
        return Results.read(tmp_path / "results.csv", SOURCES, CODES)

    return results


@pytest.mark.parametrize(
    "text",
    [
        "seed\tsource\twer\tzero_shot_cer\n0\t\t99\t\n0\thi\t40\t80.5\n1\thi\t43\t\n0\tta\t50\n0\tte\t1\t1\n",
        "Runs\n\nSource;WER;Zero-shot CER\nHindi;41,5 %;80,5\nta.tsv;50;NA\nte;1;1\n",
        'source,wer,zero_shot_cer,cer\nhin,"41.5",80.5,\nTA,5.0E+01,nan,\nte,1,1,\n',
    ],
)
def test_seeds_are_averaged_however_the_table_was_saved(read, text):
    results = read(text)
    assert results.errors == {"wer": {"hi": 41.5, "ta": 50}, "zero_shot_cer": {"hi": 80.5}}
    assert "results for te," in results.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("language,wer\nhi,4", "no 'source' column"),
        ("source,loss\nhi,4", "none of the columns wer"),
        ("source,wer,WER\nhi,4,5", "two columns are named 'wer'"),
        ("source,wer\nhi,4\nta,-3", "line 3: its wer is '-3'"),
        ("source,wer\nhi,41,5", "line 2: more cells"),
        ("source,wer\nzh,4", "may be zh-CN or zh-TW"),
        ("source,wer\nfi,4", "results for fi, which the command does not name"),
    ],
)
def test_what_cannot_be_correlated_is_refused(read, text, cause):
    with pytest.raises(TrainingError, match=cause):
        read(text)
