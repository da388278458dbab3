"""The sound of utterances. A file is decoded once, however many of them it holds."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jiboo.errors import JibooError
from jiboo.media import Media
from jiboo.recogniser import SAMPLES_PER_MS, Floats
from jiboo.timecode import timestamp
from jiboo_trainer.corpora.checks import silent, too_wordy
from jiboo_trainer.corpora.faults import Faults
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.errors import TrainingError

if TYPE_CHECKING:
    from jiboo.pipeline import Pipeline

_QUICK_FILES, _QUICK_BYTES = 2000, 2**27  # what can be decoded in well under a minute
_LINGER_MS = 1000  # a last cue may outlast the sound


def by_file(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """Those that one decoding serves."""
    files = defaultdict(list)
    for each in dict.fromkeys(utterances):
        files[each.audio, each.feeds].append(each)
    return list(files.values())


def read_audio(utterances: Iterable[Utterance]) -> Iterator[Floats]:
    """Each one's 16 kHz samples, in the order given. At a bad one it raises, naming all that are bad."""
    utterances = list(utterances)
    last = {each: at for at, each in enumerate(utterances)}
    files = {file[0]: file for file in by_file(utterances)}
    held: dict[Utterance, Floats | str] = {}
    bad = []
    for at, each in enumerate(utterances):
        if each not in held:
            held.update(cut(files[each]))
        sound = held.pop(each) if at == last[each] else held[each]
        if isinstance(sound, str):
            bad.append(f"{each.place}: {sound}")
        elif not bad:
            yield sound
    if bad:
        raise TrainingError.naming(bad)


def usable_audio(utterances: Sequence[Utterance], faults: Faults) -> dict[Utterance, Floats]:
    """Of those that pass every check, in the order given."""
    usable = dict(sound_checked(utterances, faults))
    return {each: usable[each] for each in utterances if each in usable}


def complete_refusal(faults: Faults) -> None:
    """Spare the user a second list of bad rows, unless finding them would keep the first one waiting."""
    unheard = faults.unheard_if_refused()
    files = {each.audio for each in unheard}
    if len(files) <= _QUICK_FILES and sum(map(size, files)) <= _QUICK_BYTES:
        deque(sound_checked(unheard, faults), maxlen=0)


def size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def sound_checked(utterances: Sequence[Utterance], faults: Faults) -> Iterator[tuple[Utterance, Floats]]:
    """Those that pass every check, file by file."""
    faults.heard.update(utterances)
    for each, sound in chain.from_iterable(map(cut, by_file(utterances))):
        if isinstance(sound, str):
            faults.add(each, sound)
        elif cause := silent(each, sound) or too_wordy(each, len(sound) / SAMPLES_PER_MS):
            faults.add(each, cause)
        else:
            yield each, sound


def cut(utterances: Sequence[Utterance]) -> Iterator[tuple[Utterance, Floats | str]]:
    """The samples of each utterance of one file, or why it has none, as soon as they have been decoded."""
    waiting = sorted(utterances, key=lambda each: -each.start_ms)
    begun: dict[Utterance, list[Floats]] = {}
    reached = 0
    try:
        with closing(_opened(utterances).audio()) as blocks:
            for block in blocks:
                first, reached = reached, reached + len(block)
                while waiting and waiting[-1].start_ms * SAMPLES_PER_MS < reached:
                    begun[waiting.pop()] = []
                for each, parts in list(begun.items()):
                    end = None if each.end_ms is None else each.end_ms * SAMPLES_PER_MS
                    start = max(0, each.start_ms * SAMPLES_PER_MS - first)
                    parts.append(block[start : None if end is None else max(0, end - first)])
                    if end is not None and end <= reached:
                        yield each, np.concatenate(begun.pop(each))
                if not waiting and not begun:
                    return
    except JibooError as error:
        yield from ((each, str(error)) for each in (*begun, *reversed(waiting)))
        return
    length_ms = reached // SAMPLES_PER_MS
    for each in (*begun, *reversed(waiting)):
        if each in begun and (each.end_ms or 0) <= length_ms + _LINGER_MS:
            yield each, np.concatenate(begun[each])
        else:
            yield each, f"its times are outside {each.audio.name}, which ends at {timestamp(length_ms)}"


def _opened(utterances: Sequence[Utterance]) -> Media:
    """An episode may carry a Mandarin dub on another track or channel, so it is heard as `subtitle` would."""
    media = Media.open(utterances[0].audio)
    if utterances[0].feeds:
        return media.using(utterances[0].feeds)
    if sum(track.channels for track in media.tracks) < 2 or all(each.is_whole_file for each in utterances):
        return media
    from jiboo import dialogue

    return media.using(dialogue.choose(media, _starter()).feeds)


@cache
def _starter() -> "Pipeline":
    from jiboo.pack import Pack
    from jiboo.pipeline import Pipeline

    return Pipeline(Pack.open())
