"""An evaluation as JSON."""

import math
from typing import Any

from jiboo.letters.matching import Fit
from jiboo_trainer.evaluation.results import Evaluation, Trial
from jiboo_trainer.evaluation.sounds import Sounds

FORMAT_VERSION = 1
COMMONEST = 20


def record(evaluation: Evaluation, sounds: Sounds) -> dict[str, Any]:
    place = {trial: number for number, trial in enumerate(evaluation.trials)}
    return {
        "version": FORMAT_VERSION,
        "corpus": evaluation.corpus,
        "notes": evaluation.notes,
        "resampled": evaluation.resampled,
        "trials": [_trial(evaluation, trial) | _sounds(sounds, trial) for trial in evaluation.trials],
        "comparisons": [
            {"before": place[before], "after": place[after], "changes": _figures(changes)}
            for before, after, changes in evaluation.comparisons
        ],
        "class_tests": [
            {
                "decoding": each.decoding,
                "class": each.kind,
                "models": each.models,
                "lower_in": each.lower_in,
                "points": each.points,
                **each.test._asdict(),
            }
            for each in sounds.tests
        ],
        "mismatches": [
            {"model": each.model, "utterance": each.utterance, **_fit(each.fit)} for each in sounds.doubts
        ],
        "utterances": [
            {
                "origin": utterance.place,
                "speaker": utterance.speaker,
                "text": utterance.text,
                "roman": utterance.roman,
                "translation": utterance.translation,
                "trials": [_outcome(trial, number) for trial in evaluation.trials],
            }
            for number, utterance in enumerate(evaluation.utterances)
        ],
    }


def _figures(by_measure: dict[str, Any]) -> dict[str, Any]:
    return {measure: figure._asdict() for measure, figure in by_measure.items()}


def _trial(evaluation: Evaluation, trial: Trial) -> dict[str, Any]:
    return {
        "model": trial.model._asdict(),
        "guide": trial.guide,
        "rates": _figures(evaluation.rates[trial]),
        "speakers": {name: _figures(rates) for name, rates in evaluation.speaker_rates[trial].items()},
        "audio_s": trial.decoded.audio_s,
        "processor_s": trial.decoded.processor_s,
        "real_time_factor": trial.decoded.real_time_factor,
        "confusions": {
            measure: [[*pair, count] for pair, count in trial.confusions(measure).most_common(COMMONEST)]
            for measure in trial.tallies
        },
        "gates": trial.gates,
    }


def _sounds(sounds: Sounds, trial: Trial) -> dict[str, Any]:
    if not trial.orthography:
        return {}
    phonemes = [
        {
            "phoneme": each.phoneme,
            "class": each.kind,
            "said": each.said,
            "percent": each.percent,
            "added": each.added,
            "heard_as": dict(each.mistaken.most_common()),
        }
        for each in sounds.phonemes[trial]
    ]
    classes = _figures(sounds.class_rates[trial])
    return {
        "decoding": trial.decoding,
        "orthography": trial.orthography.code,
        "classes": classes,
        "phonemes": phonemes,
    }


def _fit(fit: Fit) -> dict[str, float | None]:
    """JSON has no infinity."""
    return {"score": fit.score if math.isfinite(fit.score) else None, "agreement": fit.agreement}


def _outcome(trial: Trial, number: int) -> dict[str, Any] | None:
    if not (outcome := trial.outcomes.get(number)):
        return None
    counts = {measure: trial.tallies[measure][number] for measure in outcome.alignments}
    fit = _fit(trial.fits[number]) if number in trial.fits else {}
    return {"guide": outcome.guide, **outcome.heard._asdict(), **_figures(counts), **fit}
