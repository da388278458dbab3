from hypothesis import given
from hypothesis import strategies as st

from jiboo.orthography import Orthography
from jiboo.scoring import align, tally
from jiboo_trainer.evaluation.phonemes import by_class, by_phoneme, needleman_wunsch, phoneme_alignment

NGH = Orthography.read("ngh")
phonemes = st.lists(st.sampled_from(["a", "oo", "k", "ǃʼ", "ǀ"]), max_size=9)


@given(phonemes, phonemes)
def test_an_alignment_has_both_sides_whole_and_the_fewest_errors(said, heard):
    pairs = needleman_wunsch(said, heard, NGH.phoneme_class)
    assert [[pair[side] for pair in pairs if pair[side]] for side in (0, 1)] == [said, heard]
    assert tally(pairs) == tally(align(said, heard))


def test_like_is_paired_with_like():
    assert phoneme_alignment(NGH, "ǃʼha", "o") == [("ǃʼh", ""), ("a", "o")]
    assert phoneme_alignment(NGH, "ǃʼha", "||") == [("ǃʼh", ""), ("a", "")]
    assert phoneme_alignment(NGH, "ǃʼha", "ǁ") == [("ǃʼh", "ǁ"), ("a", "")]


def test_errors_by_phoneme_and_by_class():
    alignments = [phoneme_alignment(NGH, *pair) for pair in [("nǁaa ǀoba", "ǁaa ǀoba"), ("nǁaa", "nǁaa si")]]
    found = {each.phoneme: each for each in by_phoneme(alignments, NGH)}
    assert (found["nǁ"].percent, found["nǁ"].mistaken, found["aa"].percent) == (50, {"ǁ": 1}, 0)
    assert (found["s"].percent, found["s"].added) == (None, 1)
    assert by_class(alignments, NGH) == {
        "click": [(1, 2), (0, 1)],
        "consonant": [(0, 1), (0, 0)],
        "vowel": [(0, 3), (0, 1)],
    }
