"""An evaluation for the terminal."""

from collections.abc import Iterator, Sequence

import regex

from jiboo.lines import columns
from jiboo.scoring import Rate
from jiboo_trainer.evaluation.measures import MEASURES
from jiboo_trainer.evaluation.results import Evaluation
from jiboo_trainer.evaluation.sounds import Sounds
from jiboo_trainer.evaluation.wording import (
    TEST_HEADER,
    agreement_text,
    p_text,
    rate_text,
    test_cells,
    token_text,
    with_interval,
)

MOST_SPEAKERS = 12
MOST_ROWS = 10  # of phonemes, and of recordings

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


def summary(evaluation: Evaluation, sounds: Sounds) -> Iterator[str]:
    yield f"{evaluation.corpus}: {evaluation.extent}"
    yield f"Errors in percent from free decoding, with 95% intervals over {evaluation.resampled}"
    yield from table(
        ["Model", evaluation.varied, *(MEASURES[measure] for measure in evaluation.measures), "RTF"],
        [
            [
                trial.model.name,
                trial.setting,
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
    yield from _classes(sounds)
    yield from _phonemes(sounds)
    yield from _doubts(sounds)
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


def _classes(sounds: Sounds) -> Iterator[str]:
    yield from table(
        ["Errors by class", *(f"{kind} ({said:,})" for kind, said in sounds.classes.items())],
        [
            [trial.label, *(_cell(rates.get(kind)) for kind in sounds.classes)]
            for trial, rates in sounds.class_rates.items()
        ],
    )
    yield from table(["Wilcoxon, by decoding", *TEST_HEADER[1:]], list(map(test_cells, sounds.tests)))


def _phonemes(sounds: Sounds) -> Iterator[str]:
    """Those with most errors, for each model's first trial."""
    for trial in filter(sounds.evaluation.is_first, sounds.phonemes):
        worst = sorted(sounds.phonemes[trial], key=lambda each: -each.mistaken.total())[:MOST_ROWS]
        yield from table(
            [f"Most errors: {trial.label}", "Class", "Said", "Errors", "Heard as"],
            [
                [
                    token_text(each.phoneme),
                    each.kind,
                    str(each.said),
                    f"{each.percent:.1f}",
                    ", ".join(
                        f"{_apart(token_text(heard))} x{n}" for heard, n in each.mistaken.most_common(3)
                    ),
                ]
                for each in worst
                if each.mistaken
            ],
        )


def _doubts(sounds: Sounds) -> Iterator[str]:
    utterances = sounds.evaluation.utterances
    yield from table(
        ["May not match its transcript", "Model", "Agreement"],
        [
            [utterances[each.utterance].place, each.model, agreement_text(each.fit)]
            for each in sounds.doubts[:MOST_ROWS]
        ],
    )
    if len(sounds.doubts) > MOST_ROWS:
        yield f"and {len(sounds.doubts) - MOST_ROWS} more in the report"


def _apart(text: str) -> str:
    """A terminal that orders right-to-left text would take the figures after it along."""
    return text + "\u200e" if _RIGHT_TO_LEFT.search(text) else text


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        widths = [max(map(columns, column)) for column in zip(header, *rows, strict=True)]
        yield ""
        for row in header, *rows:
            cells = (
                _apart(cell) + " " * (width - columns(cell)) for cell, width in zip(row, widths, strict=True)
            )
            yield "  ".join(cells).rstrip()
