"""How well a cue suits each place in the video, by its rhythm and by its words.

A score is the logarithm of how much likelier what was heard is if the cue belongs there than if it is
anywhere at all. So scores add up, and a cue in a wrong place scores less than nothing on average.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.hokkien import HAN
from jiboo.recogniser import SAMPLES_PER_MS, Character, Floats, GuideCue
from jiboo.speech import WINDOW

Ints = NDArray[np.int64]

STEP_MS = 100  # between the places that are tried
WINDOW_MS = WINDOW // SAMPLES_PER_MS
LONGEST_STEPS = 100  # a cue that stays up longer is a sign, and only its beginning counts

DETECTOR_DELAY_MS = 30
EDGE_MS = 200  # speech starts or stops where this much before and after differ
NEIGHBOURHOOD_MS = 40_000  # a place competes with its neighbours, or any guide would suit a talkative part
ABUTTING_MS = 250  # speech may well go on through a gap between cues that is shorter than this

HIT_SHARE = 0.5  # of the characters that are heard right are in their cue, beyond chance
MOST_HITS = 0.25  # is assumed of any speech, as subtitles may be free and a model too sure
LOOSE_SHARE = 0.4  # of cues have nothing in common with what is heard
MOST_WORDING = 5.0  # for one cue: every episode has its 對不起, whose characters do not come one by one
SLACK_STEPS = 2


class Piece(NamedTuple):
    """Consecutive cues with one offset."""

    first: int
    stop: int  # one past the last
    offset_ms: int

    @property
    def cues(self) -> range:
        return range(self.first, self.stop)


class Rhythm:
    """Cues start where speech does, lie over speech, and end up to a second or so after it stops."""

    def __init__(self, activity: Floats) -> None:
        self.length_ms = len(activity) * WINDOW_MS
        self.steps = self.length_ms // STEP_MS
        # The root, since the detector is slow to be sure of a soft voice or one under music.
        speech = np.sqrt(activity)
        rise = _mean(speech, 0, EDGE_MS) - _mean(speech, -EDGE_MS, 0)
        onsets = rise.clip(0) ** 2 * _mean(speech, 0, 600) * (1.1 - _mean(speech, -400, 0))
        onsets = 0.7 * _mean(onsets, -80, 80) + 0.3 * _mean(_mean(onsets, -250, 250), -150, 150)
        stops = (-rise).clip(0) ** 2 * (1.1 - _mean(speech, 0, 400))
        stops = 0.6 * _mean(stops, -400, 50) + 0.4 * _mean(stops, -1400, 200)
        self._onsets = _odds(onsets, 0.002)
        self._start = [self._stepped(_score(self._onsets, share)) for share in (0.45, 0.75)]
        self._end = self._stepped(_score(_odds(stops, 0.002), 0.65))
        self._inside = self._stepped(_score(_odds(_mean(speech, -300, 300), 0.05), 0.7))
        self._speech: Floats = np.cumsum(np.append(0, self._stepped(activity)[: self.steps]), dtype="f4")

    def _stepped(self, values: Floats) -> Floats:
        times_ms = np.arange(self.steps + LONGEST_STEPS + 1) * STEP_MS
        return _at(values, times_ms)

    def scores(self, first: int, last: int, steps: int, gap_before: bool, gap_after: bool) -> Floats:
        """For a cue of this many `steps` that starts at each step from `first` up to `last`."""
        inside = steps * 2 // 5
        scores: Floats = self._start[gap_before][first:last] + self._inside[first + inside : last + inside]
        if gap_after:
            scores += self._end[first + steps : last + steps]
        return scores

    def speech_steps(self, first: Ints, last: Ints) -> Floats:
        """How much speech there is between each of two steps."""
        return self._speech.take(last, mode="clip") - self._speech.take(first, mode="clip")

    def nudge_ms(self, starts_ms: Ints) -> int:
        """The small shift that best brings these times to where speech starts."""
        shifts = sorted(range(-3 * STEP_MS // 2, 3 * STEP_MS // 2 + 1, 10), key=abs)
        odds = _at(self._onsets, starts_ms + np.array(shifts)[:, None])
        return shifts[int(np.log1p(odds).sum(axis=1).argmax())]


def _at(values: Floats, times_ms: Ints) -> Floats:
    windows = (times_ms + DETECTOR_DELAY_MS + WINDOW_MS // 2) // WINDOW_MS
    return values.take(windows, mode="clip")


def _mean(values: Floats, from_ms: int, to_ms: int) -> Floats:
    """Over this stretch around the start of each window, with silence beyond the ends."""
    first, last = round(from_ms / WINDOW_MS), round(to_ms / WINDOW_MS)
    sums = np.cumsum(np.pad(values, (1 - first, last)), dtype=np.float64)
    return ((sums[last - first :] - sums[: first - last])[: len(values)] / (last - first)).astype(np.float32)


def _odds(values: Floats, faint: float) -> Floats:
    """Against the neighbourhood. Values as low as `faint` are noise, however still it is around them."""
    reach = (-NEIGHBOURHOOD_MS // 2, NEIGHBOURHOOD_MS // 2)
    usual = _mean(values, *reach) / _mean(np.ones_like(values), *reach)
    odds: Floats = (values + faint) / (usual + faint)
    return odds


def _score(odds: Floats, share: float) -> Floats:
    """When only this `share` of cues follow the rule, so that no one cue can cost much."""
    return np.log(1 - share + share * odds, dtype=np.float32)


class Vocabulary:
    """The characters of each cue, and the share of cues that have each."""

    def __init__(self, cues: Sequence[GuideCue]) -> None:
        self.of_cue = [sorted(set(HAN.findall(cue.text))) for cue in cues]
        counts = Counter(character for characters in self.of_cue for character in characters)
        self.share = {character: count / len(cues) for character, count in counts.items()}


class Wording:
    """Hokkien shares many characters with its Mandarin, and a rare one says more than a common one."""

    def __init__(self, vocabulary: Vocabulary, heard: Sequence[Character], steps: int) -> None:
        self._of_cue = vocabulary.of_cue
        misses = np.zeros(steps + LONGEST_STEPS + 2 * SLACK_STEPS + 1)
        hits = defaultdict(list)
        for character in heard:
            if share := vocabulary.share.get(character.text):
                step = min(steps, (character.start_ms + character.end_ms) // (2 * STEP_MS))
                chance = min(HIT_SHARE * character.confidence, MOST_HITS)
                misses[step + SLACK_STEPS + 1] += np.log1p(-chance)
                hits[character.text].append((step, np.log1p(chance / (1 - chance) / share)))
        self._misses = np.cumsum(misses).astype(np.float32)
        self._hits = {text: np.array(found) for text, found in hits.items()}

    def covers(self, starts: Ints, steps: Ints) -> NDArray[np.bool_]:
        """Whether anything that counts was heard during each of these cues."""
        first, last = (at.clip(0, len(self._misses) - 1) for at in (starts, starts + steps + 2 * SLACK_STEPS))
        covered: NDArray[np.bool_] = self._misses[last] < self._misses[first]
        return covered

    def scores(self, first: int, last: int, steps: int, cue: int) -> Floats:
        width = steps + 2 * SLACK_STEPS
        scores = self._misses[first + width : last + width] - self._misses[first:last]
        if found := [self._hits[text] for text in self._of_cue[cue] if text in self._hits]:
            at, gains = np.concatenate(found).T
            until = at.astype(np.int64) + SLACK_STEPS + 1 - first
            edges = np.concatenate([until - width, until]).clip(0, last - first)
            changes = np.bincount(edges, np.concatenate([gains, -gains]), last - first + 1)
            scores += np.cumsum(changes[:-1], dtype=np.float32)
        return _score(np.exp(np.minimum(scores, MOST_WORDING)), 1 - LOOSE_SHARE)


class Evidence:
    """The scores of a guide's cues once their times are multiplied by `rate`."""

    def __init__(
        self,
        cues: Sequence[GuideCue],
        rate: float,
        rhythm: Rhythm,
        wording: Wording | None = None,
        trust_in_rhythm: float = 1.0,
    ) -> None:
        self.rhythm, self.wording, self._trust = rhythm, wording, np.float32(trust_in_rhythm)
        times = np.array([(cue.start_ms, cue.end_ms) for cue in cues]) * rate
        self.starts_ms: Ints = times[:, 0].round().astype(np.int64)
        self.ends_ms: Ints = times[:, 1].round().astype(np.int64)
        self.starts = to_steps(self.starts_ms)
        self.steps = to_steps(self.ends_ms - self.starts_ms).clip(1, LONGEST_STEPS)
        # How long each keeps a piece that follows it waiting. The rest of it may be only running on.
        self.held = self.steps // 2 + 1
        gaps = self.starts_ms[1:] - self.ends_ms[:-1] >= ABUTTING_MS
        self._gaps: list[bool] = [True, *gaps.tolist(), True]

    def scores(self, cue: int, first: int, last: int) -> Floats:
        """If the cue starts at each step of the video from `first` up to `last`."""
        steps = int(self.steps[cue])
        scores = self.rhythm.scores(first, last, steps, self._gaps[cue], self._gaps[cue + 1])
        if self.wording is None:
            return scores
        return self._trust * scores + self.wording.scores(first, last, steps, cue)

    def moved(self, cues: range, offset_ms: int) -> NDArray[np.float64]:
        """The score of each of these cues at one offset; minus infinity outside the video."""
        scores = np.full(len(cues), -np.inf)
        for at, start in enumerate(to_steps(self.starts_ms[cues] + offset_ms).tolist()):
            # The picture may begin in the middle of a cue.
            if -self.steps[cues[at]] / 2 < start < self.rhythm.steps:
                scores[at] = self.scores(cues[at], max(0, start), max(0, start) + 1)[0]
        return scores

    def agreement(self, wording: Wording, pieces: Iterable[Piece]) -> Floats:
        """The words' score for each cue of these pieces under which something was heard."""
        scores = []
        for piece in pieces:
            starts, steps = to_steps(self.starts_ms[piece.cues] + piece.offset_ms), self.steps[piece.cues]
            inside = (starts >= 0) & (starts < self.rhythm.steps)
            for at in np.flatnonzero(inside & wording.covers(starts, steps)).tolist():
                scores.append(wording.scores(starts[at], starts[at] + 1, steps[at], piece.first + at)[0])
        return np.array(scores, np.float32)


def to_steps(ms: Ints) -> Ints:
    return (ms + STEP_MS // 2) // STEP_MS
