"""The settings of a stage that trains a CTC model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator

from jiboo_trainer.stage import Speech, Stage


class CtcStage(Stage):
    LESSON = "jiboo_trainer.ctc_lesson"

    kind: Literal["ctc"] = "ctc"
    layers: PositiveInt | tuple[PositiveInt, ...] | None = None  # how many, or which, counted from 1
    frozen_layers: int = Field(0, ge=0)
    merge_after: int | None = Field(None, ge=0)  # later layers run at 25 steps a second, not 50
    dropout: float = Field(0, ge=0, lt=1)
    shares: dict[str, PositiveFloat] = Field(min_length=1)
    batch_seconds: float = Field(gt=0)
    imitation: float = Field(0, ge=0)  # the weight of matching the teacher, step by step
    teacher_labels: bool = True  # without, unlabelled speech is learnt by imitation alone

    @field_validator("layers", mode="wrap")
    @classmethod
    def _in_order(cls, given: Any, parse: Callable[[Any], Any]) -> Any:
        with suppress(ValidationError):  # which would complain once for each form
            layers = parse(given)
            if not isinstance(layers, tuple) or (layers and list(layers) == sorted(set(layers))):
                return layers
        raise ValueError("layers is a number above 0, or a list of rising numbers such as [1, 2, 4, 6]")

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        used = {speech[name].kind for name in self.shares}
        if "spliced" in used:
            raise ValueError(f"stage '{self.name}' splices words itself, and cannot use a spliced set")
        if "unlabelled" in used and not (self.teacher_labels or self.imitation):
            raise ValueError(f"stage '{self.name}' needs teacher_labels or imitation for unlabelled speech")
        if self.imitation and earlier.get(self.teacher or "", self).kind != self.kind:
            raise ValueError(self.cannot_imitate())
        if "foreign" in used and not self.imitation:
            raise ValueError(f"stage '{self.name}' can learn from foreign speech only by imitation")
        if not self.teacher and (self.imitation or "unlabelled" in used):
            raise ValueError(f"stage '{self.name}' needs a teacher")

    def cannot_imitate(self) -> str:
        return f"stage '{self.name}' can imitate only a CTC model; {self.teacher} can give it labels"
