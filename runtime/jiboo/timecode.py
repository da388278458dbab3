"""Frames and their labels. Frame rates are exact fractions, so no label names a frame that does not exist."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

NTSC_RATES = tuple(Fraction(rate * 1000, 1001) for rate in (24, 30, 48, 60, 120))

_LABEL = re.compile(r"(\d\d?)[:;.](\d\d)[:;.](\d\d)([:;.,])(\d{2,3})")


def timestamp(ms: int, decimal_mark: str = ".") -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"


def frame_rate(text: str) -> Fraction:
    """Read 25, 30000/1001 or 29.97, which is only a name for that fraction."""
    rate = Fraction(text) if re.fullmatch(r"\d{1,9}(\.\d{1,9}|/[1-9]\d{0,8})?", text) else 0
    if not rate:
        raise ValueError(f"{text} is not a frame rate, such as 25, 29.97 or 30000/1001")
    return next((exact for exact in NTSC_RATES if abs(exact - rate) < 0.01), Fraction(rate))


class Frames:
    """Converts between milliseconds and frame numbers, both from the first frame."""

    def __init__(self, rate: Fraction) -> None:
        self._frames, self._ms = rate.numerator, 1000 * rate.denominator

    def ms(self, frame: int) -> int:
        """Rounded down, since a cue that starts any later than its frame is not shown on it."""
        return frame * self._ms // self._frames

    def floor(self, ms: int) -> int:
        return ms * self._frames // self._ms

    def ceil(self, ms: int) -> int:
        return -(-ms * self._frames // self._ms)

    def nearest(self, ms: int) -> int:
        return (2 * ms * self._frames + self._ms) // (2 * self._ms)

    def showing(self, ms: int) -> int:
        """The first frame at or after a time, which its writer may have rounded up to a millisecond."""
        return ((ms - 1) * self._frames) // self._ms + 1

    def is_on(self, ms: int, precision_ms: int = 1) -> bool:
        """Whether a format that counts in steps of `precision_ms` could mean a frame's start by this time."""
        return abs(ms * self._frames - self.nearest(ms) * self._ms) < precision_ms * self._frames


@dataclass(frozen=True)
class Timecode:
    frame: int  # counted from 00:00:00:00
    rate: Fraction
    drop_frame: bool = False

    def __post_init__(self) -> None:
        if self.drop_frame and (self.rate.denominator != 1001 or self._labels % 30):
            raise ValueError(f"there is no drop-frame timecode at {float(self.rate):.5g} frames a second")

    @classmethod
    def parse(cls, label: str, rate: Fraction) -> Self:
        """A colon before the frames means that no label is dropped, and a semicolon that some are."""
        if not (match := _LABEL.fullmatch(label.strip())):
            raise ValueError(f"{label} is not a timecode, such as 10:00:00:00 or 00:59:50;00")
        hours, minutes, seconds, frames = map(int, match.group(1, 2, 3, 5))
        zero = cls(0, rate, match[4] != ":")
        all_minutes = 60 * hours + minutes
        skipped = zero._dropped * (all_minutes - all_minutes // 10)
        timecode = replace(zero, frame=(60 * all_minutes + seconds) * zero._labels + frames - skipped)
        if timecode._fields() != (hours, minutes, seconds, frames):
            raise ValueError(f"there is no frame {label} at {float(rate):.5g} frames a second")
        return timecode

    def after(self, ms: int) -> "Timecode":
        """The frame that is first to show a cue which starts `ms` after this one."""
        return Timecode(self.frame + Frames(self.rate).showing(ms), self.rate, self.drop_frame)

    def __str__(self) -> str:
        hours, minutes, seconds, frames = self._fields()
        return f"{hours:02}:{minutes:02}:{seconds:02}{';' if self.drop_frame else ':'}{frames:02}"

    @property
    def _labels(self) -> int:
        """In each second."""
        return -(-self.rate.numerator // self.rate.denominator)

    @property
    def _dropped(self) -> int:
        """The labels skipped at the start of each minute but every tenth."""
        return self._labels // 15 if self.drop_frame else 0

    def _fields(self) -> tuple[int, int, int, int]:
        labels, dropped = self._labels, self._dropped
        tens, rest = divmod(self.frame, 600 * labels - 9 * dropped)
        label = self.frame + dropped * (9 * tens + max(0, rest - dropped) // (60 * labels - dropped))
        seconds, frames = divmod(label, labels)
        return seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, frames
