"""The sounds of speech that is written in Han characters: the lexicon's readings, chosen by what is heard."""

from pathlib import Path

from jiboo.ctc.emissions import Emissions
from jiboo.ctc.speller import Speller
from jiboo.hokkien import HAN, Sound, join_roman, pronounce
from jiboo.pieces import pieces
from jiboo.whisper.placing import Placed, Placer
from jiboo_trainer.text_models import as_pack


class Reader:
    def __init__(self, text_models: Path) -> None:
        self._speller = Speller(as_pack(text_models))
        self._placer, self._romanisation = Placer(self._speller), self._speller.lexicon.romanisation

    def sounds(self, text: str, emissions: Emissions) -> list[Sound] | None:
        """None if part of the text has no known reading, as digits and English have none."""
        written = pieces(text)
        if not written or not all(self._can_read(piece.said) for piece in written):
            return None
        placed = self._placer.place(emissions, 0, written)
        if len(placed) < len(written):  # the sound cannot tell, so the neighbouring characters decide
            placed = [Placed(piece, 0, 0, 0.0, None) for piece in written]
        words = self._placer.words(placed, 0.0, ())
        return self.pronounce(join_roman(word.roman + "," * word.ends_clause for word in words))

    def pronounce(self, roman: str) -> list[Sound] | None:
        return pronounce(roman, self._romanisation)

    def _can_read(self, said: str) -> bool:
        """Tâi-lô among the characters shows by its tone marks."""
        return bool(
            self._speller.syllables(said) if HAN.match(said) else not said.isascii() and self.pronounce(said)
        )
