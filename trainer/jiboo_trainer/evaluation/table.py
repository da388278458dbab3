"""An evaluation for the terminal."""

from collections.abc import Iterator, Sequence

from jiboo.lines import columns
from jiboo.scoring import Rate
from jiboo_trainer.evaluation.measures import MEASURES
from jiboo_trainer.evaluation.results import Evaluation
from jiboo_trainer.evaluation.wording import p_text, rate_text, with_interval

MOST_SPEAKERS = 12


def summary(evaluation: Evaluation) -> Iterator[str]:
    yield f"{evaluation.corpus}: {evaluation.extent}"
    yield f"Errors in percent from free decoding, with 95% intervals over {evaluation.resampled}"
    yield from table(
        ["Model", "Guide", *(MEASURES[measure] for measure in evaluation.measures), "RTF"],
        [
            [
                trial.model.name,
                trial.guide,
                *(_cell(rates.get(measure)) for measure in evaluation.measures),
                f"{trial.decoded.real_time_factor:.3f}",
            ]
            for trial, rates in evaluation.rates.items()
        ],
    )
    yield from table(
        ["From", "To", "Change in CER", "p", ""],
        [
            [each.before.label, each.after.label, with_interval(change), p_text(change), each.verdict]
            for each in evaluation.comparisons
            for change in [each.changes["characters"]]
        ],
    )
    yield from _speakers(evaluation)
    yield ""
    yield from evaluation.notes


def _cell(rate: Rate | None) -> str:
    return with_interval(rate) if rate else "-"


def _speakers(evaluation: Evaluation) -> Iterator[str]:
    speakers = sorted(evaluation.speakers, key=lambda name: -len(evaluation.speakers[name]))
    trials = evaluation.speaker_rates
    yield from table(
        ["CER by speaker", "Utterances", *(trial.label for trial in trials)],
        [
            [
                name if len(name) <= 24 else name[:21] + "...",  # Common Voice's have 128 digits
                str(len(evaluation.speakers[name])),
                *(rate_text(each[name]["characters"]) if each[name] else "-" for each in trials.values()),
            ]
            for name in speakers[:MOST_SPEAKERS]
        ],
    )
    if len(speakers) > MOST_SPEAKERS:
        yield f"and {len(speakers) - MOST_SPEAKERS} more in the report"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        widths = [max(map(columns, column)) for column in zip(header, *rows, strict=True)]
        yield ""
        for row in header, *rows:
            cells = (cell + " " * (width - columns(cell)) for cell, width in zip(row, widths, strict=True))
            yield "  ".join(cells).rstrip()
