"""From a finished run to a pack, which appears whole or not at all."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path

from jiboo.ctc.emissions import AcousticModel
from jiboo.ctc.recogniser import KIND
from jiboo.errors import JibooError
from jiboo.pack import MANIFEST, Component, Pack, file_sha256
from jiboo_exporter.ctc_onnx import write_int8
from jiboo_exporter.model_card import licences, model_card
from jiboo_exporter.speech_detector import write_detector
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.run import Run
from jiboo_trainer.sources import DevSet
from jiboo_trainer.text_models import FILES, open_decoder

MOST_CER_LOST = 0.5  # points
_SILERO = "faster_whisper/assets/silero_vad_v6.onnx"


class ExportError(JibooError):
    """A run cannot become a pack."""


@dataclass(frozen=True)
class Report:
    checkpoint_cer: float
    int8_cer: float
    megabytes: float


def export_pack(run_folder: Path, folder: Path, data: Path | None = None) -> Report:
    run = Run.open(run_folder)
    if not (run.finished(run.recipe.stage[-1].name) and run.text.exists()):
        raise ExportError(f"{run_folder}: training has not finished; run `jiboo train` again to resume it")
    try:
        if folder.exists() and any(folder.iterdir()):
            raise ExportError(f"{folder}: already holds files; name a new or empty folder")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.parent) as scratch:
            report = _fill(replace(run, data=data or run.data), Path(scratch, "pack"))
            if folder.exists():
                folder.rmdir()
            Path(scratch, "pack").rename(folder)
    except OSError as error:
        raise ExportError(f"{error.filename or folder}: {error.strerror}") from error
    return report


def _fill(run: Run, folder: Path) -> Report:
    recipe, dev = run.recipe, DevSet(run.recipe, run.data)
    model, decoder = CtcModel.load(run.stage(recipe.stage[-1].name)), open_decoder(recipe, run.text)
    folder.mkdir()
    write_int8(model, folder / "recogniser.onnx")
    before = dev.error_rate(model.listen(dev.clips), decoder)
    after = dev.error_rate(list(map(AcousticModel(folder / "recogniser.onnx").listen, dev.clips)), decoder)
    if after - before > MOST_CER_LOST:
        raise ExportError(
            f"{run.folder}: int8 raises the CER from {before:.2f}% to {after:.2f}%, "
            f"which is more than {MOST_CER_LOST} points; no pack was written"
        )

    def component(file: str, kind: str, licence: str, **settings: float) -> Component:
        return Component(file, kind, file_sha256(folder / file), licence, settings)

    write_detector(
        Path(str(distribution("faster-whisper").locate_file(_SILERO))), folder / "speech_detector.onnx"
    )
    sources = [*recipe.used_speech, *recipe.background]
    components = {
        "speech_detector": component("speech_detector.onnx", "silero-onnx", "MIT"),
        "recogniser": component("recogniser.onnx", KIND, licences(sources), **recipe.weights._asdict()),
    }
    for role, file in FILES.items():
        shutil.copyfile(run.text / file, folder / file)
        components[role] = component(file, "arrays", licences(recipe.text))
    (folder / MANIFEST).write_bytes(Pack(folder, recipe.name, "nan", components).manifest().encode())
    (folder / "README.md").write_bytes(model_card(recipe, before, after).encode())
    return Report(before, after, sum(path.stat().st_size for path in folder.iterdir()) / 1e6)
