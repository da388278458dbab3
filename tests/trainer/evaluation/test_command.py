import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from jiboo.cli import main
from jiboo.pack import Pack
from jiboo.pgca.explanation import Explanation
from jiboo.recogniser import Character, GuideCue, Hypothesis, Word

MARKUP = "</script><img src=//x onerror=alert(1)>"
COLUMNS = "audio", "text", "roman", "translation", "speaker"


def word(text, roman="", **more):
    return Word(tuple(Character(each, 0, 1, 1.0) for each in text), roman, **more)


class Fake:
    """Hears 食飯 only with the guide 吃飯; `deaf` takes no guide, and `mandarin` writes Mandarin."""

    def __init__(self, pack, device):
        self.language, self.takes_guide = pack.language, pack.name != "deaf"
        if pack.name == "gated":
            gates = {"zh": [0.25, -0.5], "feed-forward": [0.0, 0.1]}
            found = Explanation(
                "食飯", gates, ["食", "飯"], {"zh": ["吃", MARKUP]}, {"zh": [[1, 0], [0.2, 0.7]]}
            )
            self.explain = lambda span, guide: found

    def recognise(self, spans, guides):
        if self.language == "zh":
            assert guides == [[]]
            line = GuideCue(0, 1, "吃飯")
            return [Hypothesis((word("食", mandarin=line), word("飯", mandarin=line)))]
        is_helped = [cue.text for cue in guides[0]] == ["吃飯"]
        return [Hypothesis((word("食飯", "tsia̍h-pn̄g") if is_helped else word("食麵", "tsia̍h-mī"),))]


@pytest.fixture
def corpus(tmp_path, monkeypatch, write_media):
    """Writes corpus.tsv in the current folder, from rows of COLUMNS after the audio."""
    monkeypatch.chdir(tmp_path)
    starter = Pack.open()

    def open_model(name, writes):
        return replace(starter, name=name, language="zh" if writes == "mandarin" else "nan")

    monkeypatch.setattr("jiboo.recognisers.open_model", open_model)
    monkeypatch.setattr("jiboo_trainer.evaluation.trials.open_recogniser", Fake)
    monkeypatch.setattr("jiboo_trainer.evaluation.trials.segmenter", lambda pack: list)

    def write(rows, name="corpus.tsv", more=()):
        sound = write_media(tmp_path / "sound.wav", np.sin(np.arange(8000) / 10) / 4).read_bytes()
        for number in range(len(rows)):
            (tmp_path / f"{number}.wav").write_bytes(sound)
        lines = [(*COLUMNS, *more), *((f"{number}.wav", *row) for number, row in enumerate(rows))]
        (tmp_path / name).write_text("\n".join(map("\t".join, lines)), "utf-8")

    write([("食飯。", "Tsia̍h-pn̄g", "吃飯", "Ann")] * 8 + [("食麵", "tsia̍h-mī", "吃麵", "Bo")] * 2)
    return write


@pytest.fixture
def evaluate(capsys):
    def run(*words, corpus="corpus.tsv"):
        assert main(["evaluate", str(corpus), "--json", *words]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def rates(found, measure="characters"):
    return {(t["model"]["name"], t["guide"]): t["rates"][measure]["percent"] for t in found["trials"]}


def test_a_guided_figure_never_stands_alone_by_default(corpus, evaluate):
    found = evaluate("--model", "gated", "--model", "deaf")
    expected = {("gated", "none"): 40, ("gated", "own"): 0, ("gated", "wrong"): 50, ("deaf", "none"): 40}
    assert rates(found) == rates(found, "syllables") == expected
    changes = {
        (each["before"], each["after"]): each["changes"]["characters"] for each in found["comparisons"]
    }
    assert {pair: change["points"] for pair, change in changes.items()} == {
        (0, 1): -40,
        (0, 2): 10,
        (0, 3): 0,
    }
    assert changes[0, 1]["p"] < 0.05 < changes[0, 2]["p"]

    unguided = found["trials"][0]
    assert {name: each["characters"]["percent"] for name, each in unguided["speakers"].items()} == {
        "Ann": 50,
        "Bo": 0,
    }
    assert unguided["confusions"]["characters"] == [["飯", "麵", 8]] and unguided["audio_s"] == 5
    assert [each["guide"] for each in found["utterances"][0]["trials"]] == ["", "吃飯", "吃麵", ""]


def test_the_terminal_has_rates_tests_and_speakers(corpus, capsys, tmp_path):
    assert main(["evaluate", "corpus.tsv", "--guide", "own,none", "--report", "none"]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"starter +none +40\.0 \(\d+\.\d-50\.0\)", shown) and "wrong" not in shown
    assert re.search(r"starter, own guide +-40\.00 .* better", shown) and re.search(
        r"Ann +8 +50\.0 +0\.0", shown
    )
    assert not list(tmp_path.glob("*.html"))


def test_mandarin_is_scored_against_mandarin_and_never_given_it(corpus, evaluate):
    found = evaluate("--model", "breeze", "--model-writes", "mandarin", "--model", "deaf")
    assert rates(found) == {("breeze", "none"): 10, ("deaf", "none"): 40}
    assert list(found["trials"][0]["rates"]) == ["characters"] and not found["comparisons"]


def test_a_limit_spreads_over_the_corpus_and_keeps_the_wrong_guides(corpus, evaluate):
    corpus([("食飯", "", mandarin, "") for mandarin in "甲乙丙丁戊己"])
    whole, few = (evaluate("--guide", "wrong", *more)["utterances"] for more in ([], ["--limit", "3"]))
    assert few == whole[::2]


def test_a_corpus_is_not_measured_on_its_training_rows(corpus, evaluate):
    corpus([("食飯", "", "", "", "train"), ("食麵", "", "", "", "test")], more=["split"])
    assert rates(evaluate()) == {("starter", "none"): 0}
    assert rates(evaluate("--part", "all")) == {("starter", "none"): 25}


def test_a_few_bad_rows_are_named_and_counted(corpus, tmp_path, capsys):
    corpus([("食麵", "", "", "")] * 60)
    (tmp_path / "7.wav").write_bytes(b"no sound" * 200)
    assert main(["evaluate", "corpus.tsv"]) == 0
    shown = capsys.readouterr()
    assert "line 9" in shown.err and "59 utterances" in shown.out and "1 bad row" in shown.out


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        (("", "", "吃飯", ""), [], "has no Hokkien text"),
        (("食飯", "", "", ""), ["--model", "x", "--model-writes", "mandarin"], "has no Mandarin"),
        (("食飯", "", "", ""), ["--guide", "own"], "too little Mandarin for --guide own"),
        (("食飯", "", "", ""), ["--part", "test"], "no test part"),
        (("食飯", "", "", ""), ["--model-writes", "hokkien"], "goes after the --model"),
        (("食飯", "", "", ""), ["--report", "corpus.tsv"], "is no earlier report"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_decoding(corpus, capsys, row, options, cause):
    corpus([row])
    assert main(["evaluate", "corpus.tsv", *options])
    said = capsys.readouterr().err
    assert cause in said and "Decoding" not in said


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_stands_alone_and_keeps_text_as_text(corpus, evaluate, tmp_path):
    corpus([("食飯", "Tsia̍h-pn̄g", "吃飯", MARKUP), ("食麵<!--<script>", "", "吃麵", '"Bo')])
    evaluate("--model", "deaf")
    evaluate("--model", "gated", "--model", "<b>")
    page = Page((tmp_path / "evaluation.html").read_text("utf-8"))
    assert page.tags.count("script") == 2 and not {"img", "b", "link"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert {MARKUP, "<b>", "-0.500", "飯", " → ", "麵"} <= set(page.texts) and (
        "title",
        "0.70",
    ) in page.attributes
    data = json.loads(next(text for text in page.texts if text.startswith("{")))
    assert data["utterances"][0]["trials"][0]["characters"] == ["食", ["飯", "麵"]]
    assert data["utterances"][1]["said"][0] == "食麵<!--<script>"


def test_the_guide_helps_the_starter_on_real_speech(data, evaluate):
    found = evaluate(
        "--limit", "10", "--guide", "none,own", "--report", "none", corpus=data / "sentences/dev.tsv"
    )
    characters = rates(found)
    assert characters["starter", "own"] < characters["starter", "none"] < 30
    assert rates(found, "toneless")["starter", "none"] <= rates(found, "syllables")["starter", "none"] < 30
    assert rates(found, "words")["starter", "own"] < 30 and found["trials"][0]["real_time_factor"] > 0


def test_a_clip_of_over_half_a_minute_is_cut_at_its_pauses(read_aloud, write_media, evaluate, tmp_path):
    samples, rows = read_aloud(slice(30, 120, 30))
    write_media(tmp_path / "long.wav", np.concatenate([np.zeros(25 * 16_000), samples]))
    (tmp_path / "long.tsv").write_text("audio\ttext\nlong.wav\t" + "".join(r["text"] for r in rows), "utf-8")
    assert rates(evaluate("--report", "none", corpus=tmp_path / "long.tsv"))["starter", "none"] < 35
