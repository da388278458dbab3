"""All that a stage's weights were made from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jiboo import store
from jiboo.pack import MANIFEST, Pack
from jiboo_trainer.run import Run
from jiboo_trainer.stage import Source, Stage

_TRAINED = "trained on data under "
_BASE_LICENCES = {"openai/whisper-": "MIT", "facebook/wav2vec2-": "Apache-2.0"}


def shown(name: str) -> str:
    """A path on the trainer's machine is nobody else's business."""
    path = Path(name)
    return path.name if path.anchor or ".." in path.parts else name


def licences(sources: list[Source]) -> str:
    return _TRAINED + "; ".join(sorted({source.licence for source in sources}))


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
        return [*read, *recipe.background] if read else []

    @cached_property
    def _outside(self) -> dict[str, Pack | None]:
        """Bases and teachers from outside the run, with the pack if one is."""
        names = (name for stage in self.stages for name in stage.models())
        return {name: self._pack(name) for name in names if name not in self.run.recipe.stages}

    def _pack(self, name: str) -> Pack | None:
        folders = self.run.data / name, store.find(name)
        return next((Pack.listed(folder) for folder in folders if (folder / MANIFEST).is_file()), None)

    @property
    def packs(self) -> list[Pack]:
        return [pack for pack in self._outside.values() if pack]

    @property
    def models(self) -> dict[str, str]:
        """The licence of each base and teacher from outside the run."""
        return {
            shown(name): pack.component("recogniser").licence if pack else _published_licence(name)
            for name, pack in self._outside.items()
        }

    @property
    def licence(self) -> str:
        made_from = (f"from {name} ({licence})" for name, licence in self.models.items())
        return "; ".join([*[licences(self.speech)] * bool(self.speech), *made_from])


def _published_licence(name: str) -> str:
    known = (licence for family, licence in _BASE_LICENCES.items() if name.startswith(family))
    return next(known, "see that model's own terms")
