"""A comparison as one run, whose recipe has a stage for each strategy, source and seed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from jiboo import atomic
from jiboo.errors import UsageError
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.run import AFRESH, Run
from jiboo_trainer.transfer.arguments import Strategy
from jiboo_trainer.transfer.strategies import Arm, Plan, arm_of, plan, sources, with_plans

BASELINE = Arm("target-only")

_VERSION = 1
_RECORD = "comparison.json"


class Trial(NamedTuple):
    arm: Arm
    seed: int  # counted from 1

    @property
    def stage(self) -> str:
        return "-".join(filter(None, [self.arm.method, self.arm.source, str(self.seed)]))


class Study:
    """What the folder already holds stays in it, so later commands can add sources, strategies and seeds."""

    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        folder: Path,
        strategies: Sequence[tuple[Strategy, float | None]],
        seeds: int,
    ) -> None:
        own, names = recipe.transfer.strategy, [each.name for each in sources(recipe)]
        if not names and any(strategy != BASELINE.strategy for strategy, _ in strategies):
            raise UsageError("there is no source to transfer from; name one with --source")
        strategies = strategies or [("sequential" if own == BASELINE.strategy else own, None)]
        arms = [arm_of(recipe, strategy, name, hours) for strategy, hours in strategies for name in names]
        # Seed by seed, so that one which is stopped early has tried everything equally.
        asked = [Trial(arm, seed) for seed in range(1, seeds + 1) for arm in dict.fromkeys([BASELINE, *arms])]
        self.wanted = [trial.stage for trial in asked]
        earlier, kept = _earlier(folder)
        self.trials = list(dict.fromkeys([*earlier, *asked]))
        self.run = Run(folder, with_plans(recipe, *(_plan(recipe, trial) for trial in asked), kept), data)

    def record(self) -> None:
        trials = [{**trial.arm._asdict(), "seed": trial.seed} for trial in self.trials]
        record = json.dumps({"version": _VERSION, "trials": trials}, indent=2)
        atomic.write_all({self.run.folder / _RECORD: record.encode()})

    @contextmanager
    def refusing_changes(self) -> Iterator[None]:
        """One stage cannot begin again, as it can in `train`: it would no longer compare with the others."""
        try:
            yield
        except TrainingError as error:
            if AFRESH not in str(error):
                raise
            raise TrainingError(str(error).partition(AFRESH)[0]) from error


def _plan(recipe: Recipe, trial: Trial) -> Plan:
    """Every stage of one seed has the same, so that they differ by their strategy alone."""
    speech, stages = plan(recipe, trial.arm, trial.stage, f"-{trial.seed}")
    return Plan(speech, [each | {"seed": recipe.seed * 1000 + trial.seed} for each in stages])


def _earlier(folder: Path) -> tuple[list[Trial], Plan]:
    """The folder's trials, and those of its stages that have begun."""
    if not (folder / _RECORD).exists():
        return [], Plan([], [])
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        if record["version"] > _VERSION:
            raise TrainingError(f"{folder}: this run is from a newer release; upgrade Jiboo to use it")
        trials = [Trial(Arm(*(each[key] for key in Arm._fields)), each["seed"]) for each in record["trials"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TrainingError(f"{folder / _RECORD}: is damaged; delete it, and repeat each command") from error
    run = Run.open(folder)
    stages = run.recipe.lineage(*filter(run.begun, run.recipe.stages))
    speech = [each.model_dump() for each in run.recipe.speech if any(each.name in s.shares for s in stages)]
    begun = [trial for trial in trials if trial.stage in {stage.name for stage in stages}]
    return begun, Plan(speech, [stage.model_dump() for stage in stages])
