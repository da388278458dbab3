"""The three networks of a PGCA pack, and the settings that they are run with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray
from onnxruntime import InferenceSession, OrtValue

from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo.devices import Device
from jiboo.features import FRAME_MS
from jiboo.onnx import open_session
from jiboo.pack import Pack
from jiboo.recognisers import too_new
from jiboo.whisper.writer import WINDOW_MS

READER = "guide_encoder"  # BERT's role in the pack
ENCODER = "pgca/encoder.onnx"
DECODER = "pgca/decoder.onnx"
TOKENIZER = "pgca/tokenizer.json"
READER_TOKENIZER = "guide_encoder/tokenizer.json"
FRAMES = range(FRAMES_PER_STEP, WINDOW_MS // FRAME_MS + 1, FRAMES_PER_STEP)
_GUIDE_TOKENS = range(2, 513)

Arrays = list[NDArray[Any]]
Network = Callable[[Sequence[Any]], Arrays]


@dataclass(frozen=True)
class Settings:
    languages: list[str]
    gates: list[list[float]]  # for each layer: each language's, and then the feed-forward network's
    prompt: list[int]
    end: int
    positions: int  # the most tokens that the decoder holds
    heads: int
    head_width: int
    bands: int
    padded: bool
    longest_ms: int
    beam: int

    @classmethod
    def of(cls, pack: Pack) -> Self:
        try:
            return cls(**pack.component("recogniser").settings)
        except TypeError as error:
            raise too_new(pack) from error


class Networks(NamedTuple):
    """Each takes and gives a flat list. Keys and values come in pairs, [rows, heads, steps, head width]."""

    # A guide's [1, tokens] ids to its states. Each text goes alone, so there is no padding to mask.
    reader: Network
    # [1, frames, bands] and each language's states to the memory: keys and values of the audio in each
    # layer, and then those of each layer's languages.
    encoder: Network
    # [rows, 1] tokens, the cache and the memory to [rows, vocabulary] logits, the longer cache, and each
    # language's [rows, layers, guide tokens] attention.
    decoder: Network
    # Moves the memory to where the decoder runs, so that it is not copied there at every step.
    settle: Callable[[Arrays], Sequence[Any]] = list

    @classmethod
    def open(cls, pack: Pack, device: Device) -> Self:
        states = {f"states_{number}": _GUIDE_TOKENS for number, _ in enumerate(Settings.of(pack).languages)}
        return cls(
            _network(open_session(pack.path(READER), device, {"ids": _GUIDE_TOKENS})),
            _network(open_session(pack.folder / ENCODER, device, {"mel": FRAMES, **states})),
            _network(open_session(pack.folder / DECODER, device)),
            list if device.kind == "cpu" else partial(_on_gpu, device.index),
        )


def _network(session: InferenceSession) -> Network:
    names = [given.name for given in session.get_inputs()]
    return lambda inputs: list(session.run(None, dict(zip(names, inputs, strict=True))))


def _on_gpu(index: int, arrays: Arrays) -> list[OrtValue]:
    return [OrtValue.ortvalue_from_numpy(array, "cuda", index) for array in arrays]
