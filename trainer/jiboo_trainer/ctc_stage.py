"""The settings of a stage that trains a CTC model, whole or as a head on a stock Whisper's encoder."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, PositiveFloat

from jiboo_trainer.stage import Layers, Speech, Stage, refuse_unknown


class SplicingStage(Stage):
    """A stage that learns Hokkien's sounds from clips that it splices itself."""

    shares: dict[str, PositiveFloat] = Field(min_length=1)
    labellers: dict[str, str] = Field({})  # by speech set, a model that labels it in place of the teacher

    def models(self) -> list[str]:
        return [*super().models(), *self.labellers.values()]

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        refuse_unknown(self.labellers, self.shares, "share")
        used = {speech[name].kind for name in self.shares}
        if "spliced" in used:
            raise ValueError(f"stage '{self.name}' splices words itself, and cannot use a spliced set")
        unlabelled = {name for name in self.shares if speech[name].kind in ("unlabelled", "foreign")}
        if not self.teacher and unlabelled - self.labellers.keys():
            raise ValueError(f"stage '{self.name}' needs a teacher")


class HeadStage(SplicingStage):
    LESSON = "jiboo_trainer.head_lesson"

    kind: Literal["head"] = "head"
    windows: int = Field(gt=0)  # of 30 seconds, each encoded once and learnt from many times
    batch: int = Field(2, gt=0)  # windows
    width: int = Field(256, ge=8)  # these two shape a new head
    depth: int = Field(2, ge=0)
    dropout: float = Field(0.3, ge=0, lt=1)


class CtcStage(SplicingStage):
    LESSON = "jiboo_trainer.ctc_lesson"

    kind: Literal["ctc"] = "ctc"
    layers: Layers = None
    frozen_layers: int = Field(0, ge=0)
    merge_after: int | None = Field(None, ge=0)  # later layers run at 25 steps a second, not 50
    dropout: float = Field(0, ge=0, lt=1)
    batch_seconds: float = Field(gt=0)
    imitation: float = Field(0, ge=0)  # the weight of matching the teacher, step by step
    teacher_labels: bool = True  # without, unlabelled speech is learnt by imitation alone
    average: tuple[str, ...] = ()  # stages that it descends from, whose weights are averaged with its result

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        super().check(earlier, speech)
        alike, stage = [], self
        while not (stage.layers or stage.merge_after is not None) and isinstance(
            base := earlier.get(stage.base), CtcStage
        ):
            alike.append((stage := base).name)
        if unlike := [name for name in self.average if name not in alike]:
            raise ValueError(
                f"stage '{self.name}' can average only stages that it descends from with the same layers, "
                f"and '{unlike[0]}' is none"
            )
        if any(speech[name].kind == "unlabelled" for name in self.shares) and not (
            self.teacher_labels or self.imitation
        ):
            raise ValueError(f"stage '{self.name}' needs teacher_labels or imitation for unlabelled speech")
        if self.imitation and earlier.get(self.teacher or "", self).kind != self.kind:
            raise ValueError(self.cannot_imitate())
        if self.imitation and not self.teacher:
            raise ValueError(f"stage '{self.name}' needs a teacher")

    def cannot_imitate(self) -> str:
        return f"stage '{self.name}' can imitate only a CTC model; {self.teacher} can give it labels"
