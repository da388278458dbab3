"""`jiboo evaluate` and `jiboo language-model`, on a model that hears each level of the signal as a letter."""

import json
import re
import shutil
import wave
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from jiboo import orthography
from jiboo.cli import main
from jiboo.errors import PackError
from jiboo.glossary import Glossary
from jiboo.letters.recogniser import LetterRecogniser
from jiboo.orthography import Orthography
from jiboo.pack import MANIFEST, STARTER, Component, Pack
from jiboo.recogniser import Character, Hypothesis, Span, Word

ALPHABET = ["", " ", *"ǃǀaeiousknhb"]
LEVEL = 0.05
SENTENCES = ["ǃaa ke siho", "ǀoba ku hina", "ha ǃuin ke", "si ǀoe kaba", "hu ǃobe sini", "ke ǀasi nuho"]
GRAPH = """<ir_version: 8, opset_import: ["" : 17]>
hear (float[1, n] samples) => (float[1, steps, 14] units) {
    frames = Reshape(samples, shape)
    level = ReduceMean<axes = [2]>(frames)
    apart = Sub(level, levels)
    squared = Mul(apart, apart)
    scores = Mul(squared, sharpness)
    units = LogSoftmax(scores)
}"""


def sound(text, slurred=""):
    """A slurred letter is a little more like the next one of the alphabet."""
    levels = [level for each in text for level in (ALPHABET.index(each) + 0.53 * (each in slurred), 0, 0, 0)]
    return np.repeat(np.float32(levels) * LEVEL, 320)


def write_pack(folder, alphabet=ALPHABET, language="ngh", **settings):
    folder.mkdir()
    model = onnx.parser.parse_model(GRAPH)
    constants = {"shape": np.array([1, -1, 320]), "levels": np.arange(14, dtype="f4") * np.float32(LEVEL)}
    constants["sharpness"] = np.array(-6 / LEVEL**2, "f4")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in constants.items()
    )
    onnx.save(model, folder / "model.onnx")
    (folder / "own.toml").write_text(Orthography.read(language).toml(), "utf-8")
    starter = Pack.listed(STARTER)
    shutil.copy(starter.path("speech_detector"), folder)
    settings = {"alphabet": alphabet, "step_ms": 20} | settings
    components = {
        "speech_detector": starter.component("speech_detector"),
        "recogniser": Component.of(folder, "model.onnx", "letters-onnx", "MIT", settings),
        "orthography": Component.of(folder, "own.toml", orthography.KIND, "MIT"),
    }
    (folder / MANIFEST).write_text(Pack(folder, folder.name, language, components).manifest(), "utf-8")
    return Pack.open(folder)


def write_corpus(texts=SENTENCES, slurred=""):
    for number, said in enumerate(SENTENCES):
        with wave.open(f"{number}.wav", "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes((sound(said, slurred) * 32767).astype("<i2").tobytes())
    rows = "".join(f"{number}.wav\t{text}\n" for number, text in enumerate(texts))
    Path("corpus.tsv").write_text(f"audio\ttext\n{rows}", "utf-8")


@pytest.fixture(autouse=True)
def pack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("\n".join(f"{each} ha" for each in SENTENCES), "utf-8")
    return write_pack(tmp_path / "plain")


def evaluated(capsys, *more):
    capsys.readouterr()
    assert main(["evaluate", "corpus.tsv", "--device", "cpu", "--json", *more]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_pack_recognises_and_favours_its_glossary(pack):
    span, glossary = Span(500, sound("ha ǃabi", "a")), Glossary.parse("!Abi\nZoë", Path("glossary"))
    assert [word.text for word in LetterRecogniser(pack).recognise([span], [()])[0].words] == ["he", "ǃebi"]
    recogniser = LetterRecogniser(pack, glossary)
    assert [word.text for word in recogniser.recognise([span], [()])[0].words] == ["he", "!Abi"]
    assert recogniser.unreadable_terms == ["Zoë"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"step_ms": "x"}, "damaged"),
        ({"alphabet": ["a"]}, "blank"),
        ({"beam": 0}, "beam"),
        ({"z": 1}, "upgrade"),
    ],
)
def test_bad_settings_are_refused(tmp_path, settings, cause):
    with pytest.raises(PackError, match=cause):
        LetterRecogniser(write_pack(tmp_path / "bad", **settings))


def test_the_four_settings_with_errors_by_class_and_phoneme(capsys):
    write_corpus([each.replace("ǃ", "!").title() + "!" for each in SENTENCES], slurred="ǃ")
    found = evaluated(capsys, "--model", "plain", "--text", "text.txt")
    trials = {each["decoding"]: each for each in found["trials"]}
    assert list(trials) == ["pack", "greedy", "beam", "3-gram", "5-gram"]
    assert [each["rates"]["words"]["percent"] for each in trials.values()] == pytest.approx(
        [100 / 6] * 3 + [0] * 2
    )
    greedy = trials["greedy"]
    assert greedy["rates"]["characters"]["percent"] == pytest.approx(300 / len("".join(SENTENCES)))
    assert {kind: rate["percent"] for kind, rate in greedy["classes"].items()} == {
        "click": 50,
        "consonant": 0,
        "vowel": 0,
    }
    assert [(each["phoneme"], each["heard_as"]) for each in greedy["phonemes"] if each["percent"]] == [
        ("ǃ", {"ǀ": 3})
    ]
    assert greedy["confusions"]["phonemes"] == [["ǃ", "ǀ", 3]]
    assert found["mismatches"] == found["class_tests"] == []


def test_a_class_is_tested_across_models_and_swapped_transcripts_are_named(tmp_path, capsys):
    write_corpus()
    models = []
    for number in range(7):  # each mistakes the same two vowels
        write_pack(
            tmp_path / f"m{number}",
            [{"a": "e", "e": "a"}.get(each, each) for each in ALPHABET],
            beam=number + 1,
        )
        models += ["--model", f"m{number}"]
    tests = evaluated(capsys, *models, "--decoding", "greedy")["class_tests"]
    assert [(each["class"], each["lower_in"], each["p"]) for each in tests] == [
        ("click", 7, 1 / 64),
        ("consonant", 7, 1 / 64),
        ("vowel", 0, 1 / 64),
    ]
    assert "Wilcoxon" in Path("evaluation.html").read_text("utf-8")

    write_corpus([SENTENCES[4], *SENTENCES[1:4], SENTENCES[0], SENTENCES[5]])
    assert {each["utterance"] for each in evaluated(capsys, "--model", "plain")["mismatches"]} == {0, 4}
    assert main(["evaluate", "corpus.tsv", "--model", "plain", "--model", "m0", "--device", "cpu"]) == 0
    printed = capsys.readouterr().out
    for expected in "Errors by class", "Wilcoxon", "Most errors: m0, pack", "May not match", "has no 5-gram":
        assert expected in printed
    assert 'id="mismatches"' in Path("evaluation.html").read_text("utf-8")


def test_any_recogniser_of_a_right_to_left_language_is_scored_and_shown(pack, capsys, monkeypatch):
    class Whisper:
        language, takes_guide = "dv", False

        def __init__(self, pack, device):
            pass

        def recognise(self, spans, guides):
            return [Hypothesis(tuple(Word((Character(each, 0, 1, 1),), "") for each in ("ހޯދަ", "ނެތީ،")))]

    write_corpus(["ހޯދު ނެތީ؟"])
    components = {role: each for role, each in pack.components.items() if role != "orthography"}
    monkeypatch.setattr(
        "jiboo.recognisers.open_model", lambda *_: replace(pack, language="dv", components=components)
    )
    monkeypatch.setattr("jiboo_trainer.evaluation.trials.open_recogniser", Whisper)
    (trial,) = evaluated(capsys, "--model", "whisper")["trials"]
    assert (trial["rates"]["words"]["percent"], trial["classes"]["vowel"]["percent"]) == (50, 25)
    page = Path("evaluation.html").read_text("utf-8")
    shown = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    assert shown["direction"] == "rtl"
    assert ["ދު", "ދަ"] in shown["utterances"][0]["trials"][0]["characters"]
    assert '<bdi lang="dv">◌ު</bdi> → <bdi lang="dv">◌ަ</bdi>' in page


def test_a_new_language_model_goes_into_a_copy_of_the_pack(pack, capsys):
    write_corpus(slurred="ǃ")
    with Path("text.txt").open("a", encoding="utf-8") as file:
        file.write(f"\n{SENTENCES[0]}")
    common = ["text.txt", "--device", "cpu", "--out"]
    assert main(["language-model", "plain", *common, "first", "--dev", "corpus.tsv", "--licence", "CC0"]) == 0
    assert "as dev has them: 1" in capsys.readouterr().err
    assert Pack.open(pack.folder) == pack
    assert Pack.open(Path("first")).component("language_model").licence == "CC0"
    trials = evaluated(capsys, "--model", "first", "--decoding", "pack,greedy")["trials"]
    assert [each["rates"]["words"]["percent"] > 0 for each in trials] == [False, True]

    assert main(["language-model", "first", *common, "second", "--order", "3", "--unit", "letters"]) == 0
    assert LetterRecogniser(Pack.open(Path("second"))).decoder.language_model.order == 3
    card = Path("second/README.md").read_text("utf-8")
    assert "not tuned" in card and "CC0" not in card


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("language-model plain text.txt --out plain", "exists already"),
        ("language-model starter text.txt --out new", "has no letter model"),
        ("language-model plain other.txt --out new", "is it in Nǁng?"),
        ("language-model plain other.txt a.arpa --out new", "no other text can be added"),
        ("evaluate corpus.tsv --decoding greedy", "are for letter models"),
    ],
)
def test_what_makes_no_sense_is_refused_and_leaves_nothing(capsys, arguments, cause):
    write_corpus()
    Path("other.txt").write_text("ހޯދު ނެތީ", "utf-8")
    Path("a.arpa").touch()
    assert main([*arguments.split(), "--device", "cpu"])
    assert cause in capsys.readouterr().err
    assert not Path("new").exists()
