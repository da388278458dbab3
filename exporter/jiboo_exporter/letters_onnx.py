"""The writer for letters stages: the model as ONNX, with its alphabet."""

from pathlib import Path

from jiboo.letters.recogniser import LetterRecogniser
from jiboo.pack import Component, Pack
from jiboo.recogniser import Floats, Recogniser
from jiboo_exporter.ctc_onnx import write_graph
from jiboo_exporter.writers import Precision
from jiboo_trainer.letters.model import LetterModel


def write(stage: Path, pack: Path, precision: Precision) -> dict[str, Component]:
    model = LetterModel.load(stage)
    settings = {"alphabet": model.alphabet, "step_ms": model.step_ms}
    return {"recogniser": write_graph(model, ["units"], pack, precision, settings)}


class _Checkpoint(LetterRecogniser):
    def __init__(self, stage: Path, pack: Pack) -> None:
        super().__init__(pack)
        self._checkpoint = LetterModel.load(stage)

    def listen(self, samples: Floats) -> Floats:
        return self._checkpoint.listen([samples])[0]


def open_checkpoint(stage: Path, pack: Pack) -> Recogniser:
    return _Checkpoint(stage, pack)
