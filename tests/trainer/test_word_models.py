import math

import numpy as np
import pytest

from jiboo import ngram
from jiboo.errors import PackError
from jiboo.letters.decoder import LetterDecoder, Weights
from jiboo.letters.language_model import LanguageModel
from jiboo.orthography import Orthography
from jiboo_trainer import word_models
from jiboo_trainer.errors import TrainingError

ENGLISH, THAI = Orthography.read("en"), Orthography.read("th")
TEXT = ["The cat sat on the mat.", "the cat sat on the mat", "A cat ate the ham!"]


def test_a_model_is_of_normalised_text_and_is_stored_whole(tmp_path):
    model = word_models.build(TEXT, ENGLISH, 4)
    assert (model.words[:2], model.order, model.unit) == (("the", "cat"), 4, "words")
    assert model.unseen == pytest.approx(6 / 11)  # the repeated sentence counts once
    model.save(tmp_path / "model.npz")
    loaded = LanguageModel.load(tmp_path / "model.npz")
    assert (loaded.words, loaded.letters, loaded.unseen) == (model.words, model.letters, model.unseen)
    assert loaded.sense.log_prob == pytest.approx(model.sense.log_prob, abs=1 / 32)
    short = loaded.shortened(2)
    assert short.order == 2
    chances = [math.exp(ngram.advance(short.sense, 3, token)[0]) for token in range(2 + len(short.words))]
    assert sum(chances) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("part", ["words.shorter", "words.children", "letters", "version"])
def test_damaged_arrays_never_reach_the_compiled_search(tmp_path, part):
    word_models.build(TEXT, ENGLISH).save(path := tmp_path / "model.npz")
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {part: arrays[part] + 1})
    with pytest.raises(PackError, match=r"model\.npz"):
        LanguageModel.load(path)


def test_a_language_without_spaces_has_a_model_of_letters():
    assert word_models.build(["ไปแล้ว ค่ะ"], THAI).unit == "letters"
    with pytest.raises(TrainingError, match="no spaces"):
        word_models.build(["ไปแล้ว"], THAI, unit="words")
    with pytest.raises(TrainingError, match="no text"):
        word_models.build(["…"], THAI)


def test_held_out_sentences_are_left_out_of_the_text(tmp_path):
    (tmp_path / "a.txt").write_text("Dogs bark. The cat sat.\nBirds sing\n", "utf-16")
    (tmp_path / "b.tsv").write_text("audio\ttext\n1.wav\tFish swim\n")
    model, left_out = word_models.from_files(sorted(tmp_path.iterdir()), ENGLISH, held_out=["the cat sat"])
    assert (set(model.words), left_out) == ({"birds", "sing", "fish", "swim"}, 1)


@pytest.mark.parametrize(
    ("tokens", "field", "expected"),
    [("CAT Dog's U.S.", "words", ("cat", "dog's", "")), ("A b <space>", "letters", ("a", "b", " "))],
)
def test_an_arpa_files_tokens_are_put_in_the_orthography(tmp_path, tokens, field, expected):
    lines = "".join(f"-1\t{token}\n" for token in ["<s>", "</s>", *tokens.split()])
    (path := tmp_path / "a.arpa").write_text(f"\\data\\\nngram 1=5\n\n\\1-grams:\n{lines}\n\\end\\\n")
    assert getattr(word_models.read_arpa(path, ENGLISH), field) == expected


@pytest.mark.parametrize(("said", "start"), [("the cat sat", 0.0), ("the cot sot", 2.0)])
def test_tuning_trusts_the_model_as_far_as_dev_bears_it_out(said, start):
    alphabet = ["", " ", *"acehmnost"]
    chances = np.eye(len(alphabet))[[alphabet.index(letter) for letter in "the cot sot"]] + 1e-4
    chances[[5, 9], alphabet.index("a")] = 0.5
    model = word_models.build(TEXT, ENGLISH)
    decoder = LetterDecoder(alphabet, 20, model, Weights(alpha=start), ENGLISH)
    assert decoder.text(np.log(chances)) != said
    tuned = word_models.tune(decoder, [np.log(chances)], [said])
    assert tuned.percents == {"characters": 0, "words": 0}
    assert (tuned.weights.beam, decoder.with_model(model, tuned.weights).text(np.log(chances))) == (64, said)
