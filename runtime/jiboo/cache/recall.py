"""One recording's spans, each recalled from the cache or else recognised and stored.

What a span gets must not depend on the threads, nor on how far a killed run came. So spans are looked up and
stored in order, on the calling thread, and each sees the cache as though just those before it were stored.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from threading import Event
from typing import NamedTuple

from jiboo import __version__
from jiboo.cache import location, signature, turns
from jiboo.cache.database import CROWDED, Database
from jiboo.cache.entry import Entry
from jiboo.cache.match import Match, part, unmatched
from jiboo.ctc import CtcRecogniser
from jiboo.ctc.emissions import Emissions
from jiboo.recogniser import Floats, GuideCue, Recogniser, Span, Word
from jiboo.workers import in_order

MOST_CANDIDATES = 8  # for one span, so that a tune under every episode costs little
LEAST_SHARE = 0.5  # with less of it found, a span is recognised whole, and stored
CONTEXT_MS = 1000  # a shorter part is recognised poorly by itself
_MARGIN_MS = 120  # so it is only searched for speech, with this much of its neighbours

READ_AHEAD = 4  # spans that are found while a file waits for its turn, which is all of a short one
_PROMISED_SHARE = 0.02  # of the limit; more than other files can have under way

Words = tuple[Word, ...]


class Ears(NamedTuple):
    """What recognises a span, and what stands for that in the cache."""

    recogniser: Recogniser
    clean: Callable[[Floats], Floats]
    hearing: object  # all that decides the emissions
    decoding: object  # and all else that decides the words, except the guide


@dataclass
class _Job:
    span: Span
    guide: Sequence[GuideCue]
    is_known: bool
    matches: list[Match] = field(default_factory=list)
    # The rest are for a span that is to be stored.
    keys: dict[int, int] = field(default_factory=dict)
    digest: str = ""
    power: Floats | None = None
    content: Future[bytes] = field(default_factory=Future)
    is_settled: Event = field(default_factory=Event)


class Recall:
    def __init__(self, ears: Ears, recording: object, is_known: Callable[[Span], bool]) -> None:
        """`recording` tells this from any other. A span `is_known` if a run that was cut short did it."""
        self._recogniser, self._clean, self._is_known = ears.recogniser, ears.clean, is_known
        self._decoding = str(_number((ears.decoding, _code())))
        # Only this kind can take a new guide or glossary without listening again.
        self._ctc = ears.recogniser if isinstance(ears.recogniser, CtcRecogniser) else None
        self._model = _number((__version__, ears.hearing, None if self._ctc else self._decoding))
        self._identity = _number((self._model, recording))
        self._pending: deque[_Job] = deque()
        self._promised: list[turns.Promise] = []  # by other files
        self.recalled_ms = 0

    def words(
        self,
        spans: Iterable[tuple[Span, Sequence[GuideCue]]],
        through: Callable[[Span, Callable[[], Words]], Words],
    ) -> Generator[Words, None, None]:
        """For each span with its guide. They pass `through` a journal, but only once they are stored."""
        spans, self._turn = iter(spans), turns.current()
        first = list(islice(spans, READ_AHEAD))
        self._promised = self._turn.wait()
        self._database = Database(location.folder(), location.limit_bytes(), self._identity)
        try:
            if self._database.fullness() > CROWDED - _PROMISED_SHARE:
                for promise in self._promised:
                    promise.is_kept.wait()
                self._database.make_room()
            with closing(in_order(self._work, self._jobs(chain(first, spans)))) as results:
                for words, recalled_ms in results:
                    self._settle(self._pending[0])
                    self.recalled_ms += recalled_ms
                    job = self._pending.popleft()
                    yield through(job.span, partial(self._finished, job, words))
        finally:
            self._database.close()

    def _jobs(self, spans: Iterable[tuple[Span, Sequence[GuideCue]]]) -> Iterator[tuple[_Job]]:
        for span, guide in spans:
            job = _Job(span, guide if self._recogniser.takes_guide else (), self._is_known(span))
            if len(span.samples) >= signature.SHORTEST and not job.is_known:
                self._find(job)
            self._pending.append(job)
            yield (job,)
        self._turn.pass_on([turns.Promise(job.keys, job.is_settled) for job in self._pending])

    def _finished(self, job: _Job, words: Sequence[Word]) -> Words:
        """Asked of a known span only if the journal turns out to be damaged."""
        return tuple(self._recognise(job.span, job.guide)[0] if job.is_known else words)

    def _find(self, job: _Job) -> None:
        span, job.digest = job.span, hashlib.sha256(job.span.samples.tobytes()).hexdigest()
        exact = {int(job.digest[:15], 16) ^ self._model: 0}
        for number, entry, _ in self._candidates(span, exact, itself=True):
            match = Match(number, entry, span.start_ms, span.start_ms, span.end_ms, is_exact=True)
            if entry.digest == job.digest and self._serves(match, job):
                job.matches.append(match)
                return
        power = signature.powers(span.samples)
        sought, kept = ({key ^ self._model: at for key, at in each.items()} for each in signature.keys(power))
        rest_ms = length_ms = span.end_ms - span.start_ms
        for number, entry, guess in self._candidates(span, sought):
            found = Match.verified(number, entry, span, guess, job.matches)
            if found and self._serves(found, job):
                job.matches.append(found)
                if not (rest_ms := sum(each.end_ms - each.start_ms for each in unmatched(span, job.matches))):
                    break
        if rest_ms > (1 - LEAST_SHARE) * length_ms:
            job.matches, job.keys, job.power = [], kept | exact, power

    def _serves(self, match: Match, job: _Job) -> bool:
        return bool(self._ctc) or match.kept_words(job.guide) is not None

    def _candidates(
        self, span: Span, keys: dict[int, int], *, itself: bool = False
    ) -> Iterator[tuple[int, Entry, int]]:
        """The likeliest first, each with about the sample of the span at which it would start."""
        awaited = [at for at, job in enumerate(self._pending) if not job.keys.keys().isdisjoint(keys)]
        for at in range(max(awaited, default=-1) + 1):
            self._settle(self._pending[at])
        for promise in self._promised:
            if not promise.is_kept.is_set() and not keys.keys().isdisjoint(promise.keys):
                promise.is_kept.wait()
        guesses = defaultdict(list)
        for each in self._database.sightings(keys, span.start_ms + itself):
            guesses[each.recording, each.start_ms, each.entry].append(keys[each.code] - each.at)
        for place in sorted(guesses, key=lambda place: (-len(guesses[place]), place))[:MOST_CANDIDATES]:
            if entry := Entry.from_bytes(self._database.content(place[-1]), self._model):
                yield place[-1], entry, median_low(guesses[place])

    def _settle(self, job: _Job) -> None:
        self._turn.check()
        if job.is_settled.is_set():
            return
        if job.keys:
            span = job.span
            self._database.add(span.start_ms, span.end_ms - span.start_ms, job.content.result(), job.keys)
        elif job.matches:
            self._database.touch([match.number for match in job.matches])
        job.is_settled.set()

    def _work(self, job: _Job) -> tuple[Sequence[Word], int]:
        """On any thread: the words, and how much of the span needed no model."""
        if job.is_known:
            return (), 0
        if job.matches and (recalled := self._recalled(job)):
            return recalled
        span = job.span
        try:
            words, emissions = self._recognise(span, job.guide)
            if job.power is not None:
                signed = signature.Signature.of(span.samples, job.power)
                found = emissions, self._decoding, job.guide, words
                entry = Entry(span.start_ms, len(span.samples), job.digest, signed, *found)
                job.content.set_result(entry.to_bytes(self._model))
        except BaseException as error:
            job.content.set_exception(error)  # a later span may be waiting for it
            raise
        return words, 0

    def _recognise(self, span: Span, guide: Sequence[GuideCue]) -> tuple[Sequence[Word], Sequence[Floats]]:
        samples = self._clean(span.samples)
        if not self._ctc:
            return self._recogniser.recognise([replace(span, samples=samples)], [guide])[0].words, ()
        emissions = self._ctc.model.listen(samples)
        return self._ctc.decoder.decode(emissions, span.start_ms, guide).words, emissions

    def _recalled(self, job: _Job) -> tuple[list[Word], int] | None:
        """None if a short part that was not found holds speech after all."""
        span, parts = job.span, {}
        recalled_ms = span.end_ms - span.start_ms
        for rest in unmatched(span, job.matches):
            recalled_ms -= rest.end_ms - rest.start_ms
            if rest.end_ms - rest.start_ms >= CONTEXT_MS:
                over = [c for c in job.guide if c.start_ms < rest.end_ms and rest.start_ms < c.end_ms]
                parts[rest.start_ms] = self._recognise(rest, over)[0]
            elif self._recognise(part(span, rest.start_ms - _MARGIN_MS, rest.end_ms + _MARGIN_MS), ())[0]:
                return None
        for match in job.matches:
            words = match.kept_words(job.guide) if match.entry.decoding == self._decoding else None
            if words is None:
                assert self._ctc
                decoded = self._ctc.decoder.decode(
                    Emissions(*match.entry.emissions), match.origin_ms, job.guide
                )
                words = match.own(decoded.words)
            parts[match.start_ms] = words
        return [word for start_ms in sorted(parts) for word in parts[start_ms]], recalled_ms


def _number(identity: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:7])


@cache
def _code() -> int:
    """Installs from git share a version, though they may decode otherwise."""
    package = Path(__file__).parents[1]
    folders = (package, *(package / name for name in ("ctc", "large", "letters", "pgca", "whisper")))
    digest = hashlib.sha256()
    for path in sorted(path for folder in folders for path in folder.glob("*.py")):
        digest.update(path.read_bytes())
    return _number(digest.digest())
