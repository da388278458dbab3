"""Cues in several languages, matched by when they are shown."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from jiboo.parting import Line
from jiboo_trainer.corpora.groups import connected

_LONGEST_MS = 20_000  # of cues that are joined so as to share a translation


def _overlaps(cue: Line, others: Sequence[Line], reach_ms: Sequence[int]) -> Iterator[int]:
    """The others that share more than half of the shorter one's time."""
    for at in range(bisect_left(reach_ms, cue.start_ms), len(others)):
        other = others[at]
        if other.start_ms >= cue.end_ms:
            return
        shared_ms = min(cue.end_ms, other.end_ms) - max(cue.start_ms, other.start_ms)
        if 2 * shared_ms > min(cue.end_ms - cue.start_ms, other.end_ms - other.start_ms):
            yield at


def paired(lines: Mapping[str, Sequence[Line]], lead: str) -> Iterator[dict[str, list[Line]]]:
    """The smallest runs of the lead language's cues that the others say whole, with those that say them.

    Cues are in order of time. Those of the lead that are shown at once are one run, as they are one sound.
    """
    reach_ms = {name: list(accumulate((cue.end_ms for cue in cues), max)) for name, cues in lines.items()}
    links = [
        {(lead, number)}
        | {(name, at) for name, others in lines.items() for at in _overlaps(cue, others, reach_ms[name])}
        for number, cue in enumerate(lines[lead])
    ]
    for run in connected(links):
        cues = [lines[lead][number] for number in run]
        if len(run) > 1 and max(cue.end_ms for cue in cues) - cues[0].start_ms > _LONGEST_MS:
            yield from ({lead: [cue]} for cue in cues)
            continue
        whole = set.intersection(*({name for name, _ in links[number]} for number in run))
        found = defaultdict(list)
        for name, at in sorted({link for number in run for link in links[number] if link[0] in whole}):
            found[name].append(lines[name][at])
        yield dict(found)
