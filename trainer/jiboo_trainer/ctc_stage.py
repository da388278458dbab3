"""The settings of a stage that trains a CTC model."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, PositiveFloat

from jiboo_trainer.stage import Speech, Stage


class CtcStage(Stage):
    LESSON = "jiboo_trainer.ctc_lesson"

    kind: Literal["ctc"] = "ctc"
    layers: int | None = Field(None, gt=0)
    frozen_layers: int = Field(0, ge=0)
    merge_after: int | None = Field(None, ge=0)  # later layers run at 25 steps a second, not Whisper's 50
    dropout: float = Field(0, ge=0, lt=1)
    shares: dict[str, PositiveFloat] = Field(min_length=1)
    batch_seconds: float = Field(gt=0)
    imitation: float = Field(0, ge=0)  # the weight of matching the teacher, step by step

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        used = {speech[name].kind for name in self.shares}
        if "foreign" in used and not self.imitation:
            raise ValueError(f"stage '{self.name}' can learn from foreign speech only by imitation")
        if not self.teacher and (self.imitation or "unlabelled" in used):
            raise ValueError(f"stage '{self.name}' needs a teacher")
