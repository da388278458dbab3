"""Gives cues their in and out times, and names the rules that they still break."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, pairwise

from jiboo.cue import Cue
from jiboo.lines import columns
from jiboo.profile import Profile

# Nothing can be read in less, so a cue gets this long even if the next must wait.
FLASH_MS = 400

# The slowest rate in common use, so a gap counted in its frames is long enough at any other.
DEFAULT_FRAME_RATE = Fraction(24000, 1001)
# Outside these, the "video" is a slide show or a cover picture, whose frames say nothing about cues.
SLOWEST, FASTEST = 12, 240


class Timing:
    def __init__(self, profile: Profile, frame_rate: Fraction | None) -> None:
        if frame_rate is None or not SLOWEST <= frame_rate <= FASTEST:
            frame_rate = DEFAULT_FRAME_RATE
        self._profile = profile
        self.gap_ms = math.ceil(1000 * profile.gap_frames / frame_rate)
        self.in_ms = math.floor(1000 * profile.in_frames / frame_rate)

    def cues(self, spoken: Iterable[Cue], length_ms: Callable[[], int]) -> Iterator[Cue]:
        """Time cues that start and end with their speech. The audio's length is asked for at its end."""
        profile, earliest_ms = self._profile, 0
        for cue, following in pairwise(chain(spoken, [None])):
            assert cue
            start_ms = max(cue.start_ms, earliest_ms)
            needed_ms = self._needed_ms(cue)
            if following:
                # A cue with too little room comes in a little early, and then keeps the next a little late.
                short_ms = start_ms + needed_ms + self.gap_ms - following.start_ms
                start_ms = max(earliest_ms, start_ms - max(0, min(short_ms, self.in_ms)))
                end_ms = self._end_before(cue, start_ms, following.start_ms)
            else:
                end_ms = max(start_ms + needed_ms, cue.end_ms, min(self._held_ms(cue), length_ms()))
            end_ms = max(min(end_ms, start_ms + profile.max_duration_ms), start_ms + FLASH_MS)
            earliest_ms = end_ms + self.gap_ms
            if following:  # coming in early must not spoil a gap that was left open
                earliest_ms = max(earliest_ms, min(following.start_ms, end_ms + profile.close_gaps_under_ms))
            broken = self._broken_rules(cue, start_ms, end_ms, following)
            yield replace(cue, start_ms=start_ms, end_ms=end_ms, broken_rules=broken)

    def _needed_ms(self, cue: Cue) -> int:
        return max(FLASH_MS, self._profile.min_duration_ms, self._reading_ms(cue))

    def _reading_ms(self, cue: Cue) -> int:
        return math.ceil(self._profile.reading_ms(_width(cue)))

    def _held_ms(self, cue: Cue) -> int:
        """The out time when nothing is in the way. A guide's own has its hold in it already."""
        return cue.end_ms + (self._profile.out_ms if cue.text else 0)

    def _end_before(self, cue: Cue, start_ms: int, next_ms: int) -> int:
        """Either a whole gap is left before the next cue or the gap is closed: anything between flickers."""
        readable_ms = start_ms + self._needed_ms(cue)
        open_ms, closed_ms = next_ms - self._profile.close_gaps_under_ms, next_ms - self.gap_ms
        latest_ms = start_ms + self._profile.max_duration_ms
        if readable_ms > closed_ms:
            return min(readable_ms, closed_ms + self.in_ms)
        can_open = max(readable_ms, cue.end_ms) <= open_ms
        if closed_ms <= latest_ms and (closed_ms <= self._held_ms(cue) or not can_open):
            return closed_ms
        return max(readable_ms, min(cue.end_ms, closed_ms), min(self._held_ms(cue), open_ms))

    def _broken_rules(self, cue: Cue, start_ms: int, end_ms: int, following: Cue | None) -> tuple[str, ...]:
        profile = self._profile
        gap_ms = following.start_ms - end_ms if following else math.inf
        broken = {
            "line_length": _width(cue) > profile.line_columns,
            "min_duration": end_ms - start_ms < profile.min_duration_ms,
            "reading_speed": end_ms - start_ms < self._reading_ms(cue),
            "gap": self.gap_ms < gap_ms < profile.close_gaps_under_ms,
            "in_time": start_ms - cue.start_ms > self.in_ms,
            "out_time": bool(cue.text) and cue.end_ms - end_ms > self.gap_ms,
        }
        return tuple(rule for rule, is_broken in broken.items() if is_broken)


def _width(cue: Cue) -> int:
    """A viewer reads one of the two lines, so the longer one counts."""
    return max(columns(cue.text), columns(cue.translation))
