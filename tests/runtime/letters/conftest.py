import numpy as np
import pytest


@pytest.fixture(scope="session")
def emit():
    """Log probabilities from a step for each item: a letter, "_" for the blank, or a dict of chances."""

    def log_probs(alphabet, steps):
        chances = np.full((len(steps), len(alphabet)), 1e-5)
        for row, step in zip(chances, steps, strict=True):
            for unit, chance in (step if isinstance(step, dict) else {step: 1}).items():
                row[alphabet.index("" if unit == "_" else unit)] = chance
        return np.log(chances / chances.sum(axis=1, keepdims=True)).astype(np.float32)

    return log_probs
