"""The languages of a set of subtitles: all that laying out, rendering and editing need to know of them."""

import re
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

from jiboo.profile import ALPHABET, HAN, UNSPACED

if TYPE_CHECKING:
    from jiboo.orthography import Orthography
    from jiboo.pack import Pack

UNKNOWN = "und"

# It goes into file names and markup as it is.
_CODE = re.compile(r"[A-Za-z0-9]{1,16}(?:-[A-Za-z0-9]{1,16}){0,5}")


@dataclass(frozen=True)
class Language:
    code: str  # as BCP 47 has it
    name: str
    spaced: bool = True  # words are parted by spaces
    right_to_left: bool = False
    han: bool = False
    romanised: bool = False  # cues have a line in Latin letters as well

    def __post_init__(self) -> None:
        for field in fields(self):
            if type(getattr(self, field.name)) is not field.type:
                raise ValueError(f'a language\'s "{field.name}" is of the wrong type')
        if not _CODE.fullmatch(self.code):
            raise ValueError(f"{self.code[:40]!r} is no code for a language")

    @classmethod
    def written_as(cls, orthography: "Orthography", *, romanised: bool = False) -> Self:
        from jiboo.language_codes import name_of

        code = "-".join(re.findall("[A-Za-z0-9]{1,16}", orthography.code)[:6]) or UNKNOWN
        name = name_of(code) if orthography.name == orthography.code else orthography.name
        return cls(code, name, orthography.spaced, orthography.right_to_left, orthography.han, romanised)

    @classmethod
    def of(cls, pack: "Pack") -> "Language":
        """The one that a pack hears. A Whisper model that writes "zh" puts Hokkien into Mandarin."""
        if pack.language in ("nan", "zh") and "orthography" not in pack.components:
            return HOKKIEN
        from jiboo.orthography import Orthography

        return cls.written_as(Orthography.of(pack), romanised="lexicon" in pack.components)

    @property
    def is_hokkien(self) -> bool:
        return self == HOKKIEN

    @property
    def primary(self) -> str:
        """The code without any script or region."""
        return self.code.partition("-")[0].lower()

    @property
    def script(self) -> str:
        """The kind, as house styles tell them apart."""
        if self.han or (self.primary in ("ja", "jpn") and not self.spaced):
            return HAN
        return ALPHABET if self.spaced else UNSPACED


HOKKIEN = Language("nan-Hant", "Hokkien", spaced=False, han=True, romanised=True)
MANDARIN = Language("zh-Hant", "Mandarin", spaced=False, han=True)


@dataclass(frozen=True)
class Languages:
    spoken: Language = HOKKIEN
    translation: Language | None = MANDARIN

    @classmethod
    def of(cls, pack: "Pack") -> Self:
        """Without a guide."""
        spoken = Language.of(pack)
        return cls(spoken, MANDARIN if spoken.is_hokkien or "translator" in pack.components else None)

    def guided_in(self, language: Language | None) -> Self:
        return replace(self, translation=language or self.translation)

    @classmethod
    def read(cls, stored: Any) -> Self:
        """Raises ValueError. A document that names none is in Hokkien and Mandarin."""
        if stored is None:
            return cls()
        try:
            spoken, translation = stored["spoken"], stored.get("translation")
            return cls(_read(spoken), _read(translation) if translation else None)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError('"languages" needs a "spoken" with a "code" and a "name"') from error

    @property
    def own_tag(self) -> str:
        """What follows the stem in the name of a video that Jiboo writes."""
        return self.both_tag if self.spoken.is_hokkien else self.spoken.code

    @property
    def both_tag(self) -> str:
        second = self.translation.primary if self.translation else UNKNOWN
        return f"{self.spoken.primary}-{second}"


def _read(stored: dict[str, Any]) -> Language:
    return Language(**{field.name: stored[field.name] for field in fields(Language) if field.name in stored})
