"""Carrying out a recipe: a check of all that it reads, and then each stage in turn."""

import gc
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module

import torch

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.learner import Lesson, seed_all
from jiboo_trainer.locks import locked
from jiboo_trainer.loop import Loop
from jiboo_trainer.materials import Materials, text_models
from jiboo_trainer.processes import first_goes_first, from_first, make_accelerator
from jiboo_trainer.progress import Reporter
from jiboo_trainer.run import Run
from jiboo_trainer.sources import DevSet, Sources
from jiboo_trainer.stage import Stage
from jiboo_trainer.text_models import read_text


def prepare(materials: Materials, seed: int) -> Lesson:
    seed_all(seed)
    lesson: Lesson = import_module(materials.stage.LESSON).prepare(materials.stage, materials, seed)
    return lesson


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


class Training:
    def __init__(self, run: Run, only: Sequence[str] = ()) -> None:
        self.run, self._only = run, only
        self.stages = run.recipe.lineage(*only) if only else run.recipe.stage
        self.accelerator = make_accelerator()
        self.writes: bool = self.accelerator.is_main_process
        self.reporter = Reporter(None, quiet=not self.writes)
        self.sources = Sources(run.recipe, run.data)

    def check(self) -> dict[str, str]:
        """Read every table, so that a mistake shows before any work is done. Gives each stage's digest."""
        recipe, sources = self.run.recipe, self.sources
        reads = {stage.name: stage.reads(recipe.speech) for stage in self.stages}
        corpora = {name: sources.digest(speech) for name, speech in reads.items()}
        for speech in (each for speech in reads.values() for each in speech):
            sources.rows(speech)
        if any(reads.values()) and not self.run.text.exists():
            read_text(recipe, self.run.data)
        if any(reads[stage.name] and stage.evaluations for stage in self.stages):
            DevSet(recipe, self.run.data, sources=sources)
        return corpora

    def carry_out(self) -> None:
        run = self.run
        corpora = self.check()
        with first_goes_first(self.accelerator):
            if self.writes:
                self.reporter.log = run.folder / "log.txt"
                run.begin(corpora, self._only, self.reporter.say)
                if not self._only:
                    text_models(run, self.reporter)
        for stage in self.stages:
            with ExitStack() as stack:
                if self.writes:
                    waiting = f"{stage.name}: waiting for the other command that is training it"
                    stack.enter_context(locked(run.stage(stage.name), lambda: self.reporter.say(waiting)))  # noqa: B023
                    run.claim(stage.name, corpora[stage.name])
                if from_first(run.finished(stage.name)):
                    self.reporter.say(f"{stage.name}: already trained")
                else:
                    self._train(stage)
            free_memory()
        if self.writes and all(map(run.finished, run.recipe.stages)):
            text_models(run, self.reporter)

    def _train(self, stage: Stage) -> None:
        accelerator, seed = self.accelerator, self.run.seed(stage.name)
        materials = Materials(self.run, stage, self.sources, self.reporter, accelerator)
        try:
            with first_goes_first(accelerator):
                lesson = prepare(materials, seed)
            where = accelerator.device.type.upper()
            if accelerator.num_processes > 1:
                where += (
                    f", {materials.batches_per_step} batches a step in {accelerator.num_processes} processes"
                )
            self.reporter.say(f"{stage.name}: training {stage.base} on {where}")
            Loop(lesson, materials, seed).fit()
        except torch.OutOfMemoryError as error:
            raise TrainingError(
                f"{stage.name}: the GPU ran out of memory; make the batch smaller and raise accumulation"
            ) from error
