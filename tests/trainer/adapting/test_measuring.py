from types import SimpleNamespace

import pytest

from jiboo.ctc.search import Weights
from jiboo.scoring import Tally
from jiboo_trainer.adapting.measuring import Errors, judge, tune


def errors(mandarin, missed=None, hokkien=()):
    return Errors(*([Tally(count, 10) for count in each] for each in (mandarin, missed or mandarin, hokkien)))


@pytest.mark.parametrize(
    ("after", "outcome"),
    [
        (errors([6] * 60, hokkien=[5] * 30), "better"),
        (errors([8] * 60, hokkien=[5] * 30), "unproven"),
        (errors([5] * 32 + [11] * 28, hokkien=[5] * 30), "unproven"),
        (errors([8] * 59 + [9], hokkien=[5] * 30), "worse"),
        (errors([6] * 60, missed=[9] * 60, hokkien=[5] * 30), "worse"),  # which only says less
        (errors([6] * 60, hokkien=[7] * 30), "worse"),
    ],
)
def test_only_a_sure_gain_with_no_sure_loss_is_better(after, outcome):
    assert judge(errors([8] * 60, hokkien=[5] * 30), after, None).outcome == outcome


def test_a_few_lines_prove_nothing_and_the_frozen_translator_has_its_row():
    verdict = judge(errors([9] * 4), errors([1] * 4), errors([5] * 4))
    assert verdict.outcome == "unproven"
    assert verdict.rows[1] == ["Mandarin CER, translator frozen", "90.0", "50.0", "-40.00"]


@pytest.mark.parametrize(("lines", "moved"), [(200, 2), (100, 0)])
def test_tuning_moves_the_weight_that_helps_if_there_are_lines_enough(lines, moved):
    decoder, start = SimpleNamespace(weights=Weights()), Weights()
    best = tune(
        decoder, lambda: errors([3 + round(abs(decoder.weights.syllable - start.syllable + 2))] * lines)
    )
    assert decoder.weights == start._replace(syllable=start.syllable - moved)
    assert best.mandarin[0].errors == 5 - moved
