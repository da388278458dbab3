"""All that a stage's weights were made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from jiboo import store
from jiboo.pack import MANIFEST, Pack
from jiboo_exporter import licences
from jiboo_trainer.corpora import MANDARIN
from jiboo_trainer.run import Run
from jiboo_trainer.stage import Source, Stage
from jiboo_trainer.whisper.settings import PgcaStage, TextStage


@dataclass(frozen=True)
class Provenance:
    run: Run
    stage: Stage

    @cached_property
    def stages(self) -> list[Stage]:
        """Its bases and teachers within the run, and itself."""
        return self.run.recipe.lineage(self.stage.name)

    @cached_property
    def speech(self) -> list[Source]:
        recipe = self.run.recipe
        read = [each for each in recipe.speech if any(each in s.reads(recipe.speech) for s in self.stages)]
        return [*read, *recipe.background]

    def _models(self, stage: Stage) -> Iterator[str]:
        yield from stage.models()
        kinds = {speech.kind for speech in stage.reads(self.run.recipe.speech)}
        if isinstance(stage, TextStage) and ("unlabelled" in kinds or stage.shared_sounds):
            yield stage.listener  # whose labels, or whose lexicon, were learnt
        if isinstance(stage, PgcaStage):
            yield stage.bert
            if stage.translator and set(stage.languages) != {MANDARIN}:
                yield stage.translator

    @cached_property
    def _outside(self) -> dict[str, Pack | None]:
        """Models from outside the run, with the pack if one is."""
        names = (name for stage in self.stages for name in self._models(stage))
        return {
            name: Pack.listed(folder) if (folder / MANIFEST).is_file() else None
            for name in names
            if name not in self.run.recipe.stages
            for folder in [store.find(self.run.locate(name))]
        }

    @property
    def packs(self) -> list[Pack]:
        return [pack for pack in self._outside.values() if pack]

    @property
    def models(self) -> dict[str, str]:
        """The licence of each model from outside the run."""
        return {
            licences.shown(name): licences.of_pack(pack) if pack else licences.of_model(name)
            for name, pack in self._outside.items()
        }

    @property
    def licence(self) -> str:
        return f"{licences.of_data(self.speech)}; from models under " + "; ".join(self.models.values())
