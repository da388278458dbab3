"""What settings name, opened once for all the files that share it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jiboo import devices, feeds
from jiboo.deferring import deferring
from jiboo.document import Origin
from jiboo.errors import UsageError
from jiboo.languages import Language, Languages
from jiboo.once import loaded_once
from jiboo.pack import Pack
from jiboo.profile import Profile
from jiboo.recognisers import open_model
from jiboo.separation.stage import Separation
from jiboo.settings import Settings, StrPath

if TYPE_CHECKING:
    from jiboo.glossary import Glossary
    from jiboo.pipeline import Pipeline
    from jiboo.script import Script


@dataclass
class Models:
    """Whatever makes one pipeline differ from another."""

    pack: Pack
    profile: Profile
    glossary: "Glossary | None"
    device_name: str = "auto"
    separation: Separation = Separation()  # noqa: RUF009 (it is frozen)
    deferred: tuple[str, ...] = ()  # what a dry run has left undone, such as "download NAME"

    @loaded_once
    def device(self) -> devices.Device:
        """Chosen when a file first needs it, so that a run with nothing to recognise tries no GPU."""
        if self.deferred:
            raise UsageError(f"a dry run does not {self.deferred[0]}, so it cannot recognise")
        return devices.choose(self.device_name, self.pack)

    @loaded_once
    def pipeline(self) -> "Pipeline":
        from jiboo.pipeline import Pipeline

        return Pipeline(self.pack, self.profile, self.glossary, self.device, self.separation)


@dataclass(frozen=True)
class Toolkit:
    settings: Settings
    models: Models
    script: "Script | None"

    @property
    def origin(self) -> Origin:
        return Origin(self.models.pack.name, self.models.pack.sha256)

    @loaded_once
    def languages(self) -> Languages:
        """Without a guide."""
        return Languages.of(self.models.pack)

    def record(self) -> dict[str, Any]:
        """For the document. A change in any of these calls for recognition again."""
        glossary, separation = self.models.glossary, self.models.separation
        speakers = {"speakers": self.settings.speaker_count or "auto"} if self.settings.speakers else {}
        return {
            "profile": self.models.profile.settings(),
            "glossary": glossary.sha256 if glossary else None,
            "script": self.script.sha256 if self.script else None,
            "track": feeds.spell(self.settings.track),
            **speakers,
        } | ({} if separation.mode == "off" else {"separate": separation.identity})


class Toolkits:
    """Holds one pipeline at a time, so memory does not grow with the number of series in a run."""

    def __init__(self, *, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._packs: dict[tuple[StrPath, str | None, StrPath], tuple[Pack, list[str]]] = {}
        self._last: Toolkit | None = None
        self._fresh = False

    def refresh(self) -> None:
        """The files may have been edited: read them again, but keep the models if they have not."""
        self._fresh = False

    def open(self, settings: Settings) -> Toolkit:
        if not (self._last and self._fresh and self._last.settings == settings):
            pack, for_pack = self._pack(settings)
            language = Language.of(pack)
            if settings.script is not None and not language.is_hokkien:
                raise UsageError(
                    f"--script times a Hokkien transcript, and this model is for {language.name}"
                )
            profile = Profile.read(_name(settings.profile), language.script)
            # A stock Whisper hears through music, and separation only costs it words.
            separate = (
                "off" if settings.separate == "auto" and "head" in pack.components else settings.separate
            )
            with self._opening() as for_separator:
                separation = Separation.choose(separate, settings.separator, settings.device)
            deferred = tuple(dict.fromkeys(for_pack + for_separator))
            models = Models(pack, profile, _glossary(settings), settings.device, separation, deferred)
            if self._last and self._last.models == models:
                models = self._last.models
            self._last, self._fresh = Toolkit(settings, models, _script(settings)), True
        return self._last

    def _pack(self, settings: Settings) -> tuple[Pack, list[str]]:
        if (model := (settings.model, settings.model_writes, settings.speech_translator)) not in self._packs:
            with self._opening() as deferred:
                self._packs[model] = open_model(*model), deferred
        return self._packs[model]

    def _opening(self) -> AbstractContextManager[list[str]]:
        return deferring() if self._dry_run else nullcontext([])


def _name(profile: StrPath) -> Path | str:
    return profile if isinstance(profile, str) else Path(profile)


def _glossary(settings: Settings) -> "Glossary | None":
    if settings.glossary == "none":
        return None
    from jiboo.glossary import Glossary

    return Glossary.read(Path(settings.glossary))


def _script(settings: Settings) -> "Script | None":
    if settings.script is None:
        return None
    from jiboo.script import Script

    return Script.read(Path(settings.script))
