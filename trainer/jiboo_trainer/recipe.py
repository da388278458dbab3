"""A recipe: the TOML file that says what to learn from, and how."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from jiboo.ctc.search import Weights
from jiboo_trainer.errors import TrainingError

BUILT_IN = Path(__file__).parent / "recipes"
_NAME = r"^[\w-]+$"  # names become folders


def _refuse_unknown(given: Any, valid: Any, what: str = "key") -> None:
    for key in given:
        if key not in valid:
            nearest = difflib.get_close_matches(key, list(valid), n=1, cutoff=0)
            raise ValueError(f"unknown {what} '{key}'" + "".join(f"; did you mean '{k}'?" for k in nearest))


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            _refuse_unknown(given, cls.model_fields)
        return given


class Source(_Section):
    files: str  # relative to the data folder; may hold wildcards
    credit: str
    licence: str


class Speech(Source):
    name: str = Field(pattern=_NAME)
    kind: Literal["words", "sentences", "unlabelled", "foreign"]


class Text(Source):
    # A dictionary decides which readings a character has, and other text is held to them.
    dictionary: bool = False
    running: bool = True  # sentences, not a list of words
    weight: float = Field(0, ge=0)  # of a language model of its own, beside 1 for that of all text
    translation_weight: float = Field(0, ge=0)  # of each line, in the guide table and the translator


class Optimiser(_Section):
    steps: int = Field(gt=0)
    learning_rate: float = Field(gt=0)  # for pretrained layers
    head_learning_rate: float = Field(1e-3, gt=0)  # for new ones
    warm_up: float = Field(0.08, ge=0, le=1)  # a share of the steps
    weight_decay: float = Field(0.01, ge=0)
    evaluations: int = Field(4, gt=0)
    checkpoint_minutes: float = Field(5, ge=0)


class Stage(Optimiser):
    name: str = Field(pattern=_NAME)
    base: str  # a Whisper model's hub name or folder, or an earlier stage
    layers: int | None = Field(None, gt=0)
    frozen_layers: int = Field(0, ge=0)
    merge_after: int | None = Field(None, ge=0)  # later layers run at 25 steps a second, not Whisper's 50
    dropout: float = Field(0, ge=0, lt=1)
    shares: dict[str, float] = Field(min_length=1)  # of each speech set
    batch_seconds: float = Field(gt=0)
    teacher: str | None = None  # an earlier stage, which labels the unlabelled sets
    imitation: float = Field(0, ge=0)  # the weight of matching the teacher, step by step


class Recipe(_Section):
    version: Literal[1]
    name: str = Field(pattern=_NAME)
    seed: int = Field(0, ge=0)
    notes: str = ""  # for the model card
    dev: str
    ngram_order: int = Field(5, ge=2, le=8)
    ngrams: int = Field(700_000, gt=0)
    decoding: dict[str, float] = {}
    speech: list[Speech]
    background: list[Source] = []
    text: list[Text] = Field(min_length=1)
    stage: list[Stage] = Field(min_length=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _refuse_unknown(self.decoding, Weights._fields, "decoding weight")
        kinds = {speech.name: speech.kind for speech in self.speech}
        if len(kinds) < len(self.speech) or len({stage.name for stage in self.stage}) < len(self.stage):
            raise ValueError("two speech sets or two stages have the same name")
        if not any(text.translation_weight for text in self.text):
            raise ValueError("no text has a translation_weight, so there is nothing to learn Mandarin from")
        for number, stage in enumerate(self.stage):
            _refuse_unknown(stage.shares, kinds, "speech set")
            used = {kinds[name] for name in stage.shares}
            if min(stage.shares.values()) <= 0:
                raise ValueError(f"stage '{stage.name}' has a share that is not above zero")
            if "foreign" in used and not stage.imitation:
                raise ValueError(f"stage '{stage.name}' can learn from foreign speech only by imitation")
            if stage.teacher:
                _refuse_unknown([stage.teacher], [s.name for s in self.stage[:number]], "earlier stage")
            elif stage.imitation or "unlabelled" in used:
                raise ValueError(f"stage '{stage.name}' needs a teacher")
        return self

    @property
    def used_speech(self) -> list[Speech]:
        return [speech for speech in self.speech if any(speech.name in stage.shares for stage in self.stage)]

    @property
    def weights(self) -> Weights:
        return Weights(**self.decoding)


def find_recipe(name: str, beside: Path = Path()) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    if name in built_in:
        return built_in[name]
    if not (beside / name).is_file():
        raise TrainingError(
            f"{beside / name}: no such recipe file; built in are {', '.join(sorted(built_in))}"
        )
    return beside / name


def _settings(path: Path, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A recipe that `extends` another adds to its sources and replaces its other settings."""
    if path.resolve() in within:
        raise TrainingError(f"{path}: extends itself")
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise TrainingError(f"{path}: not UTF-8; save it as UTF-8") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise TrainingError(f"{path}: {error}") from error
    if "extends" not in given:
        return given
    inherited = _settings(find_recipe(str(given.pop("extends")), path.parent), (*within, path.resolve()))
    inherited.pop("notes", None)  # they describe the other recipe's pack
    for key in ("speech", "background", "text"):
        if isinstance(given.get(key), list) and isinstance(inherited.get(key), list):
            given[key] = inherited[key] + given[key]
    return inherited | given


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(_settings(path))
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise TrainingError(": ".join(filter(None, [str(path), place, cause]))) from error
