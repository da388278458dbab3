"""A recipe's run: a folder with the recipe, its text models and a folder for each stage."""

import json
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

from jiboo import atomic
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.locks import is_locked, locked
from jiboo_trainer.recipe import Recipe

CHECKPOINT = "checkpoint.pt"
AFRESH = ", or begin again with "  # opens the advice that only `train` can follow
_VERSION = 1
_RECORD, _STAGE_RECORD, _MODEL = "run.json", "stage.json", "model.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    data: Path
    borrowed: Mapping[str, Path] = field(default_factory=dict)  # a dry run's stages, finished elsewhere

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            record = json.loads((folder / _RECORD).read_text("utf-8"))
            if record["version"] > _VERSION:
                raise TrainingError(f"{folder}: this run is from a newer release; upgrade Jiboo to use it")
            return cls(folder, Recipe.model_validate(record["recipe"]), Path(record["data"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TrainingError(f"{folder}: not a folder that `jiboo train` made") from error

    @property
    def text(self) -> Path:
        return self.folder / "text"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def bad_rows(self) -> Path:
        return self.folder / "bad-rows.txt"

    def locate(self, model: str) -> str:
        """An earlier stage's folder, a folder in the data, or else the name as it was given."""
        if model in self.recipe.stages:
            return str(self.stage(model))
        return str(self.data / model) if (self.data / model).is_dir() and not Path(model).is_dir() else model

    def stage(self, name: str) -> Path:
        return self.borrowed.get(name) or self.folder / "stages" / name

    def work(self, name: str) -> Path:
        return self.stage(name) / "work"

    def curves(self, name: str) -> Path:
        return self.folder / "curves" / name

    def finished(self, name: str) -> bool:
        return (self.stage(name) / _MODEL).exists()

    def outcome(self, name: str) -> dict[str, Any]:
        """A stage's seed and corpus and, once it is finished, its steps, kept_step and dev_cer."""
        path = self.stage(name) / _STAGE_RECORD
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def begun(self, name: str) -> bool:
        """Whether there is work to lose."""
        return self.finished(name) or (self.stage(name) / CHECKPOINT).exists() or self._running(name)

    def _running(self, name: str) -> bool:
        return self.stage(name).exists() and is_locked(self.stage(name))

    def seed(self, name: str) -> int:
        """A stage that has begun keeps its seed, wherever in the recipe it has moved."""
        own = self.recipe.stages[name].seed
        placed = self.recipe.seed * 1000 + list(self.recipe.stages).index(name)
        return int(self.outcome(name).get("seed", placed if own is None else own))

    @property
    def text_settings(self) -> object:
        texts = [text.model_dump(exclude={"credit", "licence"}) for text in self.recipe.text]
        recipe = self.recipe
        return texts, recipe.language, recipe.ngram_order, recipe.ngrams, *["zh"] * recipe.hears_mandarin

    def _recorded(self) -> Self | None:
        return self.open(self.folder) if set(self.folder.glob("[!.]*")) - {self.bad_rows} else None

    def outdated(self, corpora: Mapping[str, str], again: Collection[str]) -> list[str]:
        """The folder's stages that this recipe would not make. Only those in `again` may have begun.

        `corpora` has the digest of each stage's speech, where that has been read.
        """
        if not (earlier := self._recorded()):
            return []
        names = list(earlier.recipe.stages)
        begun, outdated = list(filter(self.begun, names)), dict[str, None]()
        for name in names:
            if not (change := self._change(earlier.recipe, name, corpora.get(name))):
                continue
            followers = [each for each in names if name in {s.name for s in earlier.recipe.lineage(each)}]
            outdated |= dict.fromkeys(followers)
            at_stake = [each for each in followers if each in begun]
            free = all(each in self.recipe.stages and not self._running(each) for each in at_stake)
            if not (free and set(at_stake) <= set(again)):
                afresh = AFRESH + " ".join(f"--stage {each}" for each in at_stake)
                raise TrainingError(f"{self.folder}: {change}; name another --out{afresh * free}")
        if earlier.text_settings != self.text_settings and (
            is_locked(self.text) or any(map(self._running, begun))
        ):
            raise TrainingError(f"{self.folder}: the text cannot change while another command trains here")
        return list(outdated)

    def _change(self, earlier: Recipe, name: str, corpus: str | None) -> str | None:
        if name not in self.recipe.stages:
            return f"holds a run of a different recipe, which has a stage '{name}'"
        if _made_of(earlier, name) != _made_of(self.recipe, name):
            return f"holds a run of a different recipe, in which stage '{name}' had other settings"
        if corpus and self.outcome(name).get("corpus", corpus) != corpus:
            return f"stage '{name}' began on other recordings"
        return None

    def begin(self, corpora: Mapping[str, str], again: Collection[str], say: Callable[[str], None]) -> None:
        """Record the recipe. An earlier recipe's work stays in use only if this one would do the same."""
        with locked(self.folder / _RECORD):
            for name in self.outdated(corpora, again):
                if self.begun(name):
                    places = (self.folder / "replaced" / f"{name}-{number}" for number in count(1))
                    aside = next(place for place in places if not place.exists())
                    aside.parent.mkdir(exist_ok=True)
                    self.stage(name).rename(aside)
                    if self.curves(name).exists():
                        self.curves(name).rename(aside / "curves")
                    say(f"{name}: beginning again; the earlier work is in {aside}")
                shutil.rmtree(self.stage(name), ignore_errors=True)
            if earlier := self._recorded():
                for name in filter(self.begun, earlier.recipe.stages):
                    if not self.outcome(name):
                        self._note(name, seed=earlier.seed(name))
                if earlier.text_settings != self.text_settings and self.text.exists():
                    shutil.rmtree(stale := self.text.with_suffix(".part"), ignore_errors=True)
                    shutil.rmtree(self.text.rename(stale))
            record = {
                "version": _VERSION,
                "data": str(self.data.resolve()),
                "recipe": self.recipe.model_dump(),
            }
            atomic.write_all({self.folder / _RECORD: json.dumps(record, indent=2).encode()})

    def _confirm(self, settings: Callable[["Run"], object]) -> None:
        if settings(self.open(self.folder)) != settings(self):
            raise TrainingError(f"{self.folder}: another command has changed the recipe; run this one again")

    def confirm_text(self) -> None:
        with locked(self.folder / _RECORD):
            self._confirm(lambda run: run.text_settings)

    def claim(self, name: str, corpus: str) -> None:
        """Begin or resume a stage whose folder this process has locked."""
        with locked(self.folder / _RECORD):
            self._confirm(lambda run: (_made_of(run.recipe, name), run.text_settings))
            if self.finished(name):
                self._tidy(name)
            else:
                self._note(name, seed=self.seed(name), corpus=corpus)
                for leftover in self.work(name).glob(".jiboo-*.tmp"):
                    leftover.unlink()

    def _note(self, name: str, **facts: object) -> None:
        record = {"version": _VERSION} | self.outcome(name) | facts
        atomic.write_all({self.stage(name) / _STAGE_RECORD: json.dumps(record, indent=2).encode()})

    def finish(self, name: str, save: Callable[[Path], None], outcome: Mapping[str, object]) -> None:
        """model.json marks a finished stage, so it arrives last."""
        shutil.rmtree(result := self.work(name) / "result", ignore_errors=True)
        result.mkdir(parents=True)
        save(result)
        for path in filter(Path.is_file, result.rglob("*")):
            with path.open("r+b") as file:
                os.fsync(file.fileno())  # the checkpoint is about to go
        self._note(name, **outcome)
        for path in sorted(result.iterdir(), key=lambda path: path.name == _MODEL):
            shutil.rmtree(self.stage(name) / path.name, ignore_errors=True)
            path.replace(self.stage(name) / path.name)
        self._tidy(name)

    def _tidy(self, name: str) -> None:
        (self.stage(name) / CHECKPOINT).unlink(missing_ok=True)
        shutil.rmtree(self.work(name), ignore_errors=True)


def _made_of(recipe: Recipe, name: str) -> object:
    """All of the recipe that decides a stage's weights."""
    return [
        (
            recipe.seed,
            stage.model_dump(exclude=stage.ADJUSTABLE),
            [(each.name, each.kind, each.files, recipe.holds_out(each)) for each in speech],
            [recipe.language_of(each) for each in speech],
            (recipe.dev_share, recipe.test, recipe.test_share),
            [source.files for source in recipe.background if speech],
        )
        for stage in sorted(recipe.lineage(name), key=lambda stage: stage.name)
        for speech in [stage.reads(recipe.speech)]
    ]
