"""How a source stands with its earlier results: whether one is still current, and if none is, why."""

from typing import Any

from jiboo import journal
from jiboo.document import Document, Origin
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import GuideSearch
from jiboo.inputs import Job
from jiboo.media import Media
from jiboo.outputs import Outputs, OutputSet
from jiboo.sidecars import Folder
from jiboo.toolkit import Toolkit

_CALLED = {
    "guide_files": "guide",
    "guide_names": "guide",
    "separate": "separation",
    "speakers": "labelling of speakers",
}


class Standing:
    _media: Media | None
    _ours: set[str] | None

    def __init__(self, job: Job, toolkit: Toolkit, folder: Folder) -> None:
        self._job, self._toolkit, self._folder = job, toolkit, folder
        self._begin()
        self.look_again()

    def look_again(self, *, waited: bool = False) -> None:
        """Another run may have written since. After a wait, the source or its guide may have changed too."""
        job, settings = self._job, self._toolkit.settings
        if waited and not self.fingerprint.is_unchanged():
            self._begin()
        twin, languages = self._folder.has_twin(job.source), self._toolkit.languages
        self.outputs = Outputs(job.folder, self.fingerprint, twin, settings.rendering, languages)
        if (ours := self.outputs.written_hashes()) != self._ours or waited:
            self.search = GuideSearch.start(settings.guide, job.source, self._folder, ours, languages.spoken)
            self._ours = ours
            self.record = self._toolkit.record() | self.search.record()
        self.current = self._current()

    @property
    def media(self) -> Media:
        self._media = self._media or Media.open(self._job.source)
        return self._media

    @property
    def is_long(self) -> bool:
        return self.media.duration_ms is None or self.media.duration_ms >= journal.SHORTEST_MS

    @property
    def is_demanding(self) -> bool:
        """Whether two such files at once would pass 600 MB, or be no faster than one after the other."""
        return self.is_long or self.media.is_large

    @property
    def basis(self) -> object:
        """All that recognition depends on. Some shares keep no finer time than milliseconds."""
        stamp = self.fingerprint.size, self.fingerprint.modified_ns // 10**6
        return self._job.source.name, stamp, self._toolkit.origin.sha256, self.record

    def change(self) -> str:
        """Why no result is current."""
        if not self.outputs.results:
            return "it has no subtitles yet"
        last = Document.open(self.outputs.results[-1], with_cues=False)
        assert last.source
        # Not by the hash, which would read all of a file that is about to be read anyway.
        stamp = self.fingerprint.size, self.fingerprint.modified_ns
        is_touched = (last.source.size, last.source.modified_ns) != stamp
        changed = ["model"] * (last.pack != self._toolkit.origin) + [
            _CALLED.get(name, name.replace("_", " "))
            for name in self.record | last.settings
            if self.record.get(name) != last.settings.get(name)
        ]
        if last.source.size != self.fingerprint.size or (is_touched and not changed):
            changed.insert(0, "source")
        return f"the {' and '.join(dict.fromkeys(changed)) or 'guide'} changed"

    def _begin(self) -> None:
        self.fingerprint = Fingerprint(self._job.source)
        self._media = self._ours = None

    def _current(self) -> tuple[OutputSet, Document] | None:
        job, search, outputs, record = self._job, self.search, self.outputs, self.record
        # A run over many files cannot name each one's script or guide, so their lack is no change.
        scripts = [] if job.named or self._toolkit.settings.script else outputs.scripts
        guides: list[tuple[Origin | None, dict[str, Any]]] = [(each, {}) for each in search.outcomes()]
        if not job.named and search.mode == "auto" and not search.usable:
            guides += [(named, search.record_of(named)) for named in outputs.named_guides]
        earlier = (
            outputs.current(self._toolkit.origin, guide, record | guide_record | {"script": script})
            for script in (*scripts, record["script"])
            for guide, guide_record in guides
        )
        return next(filter(None, earlier), None)
