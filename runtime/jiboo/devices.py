"""Where the recogniser runs."""

from dataclasses import dataclass, field
from typing import Any

from jiboo.errors import JibooError
from jiboo.pack import Pack


class DeviceError(JibooError):
    """A device that was asked for cannot be used."""


@dataclass(frozen=True)
class Device:
    kind: str = "cpu"  # or "cuda" or "tensorrt"
    index: int = 0
    compute_type: str = "int8"  # CTranslate2's
    note: str = field(default="", compare=False)  # for the user; empty if there was nothing to choose

    @property
    def ctranslate2(self) -> dict[str, Any]:
        """Keyword arguments for CTranslate2's models, and for faster-whisper's."""
        kind = "cpu" if self.kind == "cpu" else "cuda"
        return {"device": kind, "device_index": self.index, "compute_type": self.compute_type}


CPU = Device()


def choose(name: str, pack: Pack) -> Device:
    """The device for a pack's recogniser. Its aligner, and any other int8 ONNX model, stay on `CPU`."""
    if name not in ("auto", "cpu"):
        raise DeviceError(f"{name} cannot be used")
    return CPU
