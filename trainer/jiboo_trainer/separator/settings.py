"""The settings of a stage that trains a separator."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, PositiveFloat

from jiboo_trainer.stage import Speech, Stage

NEW = "new"  # as a base: weights drawn at random


class SeparatorStage(Stage):
    LESSON = "jiboo_trainer.separator.lesson"

    kind: Literal["separator"] = "separator"
    base: str = Field(NEW, min_length=1)
    teacher: str = "starter"  # the recogniser that it is to help
    shares: dict[str, PositiveFloat] = Field(min_length=1)
    batch: int = Field(4, gt=0)  # rows
    row_seconds: float = Field(3, ge=1, le=14)
    channels: int = Field(160, ge=8)  # these two shape a new model
    depth: int = Field(2, gt=0)
    imitation: float = Field(0, ge=0)  # the weight of the teacher hearing what it hears in clean speech

    def models(self) -> list[str]:
        return [*[self.base] * (self.base != NEW), self.teacher]

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        if any(speech[name].kind == "spliced" for name in self.shares):
            raise ValueError(f"stage '{self.name}' needs recordings, and cannot use a spliced set")
        if self.base != NEW and getattr(earlier.get(self.base), "kind", None) != self.kind:
            raise ValueError(f"stage '{self.name}' starts from \"{NEW}\" or from an earlier separator stage")
        if earlier.get(self.teacher, None) and earlier[self.teacher].kind != "ctc":
            raise ValueError(f"stage '{self.name}' needs a CTC model as its teacher")
