"""What the sections of a recipe have in common, and the settings from which each kind of stage derives."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    WrapValidator,
    model_validator,
)

from jiboo.errors import no_such

NAME = r"^[\w-]+$"  # names become folders

_Beta = Annotated[float, Field(ge=0, lt=1)]
SpeechKind = Literal["words", "sentences", "transcribed", "spliced", "unlabelled", "foreign", "mandarin"]


def refuse_unknown(given: Iterable[str], valid: Collection[str], what: str = "setting") -> None:
    for key in given:
        if key not in valid:
            raise ValueError(no_such(what, key, valid))


def _rising(given: Any, parse: Callable[[Any], Any]) -> Any:
    with suppress(ValidationError):
        layers = parse(given)
        if not isinstance(layers, tuple) or (layers and list(layers) == sorted(set(layers))):
            return layers
    raise ValueError("layers is a number above 0, or a list of rising numbers such as [1, 2, 4, 6]")


# How many to keep, or which, counted from 1.
Layers = Annotated[PositiveInt | tuple[PositiveInt, ...] | None, WrapValidator(_rising)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            refuse_unknown(given, cls.model_fields)
        return given


class Source(Section):
    files: str = Field(min_length=1)  # relative to the data folder; may hold wildcards
    credit: str = "not stated"
    licence: str = "terms not stated"


class Speech(Source):
    name: str = Field(pattern=NAME)
    kind: SpeechKind = "transcribed"
    tolerance: float | None = Field(None, ge=0, lt=1)  # the share of bad rows that may be left out
    language: str | None = None  # a code or an orthography's file, if it is not the recipe's
    control: bool = False  # a source that is unrelated to the recipe's language


class Optimiser(Section):
    steps: int = Field(gt=0)
    accumulation: int = Field(1, gt=0)  # batches in a step, over all processes
    learning_rate: float = Field(gt=0)  # for pretrained layers
    head_learning_rate: float = Field(1e-3, gt=0)  # for new ones
    warm_up: float = Field(0.08, ge=0)  # a share of the steps or, above 1, a number of them
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    decay: float = Field(0.8, gt=0, le=1)  # the last share of the steps, in which the rate falls
    weight_decay: float = Field(0.01, ge=0)
    betas: tuple[_Beta, _Beta] = (0.9, 0.98)
    clipping: float = Field(1, ge=0)  # of the gradient's norm; 0 for none
    evaluations: int = Field(4, ge=0)
    evaluate_every: int | None = Field(None, gt=0)  # steps, in place of a number of evaluations
    patience: int | None = Field(None, gt=0)  # evaluations in a row without a better CER
    dev_clips: int | None = Field(None, gt=0)
    checkpoint_minutes: float = Field(5, ge=0)


class Stage(Optimiser):
    """A kind narrows `kind` to its own name, and is listed in `recipe.KINDS`. Its module has no torch."""

    LESSON: ClassVar[str]  # the module with `prepare(stage, materials, seed) -> loop.Lesson`
    # The settings that may change once a stage has begun.
    ADJUSTABLE: ClassVar[set[str]] = {
        "evaluations",
        "evaluate_every",
        "patience",
        "dev_clips",
        "checkpoint_minutes",
    }

    kind: str
    name: str = Field(pattern=NAME)
    base: str = Field(min_length=1)  # an earlier stage, a folder or a hub name
    teacher: str | None = None  # the same, or a pack
    shares: dict[str, PositiveFloat] = {}  # of each speech set
    seed: int | None = Field(None, ge=0)  # in place of one from the recipe's

    def check(self, earlier: Mapping[str, "Stage"], speech: Mapping[str, Speech]) -> None:
        """Raise ValueError for what does not fit the recipe. Every name in `shares` is in `speech`."""

    def models(self) -> list[str]:
        """What the stage learns from. Those that are earlier stages are trained first."""
        return [self.base, *([self.teacher] if self.teacher else [])]

    def reads(self, speech: Iterable[Speech]) -> list[Speech]:
        """The speech sets that it needs. With none, it leaves all of the recipe's data unread."""
        speech = list(speech)
        splices = any(each.kind == "spliced" and each.name in self.shares for each in speech)
        return [each for each in speech if each.name in self.shares or (splices and each.kind == "words")]


class Batched(Stage):
    """A stage whose batches are of whole utterances, so that its length can be given in epochs."""

    shares: dict[str, PositiveFloat] = Field(min_length=1)  # with `epochs`, how often a set is in each
    hours: dict[str, PositiveFloat] = {}  # the most that is taken of a speech set
    batch: int = Field(gt=0)  # utterances
    steps: int = Field(0, ge=0)  # with `epochs`, `Materials.pace` counts them
    epochs: float | None = Field(None, gt=0)
    longest_seconds: float = Field(10, ge=1, le=30)

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if bool(self.steps) == bool(self.epochs):
            raise ValueError("give its length either in steps or in epochs")
        refuse_unknown(self.hours, self.shares, "share")
        return self


class Transcribing(Batched):
    """A stage that learns to write its utterances' text."""

    augmentation: float = Field(0, ge=0, le=1)  # the share of utterances in a new voice, pace and room
    best_by: Literal["cer", "wer"] = "cer"
    aligner: str | None = None  # a letter model, which finds the recordings that do not match their text

    def models(self) -> list[str]:
        return [*super().models(), *([self.aligner] if self.aligner else [])]

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        if (aligner := earlier.get(self.aligner or "")) and aligner.kind != "letters":
            raise ValueError(f"stage '{self.name}' needs a letters stage as its aligner")
