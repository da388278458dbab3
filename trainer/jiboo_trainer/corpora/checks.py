"""What makes a row bad, whatever form its corpus has."""

import os
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from jiboo.recogniser import Floats
from jiboo_trainer.corpora.faults import Fault, Findings, Note
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.corpora.wording import syllables

_QUIETEST = 4e-4  # from peak to peak: -74 dB, a little above the dither of 16 bits
_MOST_SYLLABLES_PER_S = 15  # twice the speed of a quarrel
_SPARE_SYLLABLES = 3  # a cue for a word or two may be timed carelessly


def silent(utterance: Utterance, samples: Floats) -> str | None:
    if len(samples) and np.ptp(samples) >= _QUIETEST:
        return None
    return f"{utterance.audio.name} is silent" + " at these times" * (not utterance.is_whole_file)


def too_wordy(utterance: Utterance, length_ms: float) -> str | None:
    most = _SPARE_SYLLABLES + _MOST_SYLLABLES_PER_S * length_ms / 1000
    text = utterance.text or utterance.roman.split("/")[0]
    if len(text) > most and (count := syllables(text)) > most:
        return f"its text is too long for its audio: {count} syllables in {length_ms / 1000:.1f} s"
    return None


def checked(found: Iterable[Utterance | Fault | Note], needed: Collection[str], corpus: str) -> Findings:
    """A row without the romanisation or the Mandarin is sound, though of no use here."""
    first: dict[object, Utterance] = {}
    lacking: Counter[str] = Counter()
    for each in found:
        if not isinstance(each, Utterance):
            yield each
        elif cause := _cause(each, needed):
            yield Fault(each.place, cause)
        elif (earlier := first.setdefault(_sound(each), each)) is not each:
            same = (earlier.text, earlier.roman) == (each.text, each.roman)
            yield Fault(
                each.place, f"{'repeats' if same else 'gives other text to the audio of'} {earlier.place}"
            )
        elif field := next((field for field in needed if not getattr(each, field)), None):
            lacking[field] += 1
        else:
            yield each
    for field, count in lacking.items():
        yield Note(f"{corpus}: leaving out {count:,} of {len(first):,} rows, which have no `{field}`")


def _sound(utterance: Utterance) -> object:
    return os.path.normpath(utterance.audio), utterance.start_ms, utterance.end_ms, utterance.feeds


def _cause(utterance: Utterance, needed: Collection[str]) -> str | None:
    if "text" in needed and not any(map(str.isalnum, utterance.text)):
        return "its text is empty"
    if "roman" in needed and not (utterance.text or utterance.roman):
        return "its text is empty"
    if utterance.end_ms is None:
        return None
    if utterance.end_ms <= utterance.start_ms:
        return "does not end after it starts"
    return too_wordy(utterance, utterance.end_ms - utterance.start_ms)
