import gzip
import math
from itertools import product

import pytest

from jiboo.ngram import clause_log_prob
from jiboo_trainer import arpa
from jiboo_trainer.errors import TrainingError

# Pruned: "b c" leads nowhere but has a back-off, and "a b a" lacks its shorter form.
GRAMS = {
    "<unk>": (-2.0, 0),
    "<s>": (-99, -0.4),
    "</s>": (-0.9, 0),
    "a": (-0.5, -0.3),
    "b": (-0.6, -0.2),
    "\\c": (-1.1, -0.25),
    "<s> a": (-0.2, -0.15),
    "b \\c": (-0.7, -0.35),
    "a b": (-0.3, 0.1),
    "b </s>": (-0.4, 0),
    "a b a": (-0.1, 0),
    "<s> a b": (-0.05, 0),
    "a b \\c": (-0.8, 0),
}
TEXT = "\\data\\\nngram 1=6\nngram 2=4\nngram 3=3\n"
for length in 1, 2, 3:
    TEXT += f"\n\\{length}-grams:\n"
    for gram, (chance, backoff) in GRAMS.items():
        TEXT += (f"{chance}\t{gram}" + f"\t{backoff}" * bool(backoff) + "\n") * (len(gram.split()) == length)
TEXT += "\n\\end\\\n"


def by_the_book(words):
    if (gram := " ".join(words)) in GRAMS:
        return GRAMS[gram][0]
    return GRAMS.get(" ".join(words[:-1]), (0, 0))[1] + by_the_book(words[1:])


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        gzip.compress(TEXT.encode()),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        f"# made by hand\n\n{TEXT}".replace("\t", "  ").replace("=", "=   ").strip().encode(),
    ],
    ids=["plain", "gzip", "windows", "spaces"],
)
@pytest.mark.parametrize("block", [90, 2**21])
def test_every_sentence_scores_as_the_format_defines(tmp_path, monkeypatch, content, block):
    monkeypatch.setattr(arpa, "_BLOCK", block)
    (path := tmp_path / "model").write_bytes(content)
    assert arpa.is_arpa(path)
    words, model = arpa.read(path)
    words = ["</s>", "<unk>", *words]
    for sentence in (each for length in range(5) for each in product(words[1:], repeat=length)):
        whole = ["<s>", *sentence, "</s>"]
        expected = sum(by_the_book(whole[max(end - 3, 0) : end]) for end in range(2, len(whole) + 1))
        assert clause_log_prob(model, map(words.index, sentence)) == pytest.approx(
            expected * math.log(10), abs=1e-4
        )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT[:-30], "cut short"),
        (gzip.compress(TEXT.encode())[:-20], "cannot be read"),
        (TEXT.replace("2=4", "2=5"), "has 4 2-grams, but its head says 5"),
        (TEXT.replace("2=4", "2=900000000"), "prune it"),
        (TEXT.replace("a b a", "a b z"), "'z' is in a 3-gram"),
        (TEXT.replace("a b a", "b b a"), "whose beginning it lacks"),
        (TEXT.replace("a b a", "<s> a b"), "twice"),
        (TEXT.replace("a b a", "a"), "no 3-gram"),
        (TEXT.replace("-0.05", "nan"), "impossible"),
        (TEXT.replace("-0.05", "x"), "in place of a number"),
        (TEXT.replace("\\c", "é").encode("latin-1"), "not in UTF-8"),
        (b"mmap lm http://kheafield.com/code format version 5\n\0", "binary form"),
        ("", "no ARPA file"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "model.arpa").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(TrainingError, match=cause):
        arpa.read(path)
