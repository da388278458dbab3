import pytest

from jiboo_trainer.learner import schedule
from jiboo_trainer.stage import Optimiser


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, {0: 1 / 80, 79: 1, 200: 1, 600: 0.5, 999: 1 / 800}),
        ({"warm_up": 200, "decay": 1}, {99: 0.5, 199: 1, 600: 0.5}),
        ({"warm_up": 0, "decay": 1, "schedule": "cosine"}, {0: 1, 500: 0.5, 750: 0.1464}),
        ({"schedule": "constant"}, {39: 0.5, 999: 1}),
        ({"warm_up": 4000}, {999: 0.25}),
    ],
)
def test_the_schedule(settings, shares):
    optimiser = Optimiser(steps=1000, learning_rate=1, **settings)
    assert {step: schedule(step, optimiser) for step in shares} == pytest.approx(shares, abs=1e-4)
