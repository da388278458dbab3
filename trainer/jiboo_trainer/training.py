"""Carrying out a recipe: a check of all that it reads, and then each stage in turn."""

import gc
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module

import torch

from jiboo import store
from jiboo.errors import no_such
from jiboo_trainer import prerequisites, word_models
from jiboo_trainer.corpora.tsv import write_table
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.learner import Lesson, seed_all
from jiboo_trainer.letters import decoding
from jiboo_trainer.locks import locked
from jiboo_trainer.loop import Loop
from jiboo_trainer.materials import Materials, text_models
from jiboo_trainer.processes import first_goes_first, from_first, make_accelerator
from jiboo_trainer.progress import Reporter
from jiboo_trainer.run import Run
from jiboo_trainer.sources import DevSet, Sources
from jiboo_trainer.stage import Stage
from jiboo_trainer.text_models import own_syllables, read_text

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def prepare(materials: Materials, seed: int) -> Lesson:
    seed_all(seed)
    lesson: Lesson = import_module(materials.stage.LESSON).prepare(materials.stage, materials, seed)
    return lesson


@contextmanager
def explaining_memory(stage: Stage) -> Iterator[None]:
    gc.collect()  # the stage before may still hold some
    torch.cuda.empty_cache()
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise TrainingError(
            f"{stage.name}: the GPU ran out of memory; make the batch smaller and raise accumulation"
        ) from error


class Training:
    def __init__(self, run: Run, only: Sequence[str] = (), wanted: Sequence[str] = ()) -> None:
        """Just the stages in `only` or `wanted`, if any, and what they need. The former may begin afresh."""
        self.run, self.only = run, only
        self.stages = run.recipe.lineage(*only, *wanted) if only or wanted else run.recipe.stage
        self.accelerator = make_accelerator()
        self.writes: bool = self.accelerator.is_main_process
        self.reporter = Reporter(None, quiet=not self.writes)
        self.sources = Sources(run.recipe, run.data, self.reporter.say)

    def materials(self, run: Run, stage: Stage) -> Materials:
        return Materials(run, stage, self.sources, self.reporter, self.accelerator)

    def check(self) -> dict[str, str]:
        """Read every table and model, so that a mistake shows before any work. Gives each stage's digest."""
        run, sources = self.run, self.sources
        outdated = run.outdated({}, self.only)
        waiting = [stage for stage in self.stages if stage.name in outdated or not run.finished(stage.name)]
        for stage in waiting:
            self._check_models(stage)
        reads = {stage.name: stage.reads(run.recipe.speech) for stage in self.stages}
        corpora = {name: sources.digest(sets) for name, sets in reads.items()}
        for stage in waiting:
            for speech in reads[stage.name]:
                sources.rows(speech)
        sources.settle()
        if any(reads[stage.name] for stage in waiting):
            self._check_text()
        for stage in waiting:
            if reads[stage.name] and stage.evaluations:
                DevSet(run.recipe, run.data, sources=sources, language=run.recipe.written_by(stage))
        for stage in waiting:
            if stage.name in outdated or not run.begun(stage.name):
                prerequisites.check(self.materials(run, stage), is_next=stage is waiting[0])
        return corpora

    def _check_text(self) -> None:
        run = self.run
        if run.recipe.has_lexicon:
            read_text(run.recipe, run.data)
            own_syllables(run.recipe, run.data)
        elif not decoding.given_arpa(run):
            deque(word_models.sentences(decoding.text_files(run)), maxlen=0)

    def _check_models(self, stage: Stage) -> None:
        stages = self.run.recipe.stages
        for name in stage.models():
            if not (
                name in stages or store.find(self.run.locate(name)).is_dir() or _HUB_NAME.fullmatch(name)
            ):
                earlier = list(stages)[: list(stages).index(stage.name)]
                cause = no_such("folder, pack or earlier stage", name, earlier)
                raise TrainingError(f"{stage.name}: {cause if earlier else cause.partition(';')[0]}")

    def check_sound(self, run: Run, stages: Sequence[Stage]) -> None:
        """Decode it into the cache now, so that a bad file does not stop a later stage."""
        unlike = {tuple(stage.reads(run.recipe.speech)): stage for stage in reversed(stages)}
        for sets, stage in reversed(unlike.items()):
            if sets:
                self.materials(run, stage).read_sound()

    def carry_out(self, begun: Callable[[], None] = lambda: None) -> None:
        """`begun` is called once the recipe has been checked and recorded."""
        run, corpora = self.run, {}
        with first_goes_first(self.accelerator):
            if self.writes:
                self.sources.listing = run.bad_rows
                corpora = self.check()
                self.reporter.log = run.folder / "log.txt"
                run.begin(corpora, self.only, self.reporter.say)
                begun()
                self._list_test()
                self.check_sound(run, [stage for stage in self.stages if not run.finished(stage.name)])
                if run.recipe.has_lexicon and not self.only:
                    text_models(run, self.reporter)
        if not run.folder.is_dir():
            raise TrainingError(f"{run.folder}: every machine must see this folder; put it on a shared disk")
        for stage in self.stages:
            self._take_turn(stage, corpora.get(stage.name, ""))
        if self.writes and run.recipe.has_lexicon:
            text_models(run, self.reporter)

    def _list_test(self) -> None:
        """As a corpus that `jiboo evaluate` can read."""
        recipe = self.run.recipe
        wanted = recipe.language or recipe.test or recipe.test_share
        if wanted and (test := self.sources.held_out(recipe.language, "test")):
            write_table(self.run.folder / "test.tsv", test)

    def _take_turn(self, stage: Stage, corpus: str) -> None:
        run, say = self.run, self.reporter.say
        with ExitStack() as stack:
            if self.writes:
                waiting = partial(say, f"{stage.name}: waiting for the other command that is training it")
                stack.enter_context(locked(run.stage(stage.name), waiting))
                run.claim(stage.name, corpus)
            if from_first(run.finished(stage.name)):
                say(f"{stage.name}: already trained")
            else:
                with explaining_memory(stage):
                    self._train(stage)

    def _train(self, stage: Stage) -> None:
        accelerator, seed = self.accelerator, self.run.seed(stage.name)
        materials = self.materials(self.run, stage)
        with first_goes_first(accelerator):
            lesson = prepare(materials, seed)
        where = accelerator.device.type.upper()
        if accelerator.num_processes > 1:
            where += f", {materials.batches_per_step} batches a step in {accelerator.num_processes} processes"
        self.reporter.say(f"{stage.name}: training {stage.base} on {where}")
        Loop(lesson, materials, seed).fit()
