"""What each trial's model writes for the test set, which nothing was trained or tuned on."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch

from jiboo import atomic
from jiboo.letters.decoder import GREEDY
from jiboo.letters.language_model import LanguageModel
from jiboo.whisper.inventions import without_runaways
from jiboo_trainer.evaluation.spelt import Errors, text_errors
from jiboo_trainer.guides.pretrained import cache_folder
from jiboo_trainer.letters import decoding
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.sources import DevSet
from jiboo_trainer.training import Training
from jiboo_trainer.transfer.study import Study, Trial
from jiboo_trainer.whisper.model import Transcriber

GREEDILY, WITH_MODEL, ZERO_SHOT = "greedy", "with the language model", "zero-shot"

Heard = dict[str, list[str]]  # by the way of decoding, each utterance's text


class Scores(NamedTuple):
    test: DevSet
    errors: dict[Trial, dict[str, list[Errors]]]
    notes: list[str]


def test_set(training: Training) -> DevSet:
    return DevSet(training.run.recipe, training.run.data, sources=training.sources, part="test")


def score(study: Study, training: Training, test: DevSet) -> Scores:
    """Of every finished trial. Zero-shot is a sequential trial's first stage, which has heard no target."""
    run, stages, orthography = study.run, study.run.recipe.stages, test.orthography
    assert orthography
    dev = DevSet(run.recipe, run.data, sources=training.sources)
    spells = any(stages[trial.stage].kind == LetterModel.KIND for trial in study.trials)
    words = decoding.language_model(run, training.sources, training.reporter) if spells else None
    load = cache(LanguageModel.load)

    def heard(name: str, words: Path | None) -> Heard:
        def decode() -> Heard:
            training.reporter.say(f"{name}: decoding the test set")
            device = training.accelerator.device
            if not spells:
                texts = Transcriber.load(run.stage(name)).to(device).transcribe(test.clips)
                return {GREEDILY: list(map(without_runaways, texts))}
            return _spelt(LetterModel.load(run.stage(name)).to(device), load(words) if words else None)

        clips = [
            [(each.audio.name, each.start_ms, each.end_ms) for each in s.utterances] for s in (dev, test)
        ]
        tuning = words and (words.parent.name, run.recipe.decoding, run.recipe.tune)
        place = cache_folder(run.cache / "heard", str(run.stage(name)), clips, orthography.settings(), tuning)
        return _kept(place.with_suffix(".json"), decode)

    @torch.no_grad()
    def _spelt(model: LetterModel, words: LanguageModel | None) -> Heard:
        decoder, emissions = decoding.tuned_decoder(run.recipe, model, words, dev), model.listen(test.clips)
        ways = {GREEDILY: decoder.with_model(None, GREEDY)} | ({WITH_MODEL: decoder} if words else {})
        return {way: list(map(each.text, emissions)) for way, each in ways.items()}

    errors = {}
    for trial in study.trials:
        if run.finished(trial.stage):
            texts = heard(trial.stage, words)
            if trial.arm.strategy == "sequential":
                texts[ZERO_SHOT] = heard(stages[trial.stage].base, None)[GREEDILY]
            errors[trial] = {
                way: [text_errors(orthography, *pair) for pair in zip(test.texts, each, strict=True)]
                for way, each in texts.items()
            }
    return Scores(test, errors, _doubts(training, dev, test, spells))


def _kept(path: Path, make: Callable[[], Heard]) -> Heard:
    if not path.exists():
        atomic.write_all({path: json.dumps(make()).encode()})
    return dict(json.loads(path.read_bytes()))


def _doubts(training: Training, dev: DevSet, test: DevSet, spells: bool) -> list[str]:
    """Whatever makes the test set less than new."""
    recipe, notes = training.run.recipe, []
    learnt = [each for speech in recipe.target_speech for each in training.sources.utterances(speech)]
    speakers = {each.speaker for each in test.utterances} - {""}
    if not speakers:
        notes.append("The corpus names no speakers, so the test set may share voices with training.")
    elif shared := len(speakers & {each.speaker for each in (*learnt, *dev.utterances)}):
        notes.append(f"{shared} of the {len(speakers)} test speakers are also in training or dev.")
    if spells and (ready := decoding.given_arpa(training.run)):
        notes.append(
            f"{ready.name} was used as it is; if it has seen the test sentences, its figures flatter."
        )
    return notes
