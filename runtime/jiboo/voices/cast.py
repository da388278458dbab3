"""Who speaks in each cue of a recording: the cues are grouped by voice, once all have been heard."""

from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jiboo.cue import Cue
from jiboo.recogniser import Floats, Word
from jiboo.voices.prints import directions

ALIKE = 0.76  # the mean likeness of two groups of cues, above which they are one person's
STRANGE = 0.5  # a group that is less like all the others is a person, however little they say
CLEAR_MS = 800  # a cue with less speech founds no group, and goes to the nearest
LEAST_MS, LEAST_SHARE = 1500, 0.01  # of speech, for a group to be a person and not a shout or a whisper
MOST_ASKED_MS = 15_000  # however long the recording

Numbers = NDArray[np.int64]


class Cast:
    def __init__(self, count: int = 0) -> None:
        """`count` is how many people speak, or 0 if nobody knows."""
        self.count = count
        self._prints, self._times = bytearray(), array("q")  # 10 MB for five hours

    def hear(self, words: Sequence[Word], prints: Floats) -> None:
        self._prints += prints.astype(np.float16).tobytes()
        self._times.extend(ms for word in words for ms in (word.start_ms, word.end_ms))

    def names(self, cues: Sequence[Cue]) -> list[str]:
        """Numbered as they first speak. A cue in which nothing was heard has none."""
        names, voices = [""] * len(cues), self._voices(cues)
        if voices:
            prints, speech_ms = map(np.array, zip(*voices.values(), strict=True))
            numbers: dict[int, int] = {}
            for at, person in zip(voices, people(prints, speech_ms, self.count).tolist(), strict=True):
                names[at] = f"Speaker {numbers.setdefault(person, len(numbers) + 1)}"
        return names

    def _voices(self, cues: Sequence[Cue]) -> dict[int, tuple[Floats, int]]:
        """By its index, the print of each cue that has speech, and how long that is."""
        if not self._times:
            return {}
        starts, ends = np.reshape(self._times, (-1, 2)).T
        prints, voices = np.frombuffer(self._prints, np.float16).reshape(len(starts), -1), {}
        for at, cue in enumerate(cues):
            if cue.characters:  # a script's need not begin and end with the words that were heard
                start_ms, end_ms = cue.characters[0].start_ms, cue.characters[-1].end_ms
                own = slice(ends.searchsorted(start_ms, "right"), starts.searchsorted(end_ms))
                if speech_ms := int((ends[own] - starts[own]).sum()):
                    voices[at] = prints[own].sum(0, dtype=np.float32), speech_ms
        return voices


def people(prints: Floats, speech_ms: Numbers, count: int = 0) -> Numbers:
    """A number for each print, the same for one voice. There are `count`, if so many prints are given."""
    voices = directions(prints, speech_ms)
    clear = np.flatnonzero(speech_ms >= CLEAR_MS)
    clear = clear if len(clear) >= max(count, 2) else np.arange(len(voices))
    groups = _groups(voices[clear], speech_ms[clear], count)
    centres = np.stack([speech_ms[clear[group]] @ voices[clear[group]] for group in groups])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    return np.asarray((voices @ centres.T).argmax(1))


def _groups(voices: Floats, speech_ms: Numbers, count: int) -> list[list[int]]:
    """Those that are large or distinct enough to be people."""
    least_ms = min(max(LEAST_MS, LEAST_SHARE * speech_ms.sum()), MOST_ASKED_MS)
    merges = sorted(_merges(voices, speech_ms), key=lambda merge: -merge[0])
    if count:
        steps = _until(count, merges, speech_ms, least_ms) or _until(count, merges, speech_ms, least_ms := 0)
        merges = merges[: max(steps - 1, 0)]
    else:
        merges = [merge for merge in merges if merge[0] >= ALIKE]
    members = {at: [at] for at in range(len(voices))}
    for _, kept, gone in merges:
        members[kept] += members.pop(gone)
    groups = sorted(members.values(), key=lambda group: -speech_ms[group].sum())
    kept_groups, means = list[list[int]](), list[Floats]()
    for group in groups:
        mean = np.average(voices[group], 0, speech_ms[group])
        is_strange = not count and all(mean @ other < STRANGE for other in means)
        if is_strange or speech_ms[group].sum() >= least_ms:
            kept_groups.append(group)
            means.append(mean)
    return kept_groups


def _until(count: int, merges: Sequence[tuple[float, int, int]], speech_ms: Numbers, least_ms: float) -> int:
    """One more than the most merges that leave `count` groups of that size, or 0 if none do."""
    sizes, large = speech_ms.tolist(), [int((speech_ms >= least_ms).sum())]
    for _, kept, gone in merges:
        before = (sizes[kept] >= least_ms) + (sizes[gone] >= least_ms)
        sizes[kept] += sizes[gone]
        large.append(large[-1] - before + (sizes[kept] >= least_ms))
    return max((steps for steps, found in enumerate(large, 1) if found == count), default=0)


def _merges(voices: Floats, speech_ms: Numbers) -> list[tuple[float, int, int]]:
    """Average linkage: each merge's likeness, the group that stays, and the one that joins it.

    The mean likeness of two groups is the product of their means, so a chain of nearest neighbours needs no
    table of all pairs, which for five hours would take 250 MB.
    """
    means, weights = voices.copy(), speech_ms.astype(np.float32)
    barred, heights = np.zeros(len(means), np.float32), [np.inf] * len(means)
    merges, chain = list[tuple[float, int, int]](), list[int]()
    while len(merges) < len(means) - 1:
        chain = chain or [int(barred.argmax())]
        alike = means @ means[last := chain[-1]] + barred
        alike[last] = -np.inf
        if (nearest := int(alike.argmax())) not in chain:
            chain.append(nearest)
            continue
        kept, chain = chain[-2], chain[:-2]
        heights[kept] = min(float(alike[kept]), heights[kept], heights[last])  # whatever rounding did
        merges.append((heights[kept], kept, last))
        weights[kept] += weights[last]
        means[kept] += (means[last] - means[kept]) * (weights[last] / weights[kept])
        barred[last] = -np.inf
    return merges
