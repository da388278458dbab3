"""What every recogniser takes and gives. Times are milliseconds on the picture's clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float32]
else:
    Floats = Any  # so that reading a document does not wait a tenth of a second for NumPy

SAMPLE_RATE = 16_000
SAMPLES_PER_MS = SAMPLE_RATE // 1000
MANDARIN = "zh"


@dataclass(frozen=True, eq=False)
class Span:
    """A stretch of mono audio that probably holds speech."""

    start_ms: int
    samples: Floats

    @property
    def end_ms(self) -> int:
        return self.start_ms + len(self.samples) // SAMPLES_PER_MS


@dataclass(frozen=True)
class GuideCue:
    """One cue of the translated subtitles that came with a programme, as plain text."""

    start_ms: int
    end_ms: int
    text: str


@dataclass(frozen=True)
class Character:
    """One written syllable, number or Latin word. It ends where the next begins, or at a pause."""

    text: str
    start_ms: int
    end_ms: int
    confidence: float


@dataclass(frozen=True)
class Word:
    characters: tuple[Character, ...]
    # Lower case, with hyphens. A neutral-tone particle starts with "--" and joins the word before it.
    roman: str
    ends_clause: bool = False
    ends_line: bool = False  # of a script
    written: str = ""  # as a script has it, with the punctuation and spaces around it
    mandarin: GuideCue | None = None  # the line that a model wrote for the speech that this word is part of
    gap: str = ""  # the space between it and the next word, in a language that writes one
    turn: float = 0.0  # the evidence that it is another person's than the word before; 1 is enough
    language: str = ""  # if it was spoken in another than the pack's own

    @property
    def opens_turn(self) -> bool:
        return self.turn >= 1

    @property
    def text(self) -> str:
        return self.written or "".join(character.text for character in self.characters)

    def joined(self, other: "Word", between: str = "") -> "Word":
        """This word and the next as one. `between` goes between their romanisations."""
        return replace(
            other,
            characters=self.characters + other.characters,
            roman=self.roman + between + other.roman,
            written=self.text + other.text if self.written or other.written else "",
            turn=self.turn,
        )

    @property
    def start_ms(self) -> int:
        return self.characters[0].start_ms

    @property
    def end_ms(self) -> int:
        return self.characters[-1].end_ms


@dataclass(frozen=True)
class Hypothesis:
    """What was heard in one span: no words if it held no speech after all."""

    words: tuple[Word, ...]


class Recogniser(Protocol):
    language: str
    takes_guide: bool
    unreadable_terms: list[str]  # those of the glossary that it cannot listen for

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        """One hypothesis for each span. Uses one core, and may be called from several threads at once."""
