"""One round's training of a pack's acoustic model, on the phrases that were labelled."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator

from jiboo.features import FRAME_MS
from jiboo.hokkien import pronounce
from jiboo_trainer.adapting.labels import Label
from jiboo_trainer.adapting.texts import REVIEWED_WEIGHT
from jiboo_trainer.corpora import Utterance, read_corpus
from jiboo_trainer.ctc_lesson import save_blended, trainable_model
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_objective import CtcObjective
from jiboo_trainer.ctc_stage import CtcStage
from jiboo_trainer.learner import Learner, Lesson
from jiboo_trainer.loop import Loop
from jiboo_trainer.materials import Materials
from jiboo_trainer.progress import Reporter
from jiboo_trainer.recipe import find_recipe, read_recipe, validated
from jiboo_trainer.run import Run
from jiboo_trainer.sound_bank import Clip, SoundBank
from jiboo_trainer.sources import Sources
from jiboo_trainer.splicing import SpeechSet, Splicer, fits, row_lengths
from jiboo_trainer.stage import Source
from jiboo_trainer.training import explaining_memory

BATCH_SECONDS = 20
_MOST_PASSES = 15  # over the labelled speech in a round, beyond which it only learns their mistakes by heart
_WORDS_SHARE = 0.2
_BASE_SHARE = 0.2
_WARMING_STEPS, _TIMED_STEPS = 2, 10
_ARCHIVE = "archive"
_SETTINGS = {
    "shares": {_ARCHIVE: 1},
    "batch_seconds": BATCH_SECONDS,
    "frozen_layers": 1,
    "dropout": 0.05,
    "learning_rate": 2e-4,
    "head_learning_rate": 4e-4,
    "checkpoint_minutes": 2,
}


@dataclass(frozen=True)
class Reminders:
    """The starter's words and backgrounds, which keep a model from forgetting clear speech."""

    words: Sequence[Utterance] = ()
    backgrounds: Sequence[Utterance] = ()
    sources: Sequence[Source] = ()

    @classmethod
    def read(cls, data: Path) -> "Reminders":
        recipe = read_recipe(find_recipe("starter"))
        sets = [each for each in recipe.speech if each.kind == "words"]
        words = [word for speech in sets for word in read_corpus(data, speech.files, "roman")]
        return cls(words, Sources(recipe, data).backgrounds, [*sets, *recipe.background])


class Course:
    def __init__(
        self, bank: SoundBank, lines: Sequence[Utterance], labels: Sequence[Label], reminders: Reminders
    ) -> None:
        self._bank, longest = bank, row_lengths(BATCH_SECONDS)[-1]
        self._clips = list[Clip]()
        self._backgrounds = [bank.clips[each] for each in reminders.backgrounds if each in bank.clips]
        for line, label in zip(lines, labels, strict=True):
            at = bank.clips[line].start
            phrases = [Clip(at + start, at + end, sounds) for start, end, sounds in label.phrases]
            self._clips += [each for each in phrases if fits(each, longest)] * round(
                REVIEWED_WEIGHT if line.text else 1
            )
            self._backgrounds += [Clip(at + start, at + end) for start, end in label.gaps]
        usable = filter(bank.clips.__contains__, reminders.words)
        words = (bank.trimmed(bank.clips[word])._replace(sounds=pronounce(word.roman)) for word in usable)
        self._words = [word for word in words if word.sounds]

    @property
    def most_steps(self) -> int:
        seconds = sum(clip.end - clip.start for clip in self._clips) * FRAME_MS / 1000
        return math.ceil(_MOST_PASSES * seconds / BATCH_SECONDS)

    def step_seconds(self, base: Path, accelerator: Accelerator) -> float:
        stage = _stage("timing", base, _WARMING_STEPS + _TIMED_STEPS)
        with explaining_memory(stage):
            learner = Learner(self._lesson(stage, accelerator, 0), stage, 0, accelerator)
            ends = [time.monotonic() for _ in learner.learn(range(stage.steps))]
        return (ends[-1] - ends[_WARMING_STEPS - 1]) / _TIMED_STEPS

    def train(
        self, number: int, base: Path, steps: int, folder: Path, accelerator: Accelerator, reporter: Reporter
    ) -> Path:
        """From a pack or a stage, or from its checkpoint in `folder`. Gives the finished stage."""
        stage = _stage(f"round-{number}", base, steps)
        speech = {"name": _ARCHIVE, "files": "."}
        recipe = validated({"version": 1, "name": "adapting", "speech": [speech], "stage": [stage]}, folder)
        run = Run(folder, recipe, folder)
        if not run.finished(stage.name):
            materials = Materials(run, stage, Sources(recipe, folder), reporter, accelerator)
            with explaining_memory(stage):
                Loop(self._lesson(stage, accelerator, number), materials, number).fit()
        return run.stage(stage.name)

    def _lesson(self, stage: CtcStage, accelerator: Accelerator, seed: int) -> Lesson:
        model = trainable_model(stage, stage.base, accelerator.device)
        # Actors are quick enough already, so their speech is kept near its own speed, as a foreign set's is.
        sets = [SpeechSet(self._clips, 1 - _WORDS_SHARE, foreign=True)]
        sets += [SpeechSet(self._words, _WORDS_SHARE, words=True)] * bool(self._words)
        return Lesson(
            objective=CtcObjective(model, torch.from_numpy(self._bank.samples), None, 0),
            pretrained=model.pretrained,
            batches=Splicer(self._bank, sets, self._backgrounds, BATCH_SECONDS, seed),
            evaluate=None,
            save=model.save,
        )


def temper(stage: Path, base: Path, folder: Path) -> None:
    """Some of the old pack's weights undo part of what the labels' mistakes taught, and of the forgetting."""
    save_blended(CtcModel.load(stage), {base: _BASE_SHARE}, folder)


def _stage(name: str, base: Path, steps: int) -> CtcStage:
    return CtcStage.model_validate(_SETTINGS | {"name": name, "base": str(base.absolute()), "steps": steps})
