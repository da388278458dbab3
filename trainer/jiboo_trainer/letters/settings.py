"""The settings of the stages that train a letter model, or pre-train its encoder."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from jiboo_trainer.stage import Batched, Layers, Speech, Stage, Transcribing


class LetterStage(Transcribing):
    LESSON = "jiboo_trainer.letters.lesson"

    kind: Literal["letters"] = "letters"
    layers: Layers = None
    frozen_layers: int = Field(0, ge=0)
    merge_after: int | None = Field(None, ge=0)  # later layers, and the letters, come at 25 steps a second
    dropout: float = Field(0, ge=0, lt=1)
    time_masking: float = Field(0, ge=0, lt=1)  # the share of the encoder's states that are hidden
    new_adapters: bool = False  # MMS's start afresh
    adapters_only: bool = False
    language_tokens: bool = False  # before each transcript

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        if self.teacher:
            raise ValueError(f"stage '{self.name}' is a letters stage, which takes no teacher")
        super().check(earlier, speech)


class PretrainingStage(Batched):
    """wav2vec 2.0's own objective. The defaults are those of its paper, with the temperature at its floor."""

    LESSON = "jiboo_trainer.letters.pretraining"

    kind: Literal["pretraining"] = "pretraining"
    evaluations: Literal[0] = 0  # it writes nothing that could be scored
    time_masking: float = Field(0.65, gt=0, le=1)  # before the spans overlap
    distractors: int = Field(100, gt=0)
    diversity: float = Field(0.1, ge=0)  # the weight of using the whole codebook
    gumbel_temperature: float = Field(0.5, gt=0)

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        if self.teacher:
            raise ValueError(f"stage '{self.name}' is a pretraining stage, which takes no teacher")
        if any(speech[name].kind == "spliced" for name in self.shares):
            raise ValueError(f"stage '{self.name}' needs recordings, which a spliced set lacks")
        if earlier.get(self.base, self).kind != self.kind:
            raise ValueError(f"stage '{self.name}' needs a quantiser, which stage '{self.base}' has dropped")
