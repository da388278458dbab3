"""The settings of the stages that train Whisper, alone or with PGCA."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from jiboo_trainer.guides.pretrained import BERT, TRANSLATOR
from jiboo_trainer.stage import Layers, Speech, Stage, Transcribing


class TextStage(Transcribing):
    """A setting that is None is as the base has it."""

    LESSON = "jiboo_trainer.whisper.lesson"

    curriculum_seconds: float | None = Field(None, gt=0)  # the longest at first
    perturbation: float = Field(0, ge=0, le=1)  # the chance that a syllable is said in another accent
    listener: str = "starter"  # the CTC pack that finds syllables and labels unlabelled speech

    encoder: str | None = None  # a CTC stage or pack, whose Whisper encoder replaces the base's
    encoder_layers: Layers = None
    decoder_layers: Layers = None
    frozen_encoder: bool = False
    hearing: Literal["padded", "unpadded", "squeezed"] | None = None
    vocabulary: Literal["characters"] | None = None
    language_token: str | None = None  # which of Whisper's stands for a language other than Hokkien
    shared_sounds: bool = False
    dropout: float = Field(0, ge=0, lt=1)
    label_smoothing: float = Field(0, ge=0, lt=1)
    alignment: float = Field(0, ge=0)

    def models(self) -> list[str]:
        return [*super().models(), *([self.encoder] if self.encoder else [])]

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        super().check(earlier, speech)
        kinds = {speech[name].kind for name in self.shares}
        if "foreign" in kinds:
            raise ValueError(f"stage '{self.name}' has no text to learn from foreign speech")
        if "spliced" in kinds and not any(each.kind == "words" for each in speech.values()):
            raise ValueError(f"stage '{self.name}' needs a speech set of words to splice its sentences from")
        if (self.curriculum_seconds or 0) > self.longest_seconds:
            raise ValueError(f"stage '{self.name}' has a curriculum_seconds above its longest_seconds")
        if self.shared_sounds and not self.vocabulary and self.base not in earlier:
            raise ValueError(f"stage '{self.name}' needs vocabulary = \"characters\" for shared_sounds")
        for role, name, wanted in (
            ("base", self.base, ("whisper", "pgca")),
            ("teacher", self.teacher, ("whisper", "pgca")),
            ("encoder", self.encoder, ("ctc",)),
        ):
            if name and name in earlier and earlier[name].kind not in wanted:
                raise ValueError(f"stage '{self.name}' needs a {' or '.join(wanted)} stage as its {role}")


class WhisperStage(TextStage):
    kind: Literal["whisper"] = "whisper"
    divergence: float = Field(1, ge=0)  # the weights of the teacher's two losses, beside 1 for the text
    hidden: float = Field(1, ge=0)
    temperature: float = Field(2, gt=0)

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        super().check(earlier, speech)
        if self.teacher and self.vocabulary:
            raise ValueError(f"stage '{self.name}' takes its teacher's vocabulary, so cannot set one")


class PgcaStage(TextStage):
    kind: Literal["pgca"] = "pgca"
    languages: tuple[str, ...] = Field(("zh",), min_length=1)
    translator: str = TRANSLATOR  # for the languages that a corpus has no column for
    bert: str = BERT
    bert_layers: int | None = Field(None, ge=0)
    frozen_whisper: bool = True
    gated: bool = True
    sequential: bool = False
    shared_attention: bool = False
    pointing: bool = False  # the last block starts out able to find the guide word that fits the sound
    gate_penalty: float = Field(0, ge=0)
    guide_dropout: float = Field(0.1, ge=0, lt=1)
    guide_mismatch: float = Field(0.1, ge=0, lt=1)

    def check(self, earlier: Mapping[str, Stage], speech: Mapping[str, Speech]) -> None:
        super().check(earlier, speech)
        if self.teacher:
            raise ValueError(f"stage '{self.name}' is a PGCA stage, which takes no teacher")
        if len(set(self.languages)) < len(self.languages):
            raise ValueError(f"stage '{self.name}' names a language twice")
        if self.guide_dropout + self.guide_mismatch >= 1:
            raise ValueError(f"stage '{self.name}' drops or mismatches every guide")
        if self.pointing and not self.gated:
            raise ValueError(f"stage '{self.name}' needs gates for pointing")
        changes = ("encoder", "encoder_layers", "decoder_layers", "hearing", "vocabulary", "shared_sounds")
        if self.frozen_whisper and (changed := [key for key in changes if getattr(self, key)]):
            raise ValueError(f"stage '{self.name}' freezes Whisper, so cannot set {changed[0]}")
