"""What a pack for a language other than Hokkien holds beside its recogniser."""

import shutil
from dataclasses import replace
from pathlib import Path

from jiboo import orthography
from jiboo.letters import language_model
from jiboo.pack import Component
from jiboo_exporter import licences
from jiboo_exporter.provenance import Provenance
from jiboo_trainer.letters import decoding
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.progress import Reporter
from jiboo_trainer.sources import DevSet, Sources

_PROFILE = "orthography.toml"


def spelling_components(
    origin: Provenance, recogniser: Component, folder: Path, sources: Sources, dev: DevSet, reporter: Reporter
) -> dict[str, Component]:
    """The orthography and, for a letter model, its weights and any language model."""
    assert dev.orthography
    run, recipe = origin.run, origin.run.recipe
    (folder / _PROFILE).write_bytes(dev.orthography.toml().encode())
    components = {orthography.ROLE: Component.of(folder, _PROFILE, orthography.KIND, "MIT")}
    if recogniser.kind != LetterModel.PACKED:
        return components
    words = None
    if recipe.written_by(origin.stage) == recipe.language:
        shutil.copyfile(decoding.language_model(run, sources, reporter), folder / decoding.FILE)
        licence = licences.of_data(
            [*recipe.text, *([] if decoding.given_arpa(run) else recipe.target_speech)]
        )
        components[language_model.ROLE] = Component.of(folder, decoding.FILE, language_model.KIND, licence)
        words = language_model.LanguageModel.load(folder / decoding.FILE)
    weights = decoding.tuned_decoder(
        recipe, LetterModel.load(run.stage(origin.stage.name)), words, dev
    ).weights
    if words:
        reporter.say("Decoding with " + ", ".join(f"{name} {n:g}" for name, n in weights._asdict().items()))
    return components | {"recogniser": replace(recogniser, settings=recogniser.settings | weights._asdict())}
