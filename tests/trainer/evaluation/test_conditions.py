from hypothesis import given
from hypothesis import strategies as st

from jiboo.scoring import letters
from jiboo_trainer.evaluation.conditions import guides_for


@given(st.lists(st.sampled_from(["", "好。", "好！", "你好", "他們", "想睡"])), st.integers(0, 9))
def test_a_wrong_guide_is_always_another_sentences(mandarin, seed):
    wrong = guides_for("wrong", mandarin, seed)
    has_others = len(set(map(letters, mandarin)) - {""}) > 1
    for own, other in zip(mandarin, wrong, strict=True):
        assert bool(other) == (bool(own) and has_others)
        assert not other or (other in mandarin and letters(other) != letters(own))


def test_the_seed_decides_the_wrong_guides():
    mandarin = list("甲乙丙丁戊己庚辛")
    assert (
        guides_for("wrong", mandarin, 1)
        == guides_for("wrong", mandarin, 1)
        != guides_for("wrong", mandarin, 2)
    )
