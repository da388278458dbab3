"""Each kind of stage has one writer: a module that puts the stage's own models into a pack."""

from importlib import import_module
from pathlib import Path
from typing import Literal, Protocol, cast

from jiboo.errors import JibooError
from jiboo.pack import Component, Pack
from jiboo.recogniser import Recogniser

Precision = Literal["int8", "fp16"]

# By name, so that an export loads only the libraries that its kind needs.
WRITERS = {
    "ctc": "jiboo_exporter.ctc_onnx",
    "head": "jiboo_exporter.head_onnx",
    "whisper": "jiboo_exporter.whisper_ct2",
    "pgca": "jiboo_exporter.pgca_onnx",
    "letters": "jiboo_exporter.letters_onnx",
}


class ExportError(JibooError):
    """A run cannot become a pack."""


class Writer(Protocol):
    def write(self, stage: Path, pack: Path, precision: Precision) -> dict[str, Component]:
        """Write the files into the folder `pack`, and return them by role, "recogniser" among them.

        Leave the licence of a trained component empty: it becomes that of the run's sources. The speech
        detector, the text models, the aligner and a CTC model's decoding weights are added afterwards.
        """

    def open_checkpoint(self, stage: Path, pack: Pack) -> Recogniser:
        """The finished pack's recogniser, with the float32 checkpoint in place of the exported model.

        All else (cutting, search, cleaning) must be the pack's own, so that a comparison of the two
        shows only what the export changed.
        """


def find_writer(kind: str) -> Writer:
    return cast(Writer, import_module(WRITERS[kind]))
