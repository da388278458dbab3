"""Figures as they are written in tables, reports and model cards."""

import math
import unicodedata
from typing import TYPE_CHECKING

from jiboo.scoring import Change, Rate, SignedRanks

if TYPE_CHECKING:
    from jiboo.letters.matching import Fit
    from jiboo_trainer.evaluation.sounds import ClassTest

TEST_HEADER = ["Decoding", "Class", "Lower than the rest in", "Median difference", "W", "p"]


def rate_text(rate: Rate) -> str:
    return f"{rate.percent:.1f}"


def change_text(change: Change) -> str:
    return f"{change.points:+.2f}"


def interval_text(figure: Rate | Change) -> str:
    if not figure.interval:
        return ""
    low, high = figure.interval
    return f"{low:.1f}-{high:.1f}" if isinstance(figure, Rate) else f"{low:+.2f} to {high:+.2f}"


def with_interval(figure: Rate | Change) -> str:
    text = rate_text(figure) if isinstance(figure, Rate) else change_text(figure)
    return f"{text} ({interval_text(figure)})" if figure.interval else text


def p_text(change: Change | SignedRanks) -> str:
    return "<0.001" if change.p < 0.001 else f"{change.p:.3f}"


def test_cells(found: "ClassTest") -> list[str]:
    lower, points = f"{found.lower_in} of {found.models} models", f"{found.points:+.2f}"
    return [found.decoding, found.kind, lower, points, f"{found.test.statistic:g}", p_text(found.test)]


def agreement_text(fit: "Fit") -> str:
    return "text too long" if fit.score == -math.inf else f"{fit.agreement:.2f}"


def token_text(token: str) -> str:
    """So that nothing, a space and a mark without its letter can all be seen."""
    if not token.strip():
        return "␣" if token else "∅"
    return "◌" * (unicodedata.category(token[0])[0] in "MC") + token


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
