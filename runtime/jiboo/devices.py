"""Where the recogniser runs: the device that the user names, or else the fastest that works."""

import argparse
import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from jiboo.errors import JibooError, UsageError

if TYPE_CHECKING:
    from jiboo.gpus import Gpu
    from jiboo.pack import Pack

ONNX_RUNTIME, CTRANSLATE2 = "onnxruntime", "ctranslate2"
_NAME = re.compile(r"auto|cpu|(?:cuda|tensorrt)(?::[0-9]{1,3})?")
_WORKING_MEMORY = 500_000_000  # bytes on the card, beside twice the weights


class DeviceError(JibooError):
    """A device that was asked for cannot be used."""


@dataclass(frozen=True)
class Device:
    kind: str = "cpu"  # or "cuda" or "tensorrt"
    index: int = 0
    compute_type: str = "int8"  # as CTranslate2 names them
    named: bool = True  # by the user, and so never to be exchanged for another
    stack: str = ""  # the card, driver and libraries, to which a TensorRT engine is tied
    note: str = field(default="", compare=False)  # for the user; empty if there was nothing to choose

    def __str__(self) -> str:
        return "cpu" if self.kind == "cpu" else f"{self.kind}:{self.index}"

    @property
    def ctranslate2(self) -> dict[str, Any]:
        """Keyword arguments for CTranslate2's models, and for faster-whisper's."""
        kind = "cpu" if self.kind == "cpu" else "cuda"
        return {"device": kind, "device_index": self.index, "compute_type": self.compute_type}


CPU = Device()


def add_argument(parser: "argparse._ActionsContainer", default: str | None = None) -> None:
    parser.add_argument(
        "--device",
        default=default,
        metavar="auto|cpu|cuda[:N]|tensorrt[:N]",
        help="where the recogniser runs (default: auto, which takes an NVIDIA GPU if one works)",
    )


def spelled(name: str) -> str:
    if not _NAME.fullmatch(tidy := str(name).strip().lower()):
        raise UsageError(f"there is no device called {name}; there are auto, cpu, cuda, cuda:N and tensorrt")
    return tidy


def choose(name: str, pack: "Pack") -> Device:
    """The device for a pack's recogniser. Its aligner, and any other int8 ONNX model, stay on `CPU`."""
    from jiboo import gpus

    if (name := spelled(name)) == "cpu":
        return CPU
    if name == "auto" and (gpus.hidden() or not (gpus.has_driver() or gpus.has_card())):
        return CPU
    recogniser = pack.component("recogniser")
    if "speech_translator" in pack.components:  # which is the slower by far
        from jiboo.whisper.borrowing import translator_folder

        recogniser = pack.component("speech_translator")
        recogniser = replace(recogniser, file=str(translator_folder(pack).absolute() / recogniser.file))
    engine = ONNX_RUNTIME if "onnx" in recogniser.kind else CTRANSLATE2
    if engine == ONNX_RUNTIME and recogniser.precision == "int8":
        why = f"the pack {pack.name} is int8 ONNX, which only the CPU runs; an fp16 export would use the GPU"
        if name == "auto":
            return replace(CPU, note=f"cpu: {why}")
        raise DeviceError(f"{name} cannot be used: {why}")
    try:
        if name == "auto":
            weights = sum((pack.folder / file).stat().st_size for file in recogniser.checksums)
            device = _fastest(engine, recogniser.precision, weights)
        else:
            kind, _, index = name.partition(":")
            device = tried(engine, kind, int(index or 0), recogniser.precision)
    except DeviceError as error:
        if name == "auto":
            return replace(CPU, note=f"cpu: there is a GPU, but {error}; see jiboo doctor")
        raise DeviceError(f"{name} cannot be used: {error}; see jiboo doctor") from error
    gpus.load_libraries("nvidia")
    return device


def cards() -> "list[Gpu]":
    from jiboo import gpus, probes

    if gpus.hidden():
        raise DeviceError("CUDA_VISIBLE_DEVICES hides every GPU")
    if not gpus.has_driver():
        raise DeviceError("NVIDIA's driver is not running" if gpus.has_card() else "there is no NVIDIA GPU")
    try:
        return [gpus.Gpu(**fields) for fields in probes.ask("driver")]
    except probes.ProbeError as error:
        raise DeviceError(f"NVIDIA's driver does not work: {error}") from error


def tried(engine: str, kind: str, index: int = 0, precision: str = "fp16") -> Device:
    """The device, once a small model has run on it in another process."""
    from jiboo import probes

    if (engine, kind) == (CTRANSLATE2, "tensorrt"):
        raise DeviceError("Whisper runs on CTranslate2, which has CUDA but no TensorRT")
    gpu = _card(index)
    try:
        found = probes.ask(engine, kind, str(index), precision)
    except probes.ProbeError as error:
        library = "ONNX Runtime" if engine == ONNX_RUNTIME else "CTranslate2"
        raise DeviceError(
            f"{library} cannot use {'CUDA' if kind == 'cuda' else 'TensorRT'}: {error}"
        ) from error
    stack = f"{gpu}, {found['versions']}"
    note = f"{kind}:{index}, {gpu.name}" + " (a model's first run builds its engine)" * (kind == "tensorrt")
    return Device(kind, index, found["compute_type"], stack=stack, note=note)


def _card(index: int) -> "Gpu":
    if index >= len(found := cards()):
        there = ", ".join(f"{number} ({gpu.name})" for number, gpu in enumerate(found))
        raise DeviceError(f"the driver lists no GPU {index}" + f", only {there}" * bool(there))
    return found[index]


def _fastest(engine: str, precision: str, weights: int) -> Device:
    gpu, needed = _card(0), 2 * weights + _WORKING_MEMORY
    if gpu.memory < needed:
        raise DeviceError(
            f"{gpu.name} has {gpu.memory / 1e9:.1f} GB, and this needs about {needed / 1e9:.1f} GB"
        )
    device = tried(engine, "cuda", 0, precision)
    if engine == ONNX_RUNTIME:
        try:
            device = tried(engine, "tensorrt", 0, precision)
        except DeviceError as error:
            device = replace(device, note=f"{device.note} ({error})")
    return replace(device, named=False)
