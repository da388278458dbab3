"""Labels for unlabelled speech, from a teacher's emissions and the runtime's own decoder."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.ctc.search import CLAUSE_END
from jiboo.features import FRAME_MS
from jiboo.hokkien import UNITS, Sound
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.sound_bank import Clip, SoundBank

_LEAST_SOUND = -2.5  # the mean log probability of a phrase's syllables, below which its label is not used
_PAUSE_MS = 200
_TOGETHER = 128


def label(
    clips: Sequence[Clip], bank: SoundBank, teacher: CtcModel, decoder: Decoder, advance: Callable[[], None]
) -> list[Clip]:
    """The phrases of all the clips. `advance` is called after each clip."""
    labelled: list[Clip] = []
    by_length = sorted(clips, key=lambda clip: clip.end - clip.start)
    with ThreadPoolExecutor() as pool:
        for at in range(0, len(clips), _TOGETHER):
            group = by_length[at : at + _TOGETHER]
            heard = teacher.listen([bank.audio(clip) for clip in group])
            for cut in pool.map(lambda clip, each: list(phrases(clip, each, decoder)), group, heard):
                labelled += cut
                advance()
    return labelled


def phrases(clip: Clip, emissions: Emissions, decoder: Decoder) -> Iterator[Clip]:
    """The clip, cut at its pauses. A phrase that the sound does not bear out is left without a label."""
    links = decoder.links(emissions)
    characters, links = decoder.characters(links, emissions), links[links["entry"] != CLAUSE_END]
    entries = decoder.lexicon.entries
    syllables = np.searchsorted(entries.first, links["entry"], side="right") - 1
    sounds = [
        Sound(*divmod(int(syllable), UNITS), tuple(np.flatnonzero(tones > 0.06 * tones.max()).tolist()))
        for syllable, tones in zip(syllables, entries.tones[links["entry"]], strict=True)
    ]
    first = 0
    for end, character in enumerate(characters, 1):
        if end == len(characters) or characters[end].start_ms - character.end_ms >= _PAUSE_MS:
            trusted = links["sound"][first:end].mean() >= _LEAST_SOUND
            edges = (clip.start + ms // FRAME_MS for ms in (characters[first].start_ms, character.end_ms))
            start, stop = (min(max(edge, clip.start + 2), clip.end - 3) for edge in edges)
            yield Clip(start, stop, sounds[first:end] if trusted else None)
            first = end
