"""`--dry-run`: each stage is rehearsed for a few steps in a temporary run, and its cost scaled up."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event, Thread

import psutil
import torch

from jiboo.features import FRAME_MS
from jiboo_trainer.learner import Learner
from jiboo_trainer.materials import Materials, text_models
from jiboo_trainer.processes import first_goes_first, from_first
from jiboo_trainer.run import Run
from jiboo_trainer.training import Training, explaining_memory, prepare

# Shares of the way through a stage, whose batches may lengthen as it goes. The first step is not timed.
_REHEARSED = (0.999, 0.125, 0.375, 0.625, 0.875)
# Of the trained weights: the best, and a checkpoint with AdamW's two moments, each twice while replaced.
_COPIES = 8


@dataclass(frozen=True)
class Estimate:
    stage: str
    speech_s: float
    step_s: float
    seconds: float
    memory: int  # these four in bytes
    gpu_memory: int
    kept_disk: int
    passing_disk: int


@dataclass(frozen=True)
class Forecast:
    stages: list[Estimate]
    shared_seconds: float  # for reading the sound and building the text models
    shared_disk: int
    free_disk: int

    @property
    def disk(self) -> int:
        passing = max((each.passing_disk for each in self.stages), default=0)
        return self.shared_disk + sum(each.kept_disk for each in self.stages) + passing

    def lines(self) -> Iterator[str]:
        for each in self.stages:
            on_gpu = f", {_size(each.gpu_memory)} on the GPU" * bool(each.gpu_memory)
            yield (
                f"{each.stage}: {_duration(each.seconds)} ({each.step_s:.2f} s a step), "
                f"{_size(each.memory)} of memory{on_gpu}, "
                f"{_size(each.kept_disk + each.passing_disk)} of disk, "
                f"from {_duration(each.speech_s)} of sound"
            )
        seconds = self.shared_seconds + sum(each.seconds for each in self.stages)
        memory = max((each.memory for each in self.stages), default=0)
        yield (
            f"In all: {_duration(seconds)}, {_size(memory)} of memory "
            f"(there is {_size(psutil.virtual_memory().total)}), "
            f"{_size(self.disk)} of disk ({_size(self.free_disk)} is free)"
        )
        if self.disk > self.free_disk:
            yield "That will not fit; name an --out on another disk"


def dry_run(training: Training) -> Forecast:
    real = training.run
    with first_goes_first(training.accelerator):
        outdated = real.outdated(training.check(), training.only) if training.writes else []
    outdated = from_first(outdated)
    beside = next(folder for folder in real.folder.absolute().parents if folder.is_dir())
    done = {name: real.stage(name) for name in real.recipe.stages if real.finished(name)}
    with ExitStack() as stack:
        folder = ""
        if training.writes:
            folder = stack.enter_context(
                tempfile.TemporaryDirectory(prefix=".dry-run-", dir=beside, ignore_cleanup_errors=True)
            )
        borrowed = {name: place for name, place in done.items() if name not in outdated}
        run = Run(Path(from_first(folder)), real.recipe, real.data, borrowed)
        began, free = time.monotonic(), shutil.disk_usage(real.folder if done else beside).free
        with first_goes_first(training.accelerator):
            if training.writes:
                run.begin({}, (), training.reporter.say)
                if run.recipe.has_lexicon:
                    text_models(run, training.reporter)
                training.check_sound(run, [each for each in training.stages if each.name not in borrowed])
        shared_seconds, shared_disk = time.monotonic() - began, _bytes_in(run.folder)
        estimates = []
        for stage in training.stages:
            if stage.name in borrowed:
                training.reporter.say(f"{stage.name}: already trained")
                continue
            with explaining_memory(stage):
                estimates.append(_rehearse(replace(training.materials(run, stage), rehearsal=True)))
            training.accelerator.wait_for_everyone()
    return Forecast(estimates, shared_seconds, shared_disk, free)


def _rehearse(materials: Materials) -> Estimate:
    run, stage, accelerator = materials.run, materials.stage, materials.accelerator
    seed, on_gpu = run.seed(stage.name), accelerator.device.type == "cuda"
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    with _watching_memory() as peak:
        clips = materials.bank.clips.values() if materials.speech else ()
        speech_s = sum(clip.end - clip.start for clip in clips) * FRAME_MS / 1000
        before, counted, began = _bytes_in(run.folder), materials.reporter.counted_seconds, time.monotonic()
        with first_goes_first(accelerator):
            lesson = prepare(materials, seed)
        stage = materials.stage  # which now has its steps, if it gave epochs
        growth = materials.times_the_sample
        seconds = time.monotonic() - began + (materials.reporter.counted_seconds - counted) * (growth - 1)
        prepared = round((_bytes_in(run.folder) - before) * growth)

        materials.reporter.say(f"{stage.name}: timing a few steps on {accelerator.device.type.upper()}")
        learner = Learner(lesson, stage, seed, accelerator)
        ends = [time.monotonic() for _ in learner.learn([int(at * stage.steps) for at in _REHEARSED])]
        step_s = (ends[-1] - ends[0]) / (len(ends) - 1)
        seconds += stage.steps * step_s
        if accelerator.is_main_process:
            if lesson.evaluate and stage.evaluations:
                learner.evaluate()  # the first loads and compiles
                began = time.monotonic()
                learner.evaluate()
                every = stage.evaluate_every
                count = -(-stage.steps // every) if every else min(stage.evaluations, stage.steps)
                seconds += (time.monotonic() - began) * count * materials.times_the_dev_sample
            lesson.objective.eval()
            run.finish(stage.name, lesson.save, {})
    return Estimate(
        stage.name,
        speech_s,
        step_s,
        seconds,
        peak(),
        torch.cuda.max_memory_reserved() if on_gpu else 0,
        prepared + _bytes_in(run.stage(stage.name)) * accelerator.is_main_process,
        _COPIES * sum(weight.nbytes for weight in learner.weights().values()),
    )


@contextmanager
def _watching_memory() -> Iterator[Callable[[], int]]:
    """The system's own peak cannot be reset between stages."""
    process, over = psutil.Process(), Event()
    peak: int = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not over.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    try:
        yield lambda: peak
    finally:
        over.set()


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds >= 3600 else f"{seconds / 60:.1f} min"
