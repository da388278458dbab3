"""From a finished stage to a pack, which appears whole or not at all."""

import shutil
import tempfile
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING

from jiboo.ctc.recogniser import KIND
from jiboo.errors import UsageError, no_such
from jiboo.pack import CARD, MANIFEST, Component, Pack
from jiboo.recognisers import HEAD
from jiboo.separation import ROLE
from jiboo_exporter import licences
from jiboo_exporter.comparison import MOST_CER_LOST, Comparison, compare
from jiboo_exporter.model_card import model_card, separator_card
from jiboo_exporter.provenance import Provenance
from jiboo_exporter.speech_detector import write_detector
from jiboo_exporter.spelling import spelling_components
from jiboo_exporter.writers import ExportError, Precision, find_writer
from jiboo_trainer.evaluation.wording import rate_text, with_interval
from jiboo_trainer.materials import text_models
from jiboo_trainer.progress import Reporter
from jiboo_trainer.run import Run
from jiboo_trainer.sources import DevSet, Sources
from jiboo_trainer.stage import Stage
from jiboo_trainer.text_models import FILES, MANDARIN_FILES

if TYPE_CHECKING:
    from jiboo_exporter.separator_onnx import Check

MOST_COMPARED = 1000  # dev clips
_SILERO = "faster_whisper/assets/silero_vad_v6.onnx"


def export_pack(
    run_folder: Path,
    folder: Path,
    data: Path | None = None,
    stage: str | None = None,
    precision: Precision = "int8",
) -> "Comparison | Check":
    run = Run.open(run_folder)
    origin = Provenance(replace(run, data=data or run.data), _finished(run, stage))
    try:
        if folder.exists() and any(folder.iterdir()):
            raise ExportError(f"{folder}: already holds files; name a new or empty folder")
        (place := folder.resolve()).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=place.parent) as scratch:
            (made := Path(scratch, "pack")).mkdir()
            separates = origin.stage.kind == "separator"
            comparison = _fill_separator(origin, made) if separates else _fill(origin, made, precision)
            if place.exists():
                place.rmdir()
            made.rename(place)
    except OSError as error:
        raise ExportError(f"{error.filename or folder}: {error.strerror or error}") from error
    return comparison


def _finished(run: Run, name: str | None) -> Stage:
    stages = run.recipe.stages
    if (name := name or run.recipe.stage[-1].name) not in stages:
        raise UsageError(f"{run.folder}: {no_such('stage', name, stages)}")
    if stages[name].kind == "pretraining":
        raise ExportError(f"{run.folder}: stage '{name}' writes no text; export one that was trained from it")
    if not run.finished(name):
        others = " or ".join(f"--stage {other}" for other in stages if run.finished(other))
        raise ExportError(
            f"{run.folder}: training has not finished stage '{name}'; run `jiboo train` again to resume it"
            + f", or export {others}" * bool(others)
        )
    return stages[name]


def _fill(origin: Provenance, folder: Path, precision: Precision) -> Comparison:
    run, name, reporter = origin.run, origin.stage.name, Reporter(None)
    sources, stage = Sources(run.recipe, run.data), run.stage(name)
    dev = DevSet(run.recipe, run.data, MOST_COMPARED, sources, run.recipe.written_by(origin.stage))
    writer = find_writer(origin.stage.kind)
    reporter.say(f"Writing stage '{name}' in {precision}")
    components = {"speech_detector": _detector(folder)}
    for role, component in writer.write(stage, folder, precision).items():
        components[role] = replace(component, licence=component.licence or origin.licence)

    inherited = _add_text_models(run, components, folder, reporter) if run.recipe.has_lexicon else []
    if dev.orthography:
        components |= spelling_components(origin, components["recogniser"], folder, sources, dev, reporter)

    language = dev.orthography.code if dev.orthography else "nan"
    pack = _listed(origin, folder, language, components, "-fp16" * (precision == "fp16"))
    comparison = compare(writer, stage, pack, precision, dev, reporter)
    _refuse_loss(run, comparison)
    (folder / CARD).write_bytes(model_card(pack, origin, comparison, inherited).encode(errors="replace"))
    return comparison


def _fill_separator(origin: Provenance, folder: Path) -> "Check":
    from jiboo_exporter import separator_onnx

    run, stage = origin.run, origin.run.stage(origin.stage.name)
    sources = Sources(run.recipe, run.data)
    dev = DevSet(run.recipe, run.data, MOST_COMPARED, sources)
    pack = _listed(origin, folder, "und", {ROLE: separator_onnx.write(stage, folder, origin.licence)})
    check = separator_onnx.check(stage, pack, dev, sources)
    (folder / CARD).write_bytes(separator_card(pack, origin, check).encode(errors="replace"))
    return check


def _listed(
    origin: Provenance, folder: Path, language: str, components: dict[str, Component], suffix: str = ""
) -> Pack:
    """Packs of one run must differ in name, to be installed side by side."""
    recipe = origin.run.recipe
    name = recipe.name + f"-{origin.stage.name}" * (origin.stage != recipe.stage[-1]) + suffix
    (folder / MANIFEST).write_bytes(Pack(folder, name, language, components).manifest().encode())
    return Pack.open(folder)


def _add_text_models(
    run: Run, components: dict[str, Component], folder: Path, reporter: Reporter
) -> list[str]:
    """With them go the decoding weights or the aligner. Gives the roles that the starter fills."""
    starter, inherited = Pack.open(), list[str]()
    if (recogniser := components["recogniser"]).kind in (KIND, HEAD):
        components["recogniser"] = replace(
            recogniser, settings=recogniser.settings | run.recipe.weights._asdict()
        )
    else:
        shutil.copyfile(starter.path("recogniser"), folder / "aligner.onnx")
        components["aligner"] = replace(starter.component("recogniser"), file="aligner.onnx")
        inherited.append("aligner")
    text = run.text if run.text.exists() else text_models(run, reporter)
    for role, file in (FILES | MANDARIN_FILES).items():
        if not (text / file).exists():  # for a recipe with no Mandarin to learn from
            continue
        shutil.copyfile(text / file, folder / file)
        licence = licences.of_data(run.recipe.text) if run.recipe.text else starter.component(role).licence
        components[role] = Component.of(folder, file, "arrays", licence)
    inherited += [] if run.recipe.text else FILES | MANDARIN_FILES
    return inherited


def _detector(folder: Path) -> Component:
    write_detector(
        Path(str(distribution("faster-whisper").locate_file(_SILERO))), folder / "speech_detector.onnx"
    )
    return Component.of(folder, "speech_detector.onnx", "silero-onnx", "MIT")


def _refuse_loss(run: Run, comparison: Comparison) -> None:
    for condition, figures in comparison.figures.items():
        if figures.is_surely_worse:
            precision, what = comparison.precision, "CER" if condition == "none" else "guided CER"
            raise ExportError(
                f"{run.folder}: {precision} raises the {what} from {rate_text(figures.checkpoint)}% to "
                f"{rate_text(figures.exported)}%, by {with_interval(figures.change)} points where "
                f"{MOST_CER_LOST} are allowed; no pack was written"
                + ", but --precision fp16 should lose less"
                * (precision == "int8")
            )
