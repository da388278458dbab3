"""Lines of text in a small image, by the PP-OCR models that come with RapidOCR.

Only its model files are used. Its own code downloads any file that it misses, and scales a strip up
until finding the text costs many times what reading it does.
"""

import hashlib
import threading
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import cv2
import numpy as np
import onnxruntime

from jiboo.errors import JibooError
from jiboo.journal import Journal
from jiboo.onnx import open_session
from jiboo.picture.box import Box
from jiboo.picture.frames import Grey
from jiboo.recogniser import Floats

TEXT_ROWS = 24  # the height that callers scale characters to

_DETECTOR_GRID = 32
_DETECTOR_SCALE = 0.8
_LIKELY = 0.3
_UNSHRINK = 1.5  # the detector marks only the core of a line
_READER_ROWS = 48

# Files that are read at once share the models, whose memory still goes back when none is being read.
_in_use: WeakValueDictionary[str, onnxruntime.InferenceSession] = WeakValueDictionary()
_opening = threading.Lock()


class Line(NamedTuple):
    box: Box
    text: str
    confidence: float


def resized(grey: Grey, width: float, height: float) -> Grey:
    size = max(1, round(width)), max(1, round(height))
    while grey.shape[0] >= 2 * size[1] and grey.shape[1] >= 2 * size[0]:  # halving has a fast path
        even = grey[: grey.shape[0] & ~1, : grey.shape[1] & ~1]
        grey = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR))


class Ocr:
    """Each model is loaded when it is first needed."""

    @cached_property
    def _detector(self) -> onnxruntime.InferenceSession:
        return _model("PP-OCRv6_det_small.onnx")

    @cached_property
    def _reader(self) -> onnxruntime.InferenceSession:
        return _model("PP-OCRv6_rec_small.onnx")

    @cached_property
    def _alphabet(self) -> list[str]:
        listed = self._reader.get_modelmeta().custom_metadata_map["character"]
        return ["", *listed.removesuffix("\n").split("\n"), " "]

    def boxes(self, grey: Grey) -> list[Box]:
        height, width = grey.shape
        rows, columns = (
            max(1, round(n * _DETECTOR_SCALE / _DETECTOR_GRID)) * _DETECTOR_GRID for n in grey.shape
        )
        chance = _run(self._detector, resized(grey, columns, rows))[0]
        _, _, cores, _ = cv2.connectedComponentsWithStats((chance > _LIKELY).astype(np.uint8))
        across, down = width / columns, height / rows
        found = []
        for left, top, wide, tall in cores[1:, :4] * (across, down, across, down):
            grown = _UNSHRINK * wide * tall / (2 * (wide + tall))
            edges = left - grown, top - grown, left + wide + grown, top + tall + grown
            found.append(Box(*map(float, np.clip(edges, 0, (width, height, width, height)))))
        return found

    def read(self, grey: Grey, box: Box) -> Line:
        crop = grey[box.window()]
        width = max(_READER_ROWS, crop.shape[1] * _READER_ROWS / crop.shape[0])
        chances = _run(self._reader, resized(crop, width, _READER_ROWS))
        best = chances.argmax(axis=1)
        steps = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))
        text = "".join(self._alphabet[index] for index in best[steps])
        return Line(box, text.strip(), float(chances[steps, best[steps]].mean()) if len(steps) else 0)


class JournalledOcr(Ocr):
    """Does not look again at an image that an interrupted run had read."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def boxes(self, grey: Grey) -> list[Box]:
        return self._journal.remembered(_key("boxes", grey), list[Box], partial(super().boxes, grey))

    def read(self, grey: Grey, box: Box) -> Line:
        return self._journal.remembered(_key(f"line {box[:]}", grey), Line, partial(super().read, grey, box))


def _key(question: str, grey: Grey) -> str:
    return hashlib.sha256(f"{question} {grey.shape}".encode() + grey.tobytes()).hexdigest()[:24]


def _model(name: str) -> onnxruntime.InferenceSession:
    package = find_spec("rapidocr")
    path = Path(package.origin).with_name("models") / name if package and package.origin else None
    if path is None or not path.is_file():
        raise JibooError(f"RapidOCR's {name} is missing, so the picture cannot be read; install Jiboo again")
    with _opening:
        session = _in_use.get(name) or open_session(path)
        _in_use[name] = session
    return session


def _run(model: onnxruntime.InferenceSession, grey: Grey) -> Floats:
    planes = np.repeat(grey[None, None].astype(np.float32) / 127.5 - 1, 3, axis=1)
    result: Floats = model.run(None, {"x": planes})[0][0]
    return result
