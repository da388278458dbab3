"""Whom a CTC stage can learn from. Any teacher gives labels, and one that is a CTC model can be imitated."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from torch import Tensor

from jiboo import store
from jiboo.ctc.emissions import LONGEST_STEPS, STEP_MS, AcousticModel, Emissions
from jiboo.ctc.recogniser import KIND
from jiboo.devices import CPU, Device
from jiboo.large.encoder import Encoder
from jiboo.large.opening import ENCODER, encoder_of, with_whisper
from jiboo.pack import MANIFEST, Pack
from jiboo.recogniser import SAMPLES_PER_MS, Floats, GuideCue, Recogniser, Span
from jiboo.recognisers import HEAD, open_recogniser
from jiboo.whisper import sources
from jiboo.wording import running_text
from jiboo_trainer import ctc_graph
from jiboo_trainer.corpora import MANDARIN
from jiboo_trainer.ctc_model import CtcModel, Outputs
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.head_model import Head
from jiboo_trainer.whisper.model import Transcriber


def stage_kind(folder: Path) -> str | None:
    """Of a finished stage's folder."""
    try:
        return str(json.loads((folder / "model.json").read_bytes()).get("kind", "ctc"))
    except (OSError, ValueError, AttributeError):
        return None


class PackedModel:
    """A pack's int8 model in the place of a `CtcModel`. On a processor it is about three times as fast."""

    def __init__(self, pack: Pack) -> None:
        graph = onnx.load(pack.path("recogniser"))
        self.width = ctc_graph.reveal_hidden(graph)
        with TemporaryDirectory() as folder:
            onnx.save(graph, Path(folder, "teacher.onnx"))
            self._model = AcousticModel(Path(folder, "teacher.onnx"))
        self.bands = self._model.bands

    def __call__(self, inputs: Tensor) -> Outputs:
        rows = [self._model.run(row, None) for row in inputs.numpy()]
        return Outputs(*(torch.from_numpy(np.stack(output)) for output in zip(*rows, strict=True)))

    def listen(self, clips: list[Floats]) -> list[Emissions]:
        return list(map(self._model.listen, clips))


def head_pack(name: str) -> Pack | None:
    """None unless that is a pack with a head. Its Whisper must be here, unless it is our own large tier."""
    if not ((folder := store.find(name)) / MANIFEST).exists():
        return None
    if (pack := Pack.open(folder)).component("recogniser").kind != HEAD:
        return None
    with_whisper(pack, may_download=folder == store.LARGE_FOLDER)
    return pack


def trained_head(name: str) -> Head | None:
    """None unless that is a head stage, or a pack with a head."""
    if pack := head_pack(name):
        head = Head.from_pack(pack)
        head.settings[ENCODER] = encoder_of(pack)  # its graph names one too, which nothing has checked
        return head
    return Head.load(folder) if stage_kind(folder := store.find(name)) == Head.KIND else None


def open_encoder(name: str, device: torch.device) -> Encoder:
    where = Device("cuda", device.index or 0, "auto") if device.type == "cuda" else CPU
    return Encoder(sources.from_hub(name), where, torch.get_num_threads())


class HeadedEncoder:
    def __init__(self, head: Head, device: torch.device) -> None:
        self._head, self._encoder = head, open_encoder(head.settings["encoder"], device)

    def listen(self, clips: list[Floats]) -> list[Emissions]:
        return list(map(self._head.emissions, self._encoder.states(clips)))


class Teacher:
    """A stage of any kind, or a pack. Its models are loaded when they are first needed."""

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        self._folder, self._device, self._dtype = store.find(name), device, dtype
        self._pack = Pack.open(self._folder) if (self._folder / MANIFEST).exists() else None
        kind = self._pack.component("recogniser").kind if self._pack else stage_kind(self._folder)
        if not kind:
            raise TrainingError(f"{name}: a teacher is an earlier stage, a finished stage's folder or a pack")
        self.is_ctc = kind in ("ctc", KIND)
        self.hears_sounds = self.is_ctc or kind in (Head.KIND, HEAD)

    @cached_property
    def listener(self) -> CtcModel | PackedModel | HeadedEncoder:
        """Of one that `hears_sounds`."""
        head = None if self.is_ctc else trained_head(str(self._folder))
        return HeadedEncoder(head, self._device) if head else self.model

    @cached_property
    def model(self) -> CtcModel | PackedModel:
        """Of one that `is_ctc`."""
        pack = self._pack
        if pack and self._device.type == "cpu" and pack.component("recogniser").precision == "int8":
            return PackedModel(pack)
        model = CtcModel.from_pack(pack) if pack else CtcModel.load(self._folder)
        return model.to(self._device, self._dtype).requires_grad_(False)

    @cached_property
    def _writer(self) -> Transcriber | Recogniser:
        return open_recogniser(self._pack) if self._pack else Transcriber.load(self._folder).to(self._device)

    @property
    def longest_ms(self) -> int:
        """Of a clip that it can label."""
        if self.hears_sounds or self._pack:
            return LONGEST_STEPS * STEP_MS
        return int(json.loads((self._folder / "model.json").read_bytes())["longest_ms"])

    def write(self, clips: Sequence[Floats], guides: Sequence[Mapping[str, str]]) -> list[str]:
        """Each clip's guide has its translations by language, or is empty."""
        if isinstance(self._writer, Transcriber):
            return self._writer.transcribe(clips, guides)
        cues = [
            guide_cues(len(clip) // SAMPLES_PER_MS, guide) for clip, guide in zip(clips, guides, strict=True)
        ]
        heard = self._writer.recognise([Span(0, clip) for clip in clips], cues)
        return [running_text(each.words) for each in heard]


def guide_cues(length_ms: int, translations: Mapping[str, str]) -> list[GuideCue]:
    text = translations.get(MANDARIN)
    return [GuideCue(0, length_ms, text)] if text else []
