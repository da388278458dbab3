"""Figures as they are written in tables, reports and model cards."""

from jiboo.scoring import Change, Rate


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


def p_text(change: Change) -> str:
    return "<0.001" if change.p < 0.001 else f"{change.p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
