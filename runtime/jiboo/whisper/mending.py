"""Where the aligner's own characters go into Whisper's text."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from jiboo.glossary import Glossary
from jiboo.hokkien import HAN
from jiboo.pieces import Piece
from jiboo.recogniser import Character

SLACK_MS = 50  # two alignments of one syllable may start a step apart
SURE_TERM = 0.5  # the least confidence at which a term that was heard replaces what was written


class Timed(NamedTuple):
    start_ms: int
    piece: Piece


def with_missed(written: Sequence[Timed], heard: Sequence[Character]) -> list[Timed]:
    """After an invention is removed: it may have taken the place of speech at either end of the text."""
    before = [character for character in heard if character.end_ms <= written[0].start_ms + SLACK_MS]
    after = [character for character in heard if character.start_ms > written[-1].start_ms + SLACK_MS]
    # A number or a Latin word goes on for syllables, which the aligner takes for characters.
    return _merged(written, before + after * bool(HAN.match(written[-1].piece.said)))


def with_terms(written: list[Timed], heard: Sequence[Character], glossary: Glossary) -> list[Timed]:
    """Whisper has never seen a production's names, but the aligner listens for them."""
    for start, end, _ in glossary.find([character.text for character in heard]):
        term = heard[start:end]
        first_ms, last_ms = term[0].start_ms - SLACK_MS, term[-1].end_ms - SLACK_MS
        # A term that Whisper wrote there stays: it may be a namesake, or have started a little earlier.
        own = (written[a:b] for a, b, _ in glossary.find([each.piece.said for each in written]))
        is_taken = any(first_ms <= each.start_ms < last_ms for found in own for each in found)
        if not is_taken and fmean(character.confidence for character in term) >= SURE_TERM:
            written = _merged([each for each in written if not first_ms <= each.start_ms < last_ms], term)
    return written


def _merged(written: Sequence[Timed], heard: Iterable[Character]) -> list[Timed]:
    added = (Timed(each.start_ms, Piece(each.text, each.text, ends_clause=False)) for each in heard)
    return sorted([*written, *added], key=attrgetter("start_ms"))
