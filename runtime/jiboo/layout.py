"""Turns a stream of words, and the guide if there is one, into cues that start and end with their speech."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby, pairwise
from operator import attrgetter, itemgetter
from statistics import fmean

from jiboo import breaks
from jiboo.cue import Cue
from jiboo.hokkien import join_roman
from jiboo.lines import are_within, columns, dashes, fitted, tidy, undashed
from jiboo.pairing import Pairing, skipped
from jiboo.profile import Profile
from jiboo.recogniser import GuideCue, Word
from jiboo.wording import main_language, parting

PARTICLE = "--"
PASSAGE_WORDS = 80  # the most that are laid out at once, when the speaker never stops


class Layout:
    def __init__(
        self, profile: Profile, translate: Callable[[str], str] | None, *, sparing: bool = False
    ) -> None:
        """A `sparing` layout keeps to one line of each language, and never divides words that fit it."""
        self._profile, self._sparing = profile, sparing
        self._translate = lru_cache(maxsize=1024)(
            lambda text: tidy(translate(text), profile) if translate else ""
        )
        # One line of an alphabet holds too little for a sentence, so it takes any that are left over.
        lines = profile.max_lines if profile.is_narrow and not (translate or sparing) else 1
        self._whole_cue = replace(profile, line_characters=lines * profile.line_characters)

    def cues(self, words: Iterable[Word], guide: Pairing) -> Iterator[Cue]:
        last_state, cue = 0, None
        for state, pairs in groupby(guide.pair(self._with_particles(words)), itemgetter(0)):
            spoken = map(itemgetter(1), pairs)
            first = next(spoken)
            for number in skipped(last_state, state):
                yield from self._unheard(guide.cues[number], cue.end_ms if cue else 0, first.start_ms)
            if state % 2:
                cues = self._guided([first, *spoken], tidy(guide.cues[state // 2].text, self._profile))
            else:
                cues = self._unguided(chain([first], spoken))
            for cue in cues:
                yield cue
            last_state = state
        if cue:  # without any speech, a guide alone makes no subtitles
            for number in skipped(last_state, 2 * len(guide.cues)):
                yield from self._unheard(guide.cues[number], cue.end_ms, None)

    def draft(self, words: Iterable[Word]) -> Cue:
        """All of these words as one cue, however long."""
        return self._cue(list(self._with_particles(words)))

    def fits(self, words: Sequence[Word]) -> bool:
        """Whether they and their translation can be one cue."""
        return (
            not _has_turn(words)
            and self._fits(words, "")
            and self._fits(words, self._translate(self._text(words)))
        )

    def _with_particles(self, words: Iterable[Word]) -> Iterator[Word]:
        """Words with their neutral-tone particles attached, so that no break can come between them."""
        host = None
        for word in words:
            if host and word.roman.startswith(PARTICLE) and self._can_attach(host, word):
                host = host.joined(word)
                continue
            if host:
                yield host
            host = replace(word, roman=word.roman.removeprefix(PARTICLE))
        if host:
            yield host

    def _can_attach(self, host: Word, particle: Word) -> bool:
        return (
            not particle.opens_turn
            and particle.start_ms - host.end_ms < self._profile.long_silence_ms
            and particle.end_ms - host.start_ms <= self._profile.max_duration_ms
            and columns(host.text + particle.text) <= self._profile.line_columns
        )

    def _unguided(self, words: Iterable[Word]) -> Iterator[Cue]:
        for line, spoken in groupby(words, attrgetter("mandarin")):
            if line:
                cues = self._guided(list(spoken), tidy(line.text, self._profile))
                yield from (replace(cue, from_guide=False) for cue in cues)
            else:
                yield from self._translated(spoken)

    def _translated(self, words: Iterable[Word]) -> Iterator[Cue]:
        passage: list[Word] = []
        for word in words:
            if passage and word.start_ms - passage[-1].end_ms >= self._profile.long_silence_ms:
                yield from map(self._cue, self._divide(passage))
                passage = []
            elif len(passage) >= PASSAGE_WORDS:
                # The last breaks may yet move, so their words wait for what follows.
                groups = self._divide(passage)
                yield from map(self._cue, groups[:-2])
                passage = list(chain(*groups[-2:]))
            passage.append(word)
        yield from map(self._cue, self._divide(passage))

    def _divide(self, words: Sequence[Word]) -> list[Sequence[Word]]:
        """The words of each cue. Translating every candidate is slow, so widths are learnt as needed."""
        if self._sparing and self.fits(words):
            return [words]
        expected: list[float] = [columns(word.text) for word in words]
        limit = self._whole_cue.line_columns
        while True:
            chosen = [place.word for place in breaks.in_speech(words, expected, self._whole_cue)]
            learnt = False
            for start, stop in pairwise(chosen):
                text = self._text(words[start:stop])
                width = columns(self._translate(text))
                if limit > self._profile.line_columns and not self._can_be_broken(text):
                    width = limit + 1
                commas = columns(text) - sum(columns(word.text) for word in words[start:stop])
                guess = sum(expected[start:stop])
                if width > limit >= guess + commas:
                    expected[start:stop] = [
                        share * (width - commas) / guess for share in expected[start:stop]
                    ]
                    learnt = True
            if not learnt:
                return [words[start:stop] for start, stop in pairwise(chosen)]

    def _can_be_broken(self, text: str) -> bool:
        return are_within(fitted([text], self._profile), self._profile)

    def _guided(self, words: Sequence[Word], text: str) -> Iterator[Cue]:
        fits, is_dashed = self._fits(words, text), bool(dashes(text))
        if fits and not (is_dashed or _has_turn(words)):
            yield self._cue(words, text)
            return
        glosses = [self._translate(word.text) or word.text for word in words]
        first, *inner, last = breaks.in_step(words, glosses, text, self._profile)
        if fits:  # so only another speaker is a reason to divide it
            inner = [each for each in inner if words[each.word].opens_turn or each.offset in dashes(text)]
        for start, stop in pairwise([first, *inner, last]):
            spoken, share = words[start.word : stop.word], text[start.offset : stop.offset]
            share = undashed(share) if is_dashed else share
            yield from [self._cue(spoken, tidy(share, self._profile))] if share else self._translated(spoken)

    def _fits(self, words: Sequence[Word], text: str) -> bool:
        return (
            max(columns(self._text(words)), columns(text)) <= self._profile.line_columns
            and words[-1].end_ms - words[0].start_ms <= self._profile.max_duration_ms
            and all(b.start_ms - a.end_ms < self._profile.long_silence_ms for a, b in pairwise(words))
        )

    def _unheard(self, cue: GuideCue, after_ms: int, before_ms: int | None) -> Iterator[Cue]:
        """The guide's line alone, at the guide's own times as far as the speech on either side allows."""
        start_ms, end_ms, text = cue.start_ms, cue.end_ms, tidy(cue.text, self._profile)
        if before_ms is not None:
            start_ms, end_ms = (
                min(start_ms, before_ms - self._profile.min_duration_ms),
                min(end_ms, before_ms),
            )
        start_ms = max(start_ms, after_ms)
        placed = GuideCue(start_ms, max(start_ms, end_ms), text)
        for start, stop in pairwise(breaks.in_guide(placed, self._profile)):
            share = tidy(text[start.offset : stop.offset], self._profile)
            yield Cue(start.opens.ms, stop.closes.ms, "", "", share, 0.0, (), from_guide=True)

    def _cue(self, words: Sequence[Word], guide_text: str = "") -> Cue:
        text = self._text(words)
        characters = tuple(character for word in words for character in word.characters)
        comma = "," if self._profile.comma.strip() else ""
        romans = (word.roman + comma * pause for word, pause in self._pauses(words) if not word.language)
        return Cue(
            start_ms=words[0].start_ms,
            end_ms=words[-1].end_ms,
            text=text,
            roman=join_roman(romans) if any(word.roman for word in words) else "",
            translation=guide_text or self._translate(text),
            confidence=fmean(character.confidence for character in characters),
            characters=characters,
            from_guide=bool(guide_text),
            spoken_language=main_language(words),
        )

    def _text(self, words: Sequence[Word]) -> str:
        parted = (word.text + parting(word, after, self._profile) for word, after in pairwise(words))
        return "".join(parted) + words[-1].text

    def _pauses(self, words: Sequence[Word]) -> Iterator[tuple[Word, bool]]:
        """Each word, and whether a comma follows it."""
        for word, following in pairwise(words):
            yield word, following.start_ms - word.end_ms >= self._profile.comma_pause_ms
        yield words[-1], False


def _has_turn(words: Sequence[Word]) -> bool:
    return any(word.opens_turn for word in words[1:])
