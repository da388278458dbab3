"""A recipe's run: a folder with the recipe, its text models and a folder for each stage."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.recogniser import SAMPLE_RATE
from jiboo.scoring import character_error_rate
from jiboo_trainer.recipe import Recipe, TrainingError
from jiboo_trainer.sound_bank import read_clip
from jiboo_trainer.tables import read_tables

_RECORD = "run.json"
_LONGEST_CLIP_S = 30  # Whisper's encoder has no positions beyond this


class DevSet:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        rows = read_tables(data, recipe.dev, "audio", "text")
        self.texts = [row["text"] for row in rows]
        self.clips = [read_clip(Path(row["audio"])) for row in rows]
        for row, clip in zip(rows, self.clips, strict=True):
            if len(clip) > _LONGEST_CLIP_S * SAMPLE_RATE:
                raise TrainingError(f"{row['audio']}: a dev clip may be {_LONGEST_CLIP_S} s long at most")

    def error_rate(self, emissions: list[Emissions], decoder: Decoder) -> float:
        with ThreadPoolExecutor() as pool:
            heard = [
                "".join(word.text for word in each.words) for each in pool.map(decoder.decode, emissions)
            ]
        return character_error_rate(zip(self.texts, heard, strict=True))


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    data: Path

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            record = json.loads((folder / _RECORD).read_text("utf-8"))
            return cls(folder, Recipe.model_validate(record["recipe"]), Path(record["data"]))
        except (OSError, ValueError, KeyError) as error:
            raise TrainingError(f"{folder}: not a folder that `jiboo train` made") from error

    def begin(self) -> None:
        """Record the recipe. An earlier recipe's work here is kept only if this one would do the same."""
        if self.folder.is_dir() and any(self.folder.iterdir()):
            earlier = self.open(self.folder).recipe
            begun = sum((self.folder / "stages" / stage.name).exists() for stage in earlier.stage)
            if begun and _acoustic(earlier, begun) != _acoustic(self.recipe, begun):
                raise TrainingError(f"{self.folder}: holds a run of a different recipe; name another --out")
            if _textual(earlier) != _textual(self.recipe):
                shutil.rmtree(self.text, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        record = {"version": 1, "data": str(self.data.resolve()), "recipe": self.recipe.model_dump()}
        (self.folder / _RECORD).write_text(json.dumps(record, indent=2), "utf-8")

    @property
    def text(self) -> Path:
        return self.folder / "text"

    def stage(self, name: str) -> Path:
        return self.folder / "stages" / name

    def finished(self, name: str) -> bool:
        return (self.stage(name) / "model.json").exists()


def _acoustic(recipe: Recipe, stages: int) -> object:
    sources = [source.files for source in (*recipe.speech, *recipe.background)]
    settings = [
        stage.model_dump(exclude={"evaluations", "checkpoint_minutes"}) for stage in recipe.stage[:stages]
    ]
    return recipe.seed, sources, settings


def _textual(recipe: Recipe) -> object:
    return recipe.text, recipe.ngram_order, recipe.ngrams
