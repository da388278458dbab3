"""Gives cues their in and out times, on frames and shot changes, and names the rules still broken."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain, pairwise

from jiboo.cue import Cue
from jiboo.lines import fitted
from jiboo.profile import Profile
from jiboo.repair import repaired
from jiboo.rules import Rules, Slot, Text

_OF_SPEECH = ("in_time", "out_time")  # only the speech shows whether these are broken
# Nor does a cue itself show these, which an edit can leave behind.
STALE_ROMAN, UNCHECKED_SPLIT = "stale_roman", "unchecked_split"


class Timing:
    def __init__(self, profile: Profile, frame_rate: Fraction | None) -> None:
        self._rules = Rules(profile, frame_rate)
        self._earliest = 0  # that the next cue may start

    def cues(self, spoken: Iterable[Cue], length_ms: Callable[[], int]) -> Iterator[Cue]:
        """Time cues that start and end with their speech. The audio's length is asked for at its end."""
        self._earliest = 0
        for cue, following in pairwise(chain(spoken, [None])):
            assert cue
            yield self.timed(cue, following.start_ms if following else None, length_ms)

    def timed(self, cue: Cue, next_ms: int | None, length_ms: Callable[[], int]) -> Cue:
        """One cue after another. `next_ms` is when the next one's speech starts, if that is known."""
        rules, ticks, earliest = self._rules, self._rules.ticks, self._earliest
        text = _text(cue, rules.profile)
        speech = Slot(ticks.nearest(cue.start_ms), ticks.nearest(cue.end_ms), rules.reading(text))
        needed = max(rules.flash, rules.shortest, speech.reading)
        # A guide's own out time has its hold in it already.
        held = ticks.floor(cue.end_ms + rules.profile.out_ms) if cue.text else speech.end
        start, due = max(speech.start, earliest), None
        if next_ms is None:
            end = max(start + needed, speech.end, min(held, ticks.floor(length_ms())))
        else:
            # A cue with too little room comes in a little early, and then keeps the next a little late.
            due, first = ticks.nearest(next_ms), ticks.ceil(cue.start_ms) - rules.leeway
            start = max(earliest, min(start, max(first, due - rules.gap - needed)))
            last = max(due, ticks.floor(next_ms) + rules.leeway)
            end = self._end_before(start, start + needed, speech.end, held, range(due, last + 1))
        end = max(min(end, start + rules.longest), start + rules.flash)
        earliest = end + rules.gap
        if due is not None:  # coming in early must not spoil a gap that was left open
            due, earliest = max(due, earliest), max(earliest, min(due, end + rules.open_gap))
        self._earliest = earliest
        late = (
            start > max(speech.start, ticks.floor(cue.start_ms) + rules.leeway),
            bool(cue.text) and speech.end - end > rules.gap,
        )
        broken = rules.broken(text, Slot(start, end, speech.reading), due)
        broken += tuple(rule for rule, is_broken in zip(_OF_SPEECH, late, strict=True) if is_broken)
        return replace(cue, start_ms=ticks.ms(start), end_ms=ticks.ms(end), broken_rules=broken)

    def _end_before(self, start: int, readable: int, spoken: int, held: int, next_starts: range) -> int:
        """Either a whole gap is left before the next cue or the gap is closed: anything between flickers."""
        rules = self._rules
        opened, closed = next_starts[0] - rules.open_gap, next_starts[0] - rules.gap
        if readable > closed:
            return min(readable, next_starts[-1] - rules.gap)
        can_open = max(readable, spoken) <= opened
        if closed <= start + rules.longest and (closed <= held or not can_open):
            return closed
        return max(readable, min(held, opened))


def snapped(
    cues: Sequence[Cue], frame_rate: Fraction | None, profile: Profile, cuts_ms: Iterable[int] = ()
) -> list[Cue]:
    """Finished cues, in order, moved to frames and to the shot changes near them.

    `cuts_ms` should hold every cut within `cut_reach_ms` of a cue's start or end.
    """
    rules = Rules(profile, frame_rate, cuts_ms)
    texts, ms = [_text(cue, profile) for cue in cues], rules.ticks.ms
    slots = repaired([_slot(cue, text, rules) for cue, text in zip(cues, texts, strict=True)], rules)
    return [
        replace(cue, start_ms=ms(slot.start), end_ms=ms(slot.end), broken_rules=broken + _carried(cue))
        for cue, text, (slot, following) in zip(cues, texts, pairwise(chain(slots, [None])), strict=True)
        if slot
        for broken in [rules.broken(text, slot, following and following.start)]
    ]


def cut_reach_ms(profile: Profile) -> int:
    """An edge may move to a cut, and then be near another."""
    return 3 * profile.shot_change_ms


def judged(cue: Cue, following: Cue | None, rules: Rules) -> tuple[str, ...]:
    """The rules that a cue breaks where it is."""
    text = _text(cue, rules.profile)
    due = rules.ticks.showing(following.start_ms) if following else None
    return rules.broken(text, _slot(cue, text, rules), due) + _carried(cue)


def _text(cue: Cue, profile: Profile) -> Text:
    languages = [text.splitlines() for text in (cue.text, cue.translation) if text.strip()]
    languages = languages[:1] if cue.is_own_translation and cue.text == cue.translation else languages
    return Text([fitted(languages[0], profile)] if len(languages) == 1 else languages, (), profile.is_narrow)


def _slot(cue: Cue, text: Text, rules: Rules) -> Slot:
    spoken_ms, tick = cue.characters[-1].end_ms if cue.characters else 0, rules.ticks.showing
    return Slot(tick(cue.start_ms), tick(cue.end_ms), rules.reading(text), tick(spoken_ms))


def _carried(cue: Cue) -> tuple[str, ...]:
    return tuple(rule for rule in cue.broken_rules if rule in (*_OF_SPEECH, STALE_ROMAN, UNCHECKED_SPLIT))
