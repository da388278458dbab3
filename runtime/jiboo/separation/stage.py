"""The pipeline's stage: which spans of speech are separated, and how much of the original is mixed back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from jiboo import store
from jiboo.errors import PackError, UsageError, no_such
from jiboo.once import loaded_once
from jiboo.pack import MANIFEST, STARTER, Pack
from jiboo.separation import PUBLISHED, ROLE, SEPARATORS, SMALL, SPECTRAL

if TYPE_CHECKING:
    from os import PathLike

    from jiboo.recogniser import Floats
    from jiboo.separation.masking import Masking
    from jiboo.separation.published import Published

KIND = "demucs-onnx"
BUILT_IN = STARTER.parent / "separator"


@dataclass(frozen=True)
class Separation:
    """Its model loads when a span first needs it, so a recording without music never pays for one."""

    mode: str = "off"
    name: str = ""  # of the separator, or its model's checksum
    pack: Pack | None = None
    device_name: str = "auto"

    @classmethod
    def choose(
        cls, mode: str = "auto", separator: "str | PathLike[str]" = SMALL, device: str = "auto"
    ) -> Self:
        if mode == "off":
            return cls()
        if separator == SPECTRAL:
            return cls(mode, SPECTRAL)
        if separator == PUBLISHED:
            from jiboo.separation.published import fetched

            fetched()  # now, or each span with music would try by itself, perhaps hours into a run
            return cls(mode, PUBLISHED, device_name=device)
        pack = Pack.open(BUILT_IN if separator == SMALL else _folder(separator))
        if pack.component(ROLE).kind != KIND:
            raise PackError(f"{pack.folder}: this release cannot run its separator; upgrade Jiboo to use it")
        return cls(mode, pack.component(ROLE).sha256[:16], pack)

    @property
    def identity(self) -> str:
        """Changes whenever what is heard might."""
        return f"{self.mode} {self.name}".strip()

    def clean(self, samples: "Floats") -> "Floats":
        """One span, as the recogniser should hear it. May be called from several threads at once."""
        if self.mode == "off":
            return samples
        from jiboo.separation import music

        if self.mode == "auto" and not music.is_possible(samples):
            return samples
        speech = self.separator.speech(samples)
        return music.remixed(samples, speech, always=self.mode == "on")

    @loaded_once
    def separator(self) -> "Masking | Published":
        if self.name == PUBLISHED:
            from jiboo.separation.published import Published

            return Published(self.device_name)
        from jiboo.separation import masking, spectral

        return masking.Masking.open(self.pack.path(ROLE)) if self.pack else masking.Masking(spectral.shares)


def _folder(separator: "str | PathLike[str]") -> Path:
    store.refuse_unexported(folder := store.find(separator))
    if not (folder / MANIFEST).exists():
        raise UsageError(no_such("separator or pack", str(separator), SEPARATORS))
    return folder
