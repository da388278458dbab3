"""One file from its media to its cues: choose the sound, find the guide, recognise, and snap to shots."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from jiboo import dialogue, feeds
from jiboo.cue import Cue
from jiboo.document import Document, Entry, Source
from jiboo.errors import GuideError, MediaError, recognising
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import Found, GuideSearch
from jiboo.hearing import Hearing
from jiboo.media import Media
from jiboo.progress import Reporter
from jiboo.recogniser import SAMPLES_PER_MS, Floats, GuideCue
from jiboo.recognisers import quickest
from jiboo.timing import cut_reach_ms, snapped
from jiboo.toolkit import Toolkit

if TYPE_CHECKING:
    from jiboo.retiming import Retimed


class Transcription:
    """What it finds out on the way is left in its attributes."""

    def __init__(
        self, media: Media, toolkit: Toolkit, search: GuideSearch, fingerprint: Fingerprint, report: Reporter
    ) -> None:
        self.media = media
        self.track_reason = ""
        self.guide: Found | None = None
        self.passed_over: list[GuideError] = []
        self.notes: list[str] = []
        self._toolkit, self._search, self._fingerprint, self._report = toolkit, search, fingerprint, report
        self._duration_ms = 0

    def cues(self) -> Generator[Cue, None, None]:
        """As they are made, and so not yet moved to shot changes."""
        pipeline, report = self._toolkit.models.pipeline, self._report
        with (
            recognising(self.media.path),
            closing(Hearing(self._decode, lambda: pipeline.detector)) as hearing,
        ):
            if named := self._toolkit.settings.track:
                self.media = self.media.using(named)
            else:
                chosen, self.track_reason = dialogue.choose(self.media, pipeline)
                self.media = self.media.using(chosen)
            self.guide, self.passed_over = self._search.finish(
                self.media, partial(self._fit, hearing), report
            )
            spans = hearing.spans if hearing.is_complete else None
            guide, rate, script = (
                self.guide.cues if self.guide else (),
                self.media.frame_rate,
                self._toolkit.script,
            )
            with closing(hearing.audio()) as audio:
                heard = report.following("recognising", audio)
                with closing(pipeline.cues(heard, guide, rate, script, self.notes.append, spans)) as made:
                    for cue in made:
                        report("recognising", report.done_ms, cue)
                        yield cue

    def document(self, source_path: str, settings: dict[str, Any]) -> Document:
        cues = list(self.cues())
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
        entries = tuple(Entry(number, cue) for number, cue in enumerate(cues, 1))
        guide, heard = self.guide.origin if self.guide else None, feeds.spell(media.feeds)
        return Document(entries, source, self._toolkit.origin, guide, settings, added={"heard": heard})

    def _decode(self) -> Generator[Floats, None, None]:
        samples = 0
        with closing(self.media.audio()) as audio:
            for block in audio:
                yield block
                samples += len(block)
                if self.media.duration_ms:
                    self._fingerprint.advance(samples / SAMPLES_PER_MS / self.media.duration_ms)
        self._duration_ms = samples // SAMPLES_PER_MS

    def _fit(self, hearing: Hearing, cues: Sequence[GuideCue], name: str) -> "Retimed":
        from jiboo.retiming import retime

        listen = partial(hearing.listen, partial(self._report.following, "fitting the guide"))
        return retime(cues, name, listen, quickest(self._toolkit.models.pipeline.recogniser))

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
