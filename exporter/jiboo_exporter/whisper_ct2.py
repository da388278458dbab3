"""A Whisper stage as a CTranslate2 model."""

from pathlib import Path

from jiboo.languages import Language
from jiboo.pack import Component, Pack
from jiboo.pgca.search import TOKENS_PER_SECOND
from jiboo.recogniser import Floats, Recogniser
from jiboo.recognisers import TRAINED
from jiboo.whisper.engine import WEIGHTS
from jiboo.whisper.recogniser import WhisperRecogniser
from jiboo.whisper.trained import Settings
from jiboo.whisper.unaligned import UnalignedRecogniser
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
    hearing = model.padded, model.squeezed, model.longest_ms
    settings = Settings(model.prompt, *hearing, tokens_per_second=model.tokens_per_second)._asdict()
    if model.tokens_per_second == TOKENS_PER_SECOND:  # so that earlier releases can run the pack
        del settings["tokens_per_second"]
    files = (f"{_FOLDER}/{file.name}" for file in (pack / _FOLDER).iterdir())
    return {"recogniser": Component.of(pack, f"{_FOLDER}/{WEIGHTS}", TRAINED, "", settings, files, precision)}


def open_checkpoint(stage: Path, pack: Pack) -> Recogniser:
    writer = CheckpointWriter(stage, pack.component("recogniser").settings["beam"])
    return (
        WhisperRecogniser(writer, pack) if Language.of(pack).is_hokkien else UnalignedRecogniser(writer, pack)
    )


class CheckpointWriter:
    takes_guide = False

    def __init__(self, stage: Path, beam: int) -> None:
        self._model, self._beam = Transcriber.load(stage), beam
        self.longest_ms, self.padded = self._model.longest_ms, self._model.padded

    def write(self, samples: Floats, guide: str) -> Writing:
        """Without a score, which bears only on confidence."""
        return Writing(transcribe(self._model, [samples], beam=self._beam)[0], 0.0)
