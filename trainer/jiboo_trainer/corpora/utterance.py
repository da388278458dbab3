"""One stretch of speech and what is known of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from jiboo.feeds import Feed

MANDARIN = "zh"
# By its usual names, each part of a corpus that comes already split.
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


@dataclass(frozen=True, slots=True)
class Utterance:
    audio: Path
    start_ms: int = 0  # on the picture's clock
    end_ms: int | None = None  # None for the rest of the file
    text: str = ""  # Hokkien in Han characters
    roman: str = ""  # Tâi-lô or POJ
    translations: Mapping[str, str] = field(default_factory=dict, hash=False)  # by language code
    speaker: str = ""
    episode: str = ""  # the recording that it was cut from, if that is known
    origin: str = field(default="", compare=False)  # the file and line, for messages
    part: str = ""  # "train", "dev" or "test", where the corpus has a split of its own
    feeds: tuple[Feed, ...] = ()  # the tracks and channels to hear; none to choose them

    @property
    def translation(self) -> str:
        """The Mandarin."""
        return self.translations.get(MANDARIN, "")

    @property
    def is_whole_file(self) -> bool:
        return not self.start_ms and self.end_ms is None

    @property
    def place(self) -> str:
        return self.origin or str(self.audio)
