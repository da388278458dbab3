"""The models behind an editor's suggestions. Each is loaded on first use, by whichever thread asks."""

from dataclasses import replace
from functools import reduce
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from jiboo import store
from jiboo.cue import Cue
from jiboo.document import Origin
from jiboo.editing import cutting
from jiboo.editing.errors import EditError
from jiboo.errors import recognising
from jiboo.languages import HOKKIEN, Language
from jiboo.lines import tidy
from jiboo.profile import Profile
from jiboo.recogniser import GuideCue, Span
from jiboo.separation import MODES, SPECTRAL
from jiboo.settings import project_settings

if TYPE_CHECKING:
    from jiboo.editing.alternatives import Alternatives
    from jiboo.editing.spelling import Spelling
    from jiboo.pipeline import Pipeline

LONGEST_MS = 25_000  # of a cue that is listened to
LEAD_MS = 300  # heard on each side of it


class Assistant:
    def __init__(
        self,
        folder: Path,
        pack: Origin | None,
        profile: Profile,
        language: Language = HOKKIEN,
        separation: str | None = None,
    ) -> None:
        """It uses the pack that made the cues if that is installed, and otherwise the folder's settings.

        `separation` is the identity of the one that they were heard through, if they were recognised.
        """
        self._folder, self._pack, self._profile = folder, pack, profile
        self._language, self._separation = language, separation
        self._lock = RLock()
        self._pipeline: Pipeline | None = None
        self._spelling: Spelling | None = None

    @property
    def can_spell(self) -> bool:
        """Whether `spelling` would answer at once."""
        return self._spelling is not None

    def forget(self) -> None:
        """The glossary has changed."""
        self._pipeline = self._spelling = None

    def pipeline(self) -> "Pipeline":
        from jiboo.recognisers import is_on_this_computer
        from jiboo.toolkit import Toolkits

        with self._lock:
            if not (pipeline := self._pipeline):
                settings = project_settings(self._folder)
                name = self._pack.name if self._pack else ""
                installed = store.installed(name)
                if name and (installed or not self._language.is_hokkien) and is_on_this_computer(name):
                    settings = replace(settings, model=installed or name, model_writes=None)
                if self._separation:
                    mode, _, name = self._separation.partition(" ")
                    settings = replace(settings, separate=mode if mode in MODES else settings.separate)
                    settings = replace(settings, separator=SPECTRAL) if name == SPECTRAL else settings
                toolkit = Toolkits().open(settings)
                if toolkit.languages.spoken.code != self._language.code:
                    raise EditError(
                        "That needs a model for this language: install it, or name it in a jiboo.toml."
                    )
                models = replace(toolkit.models, profile=self._profile)
                self._pipeline = pipeline = models.pipeline
            return pipeline

    def spelling(self) -> "Spelling":
        from jiboo.editing.spelling import Spelling

        self._require_hokkien()
        with self._lock:
            if not (spelling := self._spelling):
                pipeline = self.pipeline()
                spelling = Spelling(pipeline.pack, pipeline.glossary)
                spelling.candidates("a")  # so that the first key typed waits for nothing
                self._spelling = spelling
            return spelling

    def _require_hokkien(self) -> None:
        if not self._language.is_hokkien:
            raise EditError("That is only for Hokkien.")

    def translate(self, text: str) -> str:
        self._require_hokkien()
        pipeline = self.pipeline()
        return tidy(pipeline.translator.translate(text, pipeline.glossary), self._profile)

    def alternatives(self, cue: Cue, sound: Span | None) -> "Alternatives":
        from jiboo.ctc import CtcRecogniser
        from jiboo.editing.alternatives import Alternatives
        from jiboo.recognisers import quickest

        self._require_hokkien()
        heard = None
        if sound and len(sound.samples):
            with recognising(self._folder):
                pipeline = self.pipeline()
                if isinstance(recogniser := quickest(pipeline.recogniser), CtcRecogniser):
                    heard = recogniser.model.listen(pipeline.separation.clean(sound.samples)), sound.start_ms
        return Alternatives(cue, self.spelling(), heard)

    def recognise(self, cue: Cue, sound: Span) -> Cue:
        """What is said during a cue, with its times. Mandarin that a person wrote is the guide."""
        from jiboo.pairing import Pairing

        pipeline, words = self.pipeline(), []
        with recognising(self._folder):
            if len(sound.samples):
                guide = [GuideCue(cue.start_ms, cue.end_ms, cue.translation)] * cue.from_guide
                words = list(pipeline.words(sound, guide))
            own = (word for word in words if cue.start_ms <= (word.start_ms + word.end_ms) // 2 <= cue.end_ms)
            parts = list(pipeline.cleaned(own, Pairing(())))
        if not parts:
            raise EditError("No speech was heard in this cue.")
        heard = reduce(
            lambda first, second: cutting.merged(first, second, self._profile, self._language), parts
        )
        confidence = cutting.model_confidence(heard.confidence)
        return replace(heard, start_ms=cue.start_ms, end_ms=cue.end_ms, confidence=confidence)
