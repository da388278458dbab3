"""The training loop of every recipe: progress, evaluation, the best weights and exact resumption."""

import pickle
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from jiboo import atomic
from jiboo_trainer.curves import Curves
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.learner import Learner, Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.processes import from_first
from jiboo_trainer.run import CHECKPOINT

__all__ = ["Lesson", "Loop"]

_POINTS = 2000  # on a curve


@dataclass
class Standing:
    done: int = 0  # steps
    best_step: int = 0
    best_cer: float | None = None
    stale: int = 0  # evaluations since the CER last fell
    yardstick: str = ""  # what it was measured on
    curves: dict[str, int] = field(default_factory=dict)


class Loop:
    """Every process takes the steps. The first alone evaluates and writes."""

    def __init__(self, lesson: Lesson, materials: Materials, seed: int) -> None:
        self._stage, self._run, self._reporter = materials.stage, materials.run, materials.reporter
        self._accelerator, self._writes = materials.accelerator, materials.accelerator.is_main_process
        self._learner = Learner(lesson, self._stage, seed, materials.accelerator)
        self._checkpoint, self._scratch = self._run.stage(self._stage.name) / CHECKPOINT, materials.scratch
        self._standing, self._measure = Standing(), materials.measure.upper()
        self._curves: Curves | None = None
        self._saved_at = time.monotonic()

    def fit(self) -> None:
        """Train from the checkpoint if there is one, and leave the best weights as the stage's result."""
        stage, lesson = self._stage, self._learner.lesson
        self._resume()
        standing, every = self._standing, max(stage.steps // _POINTS, 1)
        with ExitStack() as stack:
            if self._writes:
                curves = Curves(self._run.curves(stage.name), standing.done, standing.curves)
                self._curves = stack.enter_context(closing(curves))
            advance = stack.enter_context(self._reporter.steps(stage.name, standing.done, stage.steps))
            steps = range(0) if self._out_of_patience else range(standing.done, stage.steps)
            for losses, measures in self._learner.learn(steps):
                standing.done += 1
                advance(**losses)
                if self._curves and standing.done % every == 0:
                    named = {f"loss/{name}": loss for name, loss in losses.items()}
                    self._curves.add(standing.done, {**named, **measures, **lesson.scalars()})
                if evaluated := self._evaluation_due:
                    self._evaluate()
                if self._out_of_patience:
                    self._reporter.say(
                        f"{stage.name}: stopping, as {standing.stale} evaluations gained nothing"
                    )
                    break
                due = evaluated or time.monotonic() - self._saved_at >= 60 * stage.checkpoint_minutes
                if self._writes and due and standing.done < stage.steps:
                    self._save_checkpoint()
        if self._writes:
            self._finish()

    @property
    def _evaluation_due(self) -> bool:
        count, steps, done = self._stage.evaluations, self._stage.steps, self._standing.done
        due = done * count // steps > (done - 1) * count // steps
        if count and (every := self._stage.evaluate_every):
            due = done % every == 0 or done == steps
        return bool(self._learner.lesson.evaluate) and due

    @property
    def _out_of_patience(self) -> bool:
        return self._stage.patience is not None and self._standing.stale >= self._stage.patience

    @property
    def _best(self) -> Path:
        """Named by step, so that the one which the checkpoint knows outlives a kill."""
        return self._scratch / f"best-{self._standing.best_step}.pt"

    def _evaluate(self) -> None:
        standing = self._standing
        cer = from_first(self._learner.evaluate() if self._writes else 0.0)
        self._reporter.say(
            f"{self._stage.name}: {cer:.1f}% {self._measure} on the dev set after {standing.done} steps"
        )
        if self._curves:
            self._curves.add(standing.done, {f"dev {self._measure}": cer})
        standing.stale = 0 if standing.best_cer is None or cer < standing.best_cer else standing.stale + 1
        if standing.best_cer is None or cer <= standing.best_cer:  # of equals, the one that learnt longer
            standing.best_cer, standing.best_step = cer, standing.done
            if self._writes and standing.done < self._stage.steps:
                _save(self._learner.weights(), self._best)

    def _save_checkpoint(self) -> None:
        assert self._curves
        self._standing.curves = self._curves.sizes()
        _save(self._learner.state() | asdict(self._standing), self._checkpoint, self._scratch)
        for path in self._scratch.glob("best-*.pt"):
            if path != self._best:
                path.unlink()
        self._saved_at = time.monotonic()

    def _resume(self) -> None:
        recipe, stage = self._run.recipe, self._stage
        yardstick = repr((recipe.dev, stage.dev_clips, recipe.decoding, self._run.text_settings))
        if self._checkpoint.exists():
            state = _load(self._checkpoint)
            standing = Standing(**{key: state[key] for key in asdict(self._standing) if key in state})
            self._standing = standing
            if not (stage.evaluations and self._learner.lesson.evaluate):
                standing.best_cer, standing.best_step, standing.stale = None, 0, 0
            if standing.best_cer is not None and standing.yardstick != yardstick:
                self._learner.set_weights(_load(self._best))
                standing.best_cer = from_first(self._learner.evaluate() if self._writes else 0.0)
            self._learner.set_state(state)
        self._standing.yardstick = yardstick
        self._accelerator.wait_for_everyone()  # before the first can finish and delete the checkpoint

    def _finish(self) -> None:
        standing, name = self._standing, self._stage.name
        if standing.best_cer is not None and standing.best_step < standing.done:
            self._learner.set_weights(_load(self._best))
            self._reporter.say(
                f"{name}: keeping step {standing.best_step}, with {standing.best_cer:.1f}% {self._measure}"
            )
        self._learner.lesson.objective.eval()
        outcome = {"steps": standing.done, "kept_step": standing.best_step or standing.done}
        self._run.finish(name, self._learner.lesson.save, outcome | {"dev_cer": standing.best_cer})


def _save(state: dict[str, Any], path: Path, scratch: Path | None = None) -> None:
    """By way of the scratch folder, where the next start clears what a kill has left."""
    unfinished = (scratch or path.parent) / path.name
    with atomic.staged(unfinished) as temporary, temporary.open("wb") as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # which is how torch reports a full disk
            raise (error.__context__ or error) from None
    unfinished.replace(path)


def _load(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise TrainingError(f"{path}: is damaged; delete its stage's folder to begin that again") from error
    return state
