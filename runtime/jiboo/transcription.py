"""One file from its media to its cues: choose the sound, find the guide, recognise, and snap to shots."""

import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from jiboo import dialogue, feeds
from jiboo.cache import location
from jiboo.cue import Cue
from jiboo.document import Document, Entry, Source
from jiboo.errors import GuideError, MediaError, recognising
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import Found, GuideSearch
from jiboo.hearing import Hearing
from jiboo.journal import Journal
from jiboo.media import Media
from jiboo.progress import Reporter
from jiboo.recogniser import SAMPLES_PER_MS, Floats, Span, Word
from jiboo.recognisers import quickest
from jiboo.timing import cut_reach_ms, snapped
from jiboo.toolkit import Toolkit
from jiboo.voices.cast import Cast

if TYPE_CHECKING:
    from jiboo.cache.recall import Recall
    from jiboo.retiming import Retimed


class Transcription:
    """What it finds out on the way is left in its attributes."""

    def __init__(
        self,
        media: Media,
        toolkit: Toolkit,
        search: GuideSearch,
        fingerprint: Fingerprint,
        report: Reporter,
        journal: Journal | None = None,
    ) -> None:
        self.media = media
        self.track_reason = ""
        self.guide: Found | None = None
        self.passed_over: list[GuideError] = []
        self.notes: list[str] = []
        self._toolkit, self._search, self._fingerprint, self._report = toolkit, search, fingerprint, report
        self.resumed_ms = self.cached_ms = 0
        self._journal = journal or Journal()
        self._duration_ms = 0

    def cues(self, cast: Cast | None = None) -> Generator[Cue, None, None]:
        """As they are made, and so not yet moved to shot changes."""
        pipeline, report = self._toolkit.models.pipeline, self._report
        with (
            recognising(self.media.path),
            closing(Hearing(self._decode, lambda: pipeline.detector)) as hearing,
        ):
            if named := self._toolkit.settings.track:
                self.media = self.media.using(named)
            else:
                choose = partial(dialogue.choose, self.media, pipeline)
                chosen, self.track_reason = self._journal.remembered("track", dialogue.Choice, choose)
                self.media = self.media.using(chosen)
            with ThreadPoolExecutor(1, "jiboo") as loader:
                # Searching a large picture for subtitles leaves a core idle. A fault here recurs later.
                if self.media.is_large:
                    loader.submit(pipeline.warm_up, quickly=True)
                self._find_guide(hearing)
            spans = hearing.spans if hearing.is_complete else None
            guide, rate, script = (
                self.guide.cues if self.guide else (),
                self.media.frame_rate,
                self._toolkit.script,
            )
            with closing(hearing.audio()) as audio:
                heard, cache = report.following("recognising", audio), self._cache()
                made = pipeline.cues(
                    heard, guide, rate, script, self.notes.append, spans, self._recall, cache, cast
                )
                with closing(made):
                    for cue in made:
                        report("recognising", report.done_ms, cue)
                        yield cue
                self.cached_ms = cache.recalled_ms if cache else 0

    def document(self, source_path: str, settings: dict[str, Any]) -> Document:
        chosen = self._toolkit.settings
        cast = Cast(chosen.speaker_count or 0) if chosen.speakers else None
        cues = list(self.cues(cast))
        media, fingerprint = self.media, self._fingerprint
        with recognising(self.media.path):
            cuts_ms = tuple(self._cuts(cues))
        if cuts_ms:
            cues = snapped(cues, media.frame_rate, self._toolkit.models.profile, cuts_ms)
        source = Source(
            path=source_path,
            sha256=fingerprint.sha256(),
            size=fingerprint.size,
            modified_ns=fingerprint.modified_ns,
            duration_ms=self._duration_ms,
            frame_rate=str(media.frame_rate) if media.frame_rate else None,
            track=media.feeds[0].track,
            tracks=len(media.tracks),
            timecode=media.timecode,
            burned_region=self.guide.region if self.guide else None,
            cuts_ms=cuts_ms,
        )
        named = zip(cues, cast.names(cues) if cast else [""] * len(cues), strict=True)
        entries = tuple(
            Entry(number, cue, added={"speaker": name} if name else {})
            for number, (cue, name) in enumerate(named, 1)
        )
        guide, heard = self.guide.origin if self.guide else None, feeds.spell(media.feeds)
        languages = self._toolkit.languages.guided_in(self.guide.language if self.guide else None)
        return Document(
            entries,
            source,
            self._toolkit.origin,
            guide,
            settings,
            added={"heard": heard},
            languages=languages,
        )

    def _find_guide(self, hearing: Hearing) -> None:
        find = partial(
            self._search.finish, self.media, partial(self._fit, hearing), self._report, self._journal
        )
        guide, self.passed_over = self._journal.remembered(
            "guide", tuple[Found | None, list[GuideError]], find
        )
        if guide:  # an earlier run may have reached the same file by another path
            paths = (found.path for found in self._search.usable if found.sha256 == guide.sha256)
            self.guide = replace(guide, path=next(paths, self.media.path))

    def _cache(self) -> "Recall | None":
        if not (self._toolkit.settings.cache and location.limit_bytes()):
            return None
        from jiboo.cache.recall import Recall

        stamp = self._fingerprint.size, self._fingerprint.modified_ns // 10**6
        recording = self.media.path.resolve(), stamp, feeds.spell(self.media.feeds)
        return Recall(
            self._toolkit.models.pipeline.ears(), recording, lambda span: _key(span) in self._journal
        )

    def _recall(self, span: Span, recognise: Callable[[], tuple[Word, ...]]) -> tuple[Word, ...]:
        if (key := _key(span)) in self._journal:
            self.resumed_ms = max(self.resumed_ms, span.end_ms)
        return self._journal.remembered(key, tuple[Word, ...], recognise)

    def _decode(self) -> Generator[Floats, None, None]:
        samples = 0
        with closing(self.media.audio()) as audio:
            for block in audio:
                yield block
                samples += len(block)
                if self.media.duration_ms:
                    self._fingerprint.advance(samples / SAMPLES_PER_MS / self.media.duration_ms)
        self._duration_ms = samples // SAMPLES_PER_MS

    def _fit(self, hearing: Hearing, guide: Found) -> "Retimed":
        from jiboo.retiming import retime, retime_translation

        listen = partial(hearing.listen, partial(self._report.following, "fitting the guide"))
        recogniser, spoken = (
            quickest(self._toolkit.models.pipeline.recogniser),
            self._toolkit.languages.spoken,
        )
        if spoken.is_hokkien:
            return retime(guide.cues, str(guide), listen, recogniser)
        shares_words, is_named = spoken.han and guide.language.han, self._search.mode == "file"
        return retime_translation(guide.cues, str(guide), listen, recogniser, shares_words, is_named)

    def _cuts(self, cues: Sequence[Cue]) -> Iterator[int]:
        if not (self.media.has_picture and (reach_ms := cut_reach_ms(self._toolkit.models.profile))):
            return
        from jiboo.picture.shots import shot_changes

        edges_ms = [edge_ms for cue in cues for edge_ms in (cue.start_ms, cue.end_ms)]
        try:
            for cut_ms in shot_changes(self.media.path, edges_ms, reach_ms):
                self._report("finding shot changes", cut_ms)
                yield cut_ms
        except MediaError as error:  # a damaged picture is no reason to throw the cues away
            self.notes.append(f"not all shot changes were found: {error}")


def _key(span: Span) -> str:
    return f"span {span.start_ms} {span.end_ms} {zlib.crc32(span.samples.tobytes()):x}"
