"""The rules of a house style, written once for the pipeline's timing, `check` and its repairs.

Times here are ticks: frames where the frame rate is known, and small steps where it is not.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from jiboo.lines import columns, has_han, is_tidy
from jiboo.profile import Profile
from jiboo.timecode import Frames

# Nothing can be read in less, so a cue gets this long even if the next must wait.
FLASH_MS = 400

# The slowest rate in common use, so a gap counted in its frames is long enough at any other.
DEFAULT_FRAME_RATE = Fraction(24000, 1001)
FASTEST_BROADCAST = Fraction(30)
_STEP_MS = 10  # without frames, cues keep to hundredths of a second, which every format can hold
# Outside these, the "video" is a slide show or a cover picture, whose frames say nothing about cues.
SLOWEST, FASTEST = 12, 240


class Text:
    """A cue's lines, by what they are to a viewer."""

    __slots__ = ("columns", "languages", "lines", "roman", "widest")

    def __init__(
        self, languages: Sequence[Sequence[str]], roman: Sequence[str] = (), narrow: bool = False
    ) -> None:
        self.languages = languages
        self.roman = roman  # a gloss, which takes no time to read and is not counted as a line
        self.lines: list[str] = []
        self.widest = self.columns = 0  # of a line, and of a language, since a viewer reads only one
        for lines in languages:
            widths = [columns(line, narrow) for line in lines]
            self.lines += lines
            self.widest, self.columns = max(self.widest, *widths), max(self.columns, sum(widths))


class Slot(NamedTuple):
    """A cue's place in time."""

    start: int
    end: int
    reading: int  # how long it takes to read
    spoken_until: int = 0
    fixed: bool = False  # its times cannot be changed


class Rules:
    def __init__(
        self,
        profile: Profile,
        frame_rate: Fraction | None,
        cuts_ms: Iterable[int] = (),
        step_ms: int = _STEP_MS,
    ) -> None:
        self.profile = profile
        self.rate = rate = frame_rate if frame_rate and SLOWEST <= frame_rate <= FASTEST else None
        self.ticks = ticks = Frames(rate or Fraction(1000, step_ms))
        self.gap = self.least_gap = profile.gap_frames
        self.leeway = profile.in_frames
        if rate is None:  # a gap is closed if it would be at any broadcast rate
            slow, fast, steps = Frames(DEFAULT_FRAME_RATE), Frames(FASTEST_BROADCAST), _STEP_MS // step_ms
            self.gap = math.ceil(slow.ms(profile.gap_frames) / _STEP_MS) * steps
            self.least_gap = fast.ms(profile.gap_frames) // _STEP_MS * steps
            self.leeway = ticks.floor(slow.ms(profile.in_frames))
        self.open_gap, self.reach = (
            ticks.ceil(profile.close_gaps_under_ms),
            ticks.ceil(profile.shot_change_ms),
        )
        self.shortest = max(1, ticks.showing(profile.min_duration_ms))  # 834 ms is 20 frames at 24 a second
        self.longest = max(self.shortest, ticks.floor(profile.max_duration_ms))
        self.flash = min(ticks.ceil(FLASH_MS), self.longest)
        self.cuts = sorted({ticks.showing(ms) for ms in cuts_ms})

    def reading(self, text: Text) -> int:
        return self.ticks.ceil(math.ceil(self.profile.reading_ms(text.columns)))

    def cuts_near(self, tick: int) -> list[int]:
        return self.cuts_between(tick - self.reach + 1, tick + self.reach)

    def cuts_between(self, start: int, stop: int) -> list[int]:
        return self.cuts[bisect_left(self.cuts, start) : bisect_left(self.cuts, stop)]

    def broken(self, text: Text, slot: Slot, following: int | None) -> tuple[str, ...]:
        ends = self.of_end(slot.start, slot.end, slot.reading, following)
        return (*self.of_text(text), *self.of_start(slot.start), *ends)

    def of_start(self, start: int) -> Iterator[str]:
        if self.cuts and (near := self.cuts_near(start)) and start not in near:
            yield "shot_change_in"

    def of_end(self, start: int, end: int, reading: int, following: int | None) -> Iterator[str]:
        """`following` is the next cue's start."""
        if end - start < self.shortest:
            yield "min_duration"
        if end - start > self.longest:
            yield "max_duration"
        if end - start < reading:
            yield "reading_speed"
        if following is not None:
            gap = following - end
            if gap < 0:
                yield "overlap"
            elif gap < self.least_gap:
                yield "min_gap"
            elif self.gap < gap < self.open_gap:
                yield "gap"
        if self.cuts and (near := self.cuts_near(end)) and end + self.gap not in near:
            yield "shot_change_out"

    def of_text(self, text: Text) -> Iterator[str]:
        profile, lines = self.profile, text.lines
        if text.widest > profile.line_columns or (
            text.roman and max(map(columns, text.roman)) > profile.roman_line_letters
        ):
            yield "line_length"
        if len(lines) > self.most_lines(text):
            yield "line_count"
        if any(map(self.is_mispunctuated, lines)):
            yield "punctuation"

    def most_lines(self, text: Text) -> int:
        """Two languages need two lines, whatever the style."""
        return max(self.profile.max_lines, min(2, len(text.languages)))

    def is_mispunctuated(self, line: str) -> bool:
        return not is_tidy(line, self.profile) and has_han(line)
