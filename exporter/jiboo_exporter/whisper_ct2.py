"""A Whisper stage as a CTranslate2 model."""

from pathlib import Path

from jiboo.pack import Component, Pack
from jiboo.recogniser import Floats, Recogniser
from jiboo.recognisers import TRAINED
from jiboo.whisper.engine import WEIGHTS
from jiboo.whisper.recogniser import WhisperRecogniser
from jiboo.whisper.trained import Settings
from jiboo.whisper.writer import Writing
from jiboo_exporter.centring import centre
from jiboo_exporter.conversion import convert
from jiboo_exporter.writers import Precision
from jiboo_trainer.whisper.decoding import transcribe
from jiboo_trainer.whisper.model import Transcriber

_FOLDER = "whisper"


def write(stage: Path, pack: Path, precision: Precision) -> dict[str, Component]:
    model = centre(Transcriber.load(stage))
    convert(model.whisper, model.tokenizer, pack / _FOLDER, precision)
    settings = Settings(model.prompt, model.padded, model.squeezed, model.longest_ms)._asdict()
    files = (f"{_FOLDER}/{file.name}" for file in (pack / _FOLDER).iterdir())
    return {"recogniser": Component.of(pack, f"{_FOLDER}/{WEIGHTS}", TRAINED, "", settings, files, precision)}


def open_checkpoint(stage: Path, pack: Pack) -> Recogniser:
    return WhisperRecogniser(CheckpointWriter(stage, pack.component("recogniser").settings["beam"]), pack)


class CheckpointWriter:
    takes_guide = False

    def __init__(self, stage: Path, beam: int) -> None:
        self._model, self._beam = Transcriber.load(stage), beam
        self.longest_ms, self.padded = self._model.longest_ms, self._model.padded

    def write(self, samples: Floats, guide: str) -> Writing:
        """Without a score, which bears only on confidence."""
        return Writing(transcribe(self._model, [samples], beam=self._beam)[0], 0.0)
