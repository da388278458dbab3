"""What a subtitle file breaks of a house style, and the file with all that timing and breaks can repair."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, pairwise

from jiboo.formats.shown import Shown
from jiboo.hokkien import MANDARIN_ONLY
from jiboo.lines import fitted, has_han, is_roman, tidy
from jiboo.profile import Profile
from jiboo.reading import SubtitleFile
from jiboo.repair import repaired
from jiboo.rules import FASTEST_BROADCAST, Rules, Slot, Text
from jiboo.timecode import NTSC_RATES, Frames

_USUAL_RATES = sorted([*map(Fraction, (24, 25, 30, 50, 60)), *NTSC_RATES[:2], NTSC_RATES[3]])
_COINCIDENCE = 0.01
_CLEARLY = 8  # times as often
_SAMPLE = 200  # cues, from which what holds for the whole file is judged


@dataclass(frozen=True)
class Violation:
    cue: int  # counted from 1, in the file's order
    start_ms: int
    end_ms: int
    rule: str
    message: str
    text: str
    fixable: bool


class Check:
    """`bilingual` says that a cue's lines are translations of each other; by default, the text decides.

    So it does whether they have a romanised line, unless that is `glossed`.
    """

    def __init__(
        self,
        file: SubtitleFile,
        profile: Profile,
        frame_rate: Fraction | None = None,
        cuts_ms: Iterable[int] = (),
        bilingual: bool | None = None,
        glossed: bool | None = None,
    ) -> None:
        self.file = file
        self.rules = Rules(profile, frame_rate or _rate_of(file, profile), cuts_ms, file.precision_ms)
        sample = file.cues[:: 1 + len(file.cues) // _SAMPLE]
        latin = [line for cue in sample for line in cue.lines if _is_latin(line)]
        self._most_glosses = 1 if glossed else None  # the translation may be in Latin letters too
        guessed = not profile.is_narrow and 2 * sum(map(is_roman, latin)) > len(latin)
        self._glossed = guessed if glossed is None else glossed
        self.bilingual = self._is_bilingual(sample) if bilingual is None else bilingual
        lanes = defaultdict(list)
        for index, cue in sorted(enumerate(file.cues), key=lambda pair: pair[1].start_ms):
            lanes[cue.lane].append(index)
        self._lanes = list(lanes.values())
        self._texts = list(map(self._text, file.cues))

    def violations(self, with_repairs: bool = True) -> list[Violation]:
        """In order of time. Without repairs, none is said to be fixable."""
        cues, found, left = self.file.cues, [], self.broken
        if with_repairs and self.broken and self.repairs:
            fixed = [self.repairs.get(index, cue) for index, cue in enumerate(cues)]
            texts = [
                text if new.lines == old.lines else self._text(new)
                for old, new, text in zip(cues, fixed, self._texts, strict=True)
            ]
            left = list(self._broken(fixed, texts))
        remaining = {(index, rule) for index, rule, _ in left}
        for index, rule, following in self.broken:
            cue = cues[index]
            message = self._message(rule, cue, self._texts[index], following)
            fixable = (index, rule) not in remaining
            found.append(Violation(index + 1, cue.start_ms, cue.end_ms, rule, message, cue.text, fixable))
        return sorted(found, key=lambda violation: (violation.start_ms, violation.cue))

    @cached_property
    def broken(self) -> list[tuple[int, str, Shown | None]]:
        return list(self._broken(self.file.cues, self._texts))

    @cached_property
    def repairs(self) -> dict[int, Shown]:
        """By index, the cues that are better changed."""
        changed = {}
        for lane in self._lanes:
            cues, slots = [], []
            for index in lane:
                cue, text = self.file.cues[index], self._texts[index]
                if len(text.languages) == 1 and (lines := self._fitted(cue, text)) != cue.lines:
                    cue = cue._replace(lines=lines)
                    text = self._text(cue)
                cues.append(cue)
                slots.append(self._slot(cue, text))
            for index, cue, slot in zip(lane, cues, repaired(slots, self.rules), strict=True):
                times = self._moved(cue.start_ms, slot.start), self._moved(cue.end_ms, slot.end)
                if cue.times and times != (cue.start_ms, cue.end_ms):
                    cue = cue._replace(start_ms=times[0], end_ms=times[1])
                if cue is not self.file.cues[index]:
                    changed[index] = cue
        return changed

    def _fitted(self, cue: Shown, text: Text) -> tuple[str, ...]:
        (lines,) = text.languages
        at = cue.lines.index(lines[0])
        if cue.lines[at : at + len(lines)] != tuple(lines):  # a gloss stands between them
            return cue.lines
        return (*cue.lines[:at], *fitted(lines, self.rules.profile), *cue.lines[at + len(lines) :])

    def _moved(self, ms: int, tick: int) -> int:
        ticks = self.rules.ticks
        return ms if ticks.showing(ms) == tick and self._is_on_frame(ms) else ticks.ms(tick)

    def _is_on_frame(self, ms: int) -> bool:
        return not self.rules.rate or self.rules.ticks.is_on(ms, self._precision_ms)

    @cached_property
    def _precision_ms(self) -> int:
        return self.file.precision_ms

    def _slot(self, cue: Shown, text: Text) -> Slot:
        tick = self.rules.ticks.showing
        return Slot(tick(cue.start_ms), tick(cue.end_ms), self.rules.reading(text), fixed=cue.times is None)

    def _broken(
        self, cues: Sequence[Shown], texts: Sequence[Text]
    ) -> Iterator[tuple[int, str, Shown | None]]:
        """Each cue's index with a rule that it breaks, and the cue after it."""
        rules = self.rules
        for lane in self._lanes:
            for index, next_index in pairwise(chain(lane, [None])):
                assert index is not None
                cue, following = cues[index], None if next_index is None else cues[next_index]
                due = rules.ticks.showing(following.start_ms) if following else None
                for rule in rules.broken(texts[index], self._slot(cue, texts[index]), due):
                    yield index, rule, following
                if not (self._is_on_frame(cue.start_ms) and self._is_on_frame(cue.end_ms)):
                    yield index, "off_frame", following

    def _text(self, cue: Shown) -> Text:
        roman = [line for line in cue.lines if _is_latin(line)][: self._most_glosses] if self._glossed else []
        lines = [line for line in cue.lines if line not in roman]
        return Text(
            [[line] for line in lines] if self.bilingual or not lines else [lines],
            roman,
            self.rules.profile.is_narrow,
        )

    def _is_bilingual(self, sample: Sequence[Shown]) -> bool:
        """Most cues have a second line that echoes the first, differs in script, or alone is Mandarin."""
        stacks = [[line for line in cue.lines if not (self._glossed and _is_latin(line))] for cue in sample]
        pairs = [(lines[0], lines[-1]) for lines in stacks if len(lines) > 1]
        parallel = sum(
            has_han(one) != has_han(other)
            or (self.rules.profile.is_narrow and _differ_in_script(one, other))
            or (has_han(one) and 4 * len(set(one) & set(other)) >= min(len(set(one)), len(set(other))))
            for one, other in pairs
        )
        above, below = (sum(not MANDARIN_ONLY.isdisjoint(pair[side]) for pair in pairs) for side in (0, 1))
        one_sided = max(above, below) >= _CLEARLY * (1 + min(above, below))
        return 2 * len(pairs) > len(sample) and (3 * parallel > len(pairs) or one_sided)

    def _message(self, rule: str, cue: Shown, text: Text, following: Shown | None) -> str:
        rules, profile = self.rules, self.rules.profile
        shown_ms, gap_ms = cue.end_ms - cue.start_ms, following.start_ms - cue.end_ms if following else 0
        lines = text.lines
        match rule:
            case "line_length":
                if text.widest > profile.line_columns:
                    unit = "characters" if profile.is_narrow else "full-width characters"
                    width = f"{text.widest / profile.character_columns:g} {unit}"
                    return f"a line has {width}; the most is {profile.line_characters}"
                return f"the romanised line is over {profile.roman_line_letters} letters"
            case "line_count":
                return f"has {len(lines)} lines; the most is {rules.most_lines(text)}"
            case "punctuation":
                line = next(filter(rules.is_mispunctuated, lines))
                return f"the style writes {tidy(line, profile) or 'nothing'} for {line}"
            case "min_duration":
                return f"lasts {shown_ms} ms; the least is {profile.min_duration_ms}"
            case "max_duration":
                return f"lasts {shown_ms} ms; the most is {profile.max_duration_ms}"
            case "reading_speed":
                speed = (
                    f"{profile.speed(text.columns, shown_ms):.1f} characters a second"
                    if shown_ms > 0
                    else "no time"
                )
                return f"{speed}; the most is {profile.characters_per_second:g}"
            case "overlap":
                return f"overlaps the next cue by {-gap_ms} ms"
            case "min_gap":
                return f"{gap_ms} ms before the next cue; the least is {profile.gap_frames} frames"
            case "gap":
                limits = f"{profile.gap_frames} frames, or {profile.close_gaps_under_ms} ms or more"
                return f"{gap_ms} ms before the next cue; a gap is {limits}"
            case "shot_change_in":
                return f"starts {self._from_cut(cue.start_ms)}, and should start on it"
            case "shot_change_out":
                return (
                    f"ends {self._from_cut(cue.end_ms)}, and should end {profile.gap_frames} frames before it"
                )
        return "starts or ends between two frames"

    def _from_cut(self, ms: int) -> str:
        tick = self.rules.ticks.showing(ms)
        frames = min((tick - cut for cut in self.rules.cuts_near(tick)), key=abs)
        side = "before" if frames < 0 else "after"
        return f"{abs(frames)} frame{'s' * (abs(frames) > 1)} {side} a cut" if frames else "on a cut"


def _differ_in_script(one: str, other: str) -> bool:
    from jiboo.language_codes import script_of

    return script_of(one) != script_of(other)


def _is_latin(line: str) -> bool:
    """Mostly, since a romanised line may have a Han character whose reading is unknown."""
    return len(line.encode(errors="replace")) < 2 * len(line) and any(map(str.isalpha, line))


def _rate_of(file: SubtitleFile, profile: Profile) -> Fraction | None:
    """The frame rate that the file's times were snapped to, if they leave no doubt."""
    times = {ms for cue in file.cues for ms in (cue.start_ms, cue.end_ms)}
    precision_ms = file.precision_ms
    gaps = [after.start_ms - before.end_ms for before, after in pairwise(file.cues)]
    gaps = [gap for gap in gaps if gap < profile.close_gaps_under_ms]
    fitting, closing = [], []
    for rate in _USUAL_RATES:
        frames, chance = Frames(rate), min(1.0, (2 * precision_ms - 1) * float(rate) / 1000)
        if chance ** len(times) < _COINCIDENCE and all(frames.is_on(ms, precision_ms) for ms in times):
            fitting.append(rate)
            if 2 * sum(frames.nearest(gap) == profile.gap_frames for gap in gaps) > len(gaps):
                closing.append(rate)
    # Round times fit several rates, and recognisers count in fiftieths of a second whatever the picture does.
    if len(closing) == 1:
        return closing[0]
    if fitting and fitting[0] <= FASTEST_BROADCAST and not any(rate % fitting[0] for rate in fitting):
        return fitting[0]
    return None
