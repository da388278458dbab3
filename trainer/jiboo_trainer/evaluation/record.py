"""An evaluation as JSON."""

from typing import Any

from jiboo_trainer.evaluation.results import Evaluation, Trial

FORMAT_VERSION = 1
COMMONEST = 20


def record(evaluation: Evaluation) -> dict[str, Any]:
    place = {trial: number for number, trial in enumerate(evaluation.trials)}
    return {
        "version": FORMAT_VERSION,
        "corpus": evaluation.corpus,
        "notes": evaluation.notes,
        "resampled": evaluation.resampled,
        "trials": [_trial(evaluation, trial) for trial in evaluation.trials],
        "comparisons": [
            {"before": place[before], "after": place[after], "changes": _figures(changes)}
            for before, after, changes in evaluation.comparisons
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


def _outcome(trial: Trial, number: int) -> dict[str, Any] | None:
    if not (outcome := trial.outcomes.get(number)):
        return None
    counts = {measure: trial.tallies[measure][number] for measure in outcome.alignments}
    return {"guide": outcome.guide, **outcome.heard._asdict(), **_figures(counts)}
