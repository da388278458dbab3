"""Where a video's guide comes from: a file beside it, else a track in it, else its picture."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jiboo.document import Origin
from jiboo.errors import GuideError, MediaError
from jiboo.journal import Journal
from jiboo.languages import HOKKIEN, MANDARIN, UNKNOWN, Language
from jiboo.media import Media
from jiboo.outputs import OutputSet
from jiboo.progress import Reporter
from jiboo.recogniser import GuideCue
from jiboo.settings import GUIDE_MODES, StrPath
from jiboo.sidecars import Folder
from jiboo.videos import may_have_our_picture

if TYPE_CHECKING:
    from jiboo.retiming import Retimed

PICTURE = "the picture"
_IN_SOURCE = ""  # in place of a hash, since the source's own covers it

Fit = Callable[["Found"], "Retimed"]


@dataclass(frozen=True)
class Found:
    path: Path
    cues: tuple[GuideCue, ...]
    sha256: str = _IN_SOURCE
    part: str = ""  # of the source, if the guide is in it
    retimed: str = ""  # what was done to its times
    region: tuple[float, float] | None = None  # its top and bottom, if it is in the picture
    language: Language = MANDARIN

    @property
    def origin(self) -> Origin:
        return Origin(self.part or self.path.name, self.sha256)

    def __str__(self) -> str:
        return f"{self.path}, {self.part}" if self.part else str(self.path)


@dataclass(frozen=True)
class GuideSearch:
    """What can be known without opening the video, which is enough to tell whether to skip it."""

    mode: str  # one of GUIDE_MODES, or "file"
    files: tuple[Found | GuideError, ...] = ()
    spoken: Language = HOKKIEN

    @classmethod
    def start(
        cls,
        guide: StrPath,
        source: Path,
        folder: Folder,
        own_outputs: Container[str],
        spoken: Language = HOKKIEN,
    ) -> Self:
        mode = guide if isinstance(guide, str) and guide in GUIDE_MODES else "file"
        sidecars = _sidecars(source, folder, spoken) if mode == "auto" else {}
        if mode != "file" and not sidecars:
            return cls(mode, (), spoken)
        from jiboo.guide import Guide, sidecar_guides  # its libraries take a tenth of a second to import

        if sidecars:
            read = sidecar_guides(sidecars, own_outputs, spoken, sidecars)
        else:
            read = [Guide.open(Path(guide), own_outputs, spoken, _code(Path(guide), source, spoken))]
        files = (
            Found(g.path, g.cues, g.sha256, language=g.language) if isinstance(g, Guide) else g for g in read
        )
        return cls(mode, tuple(files), spoken)

    @property
    def usable(self) -> list[Found]:
        return [each for each in self.files if isinstance(each, Found)]

    def record(self) -> dict[str, Any]:
        return self._record(self.mode, [found.origin for found in self.usable])

    def record_of(self, named: Origin) -> dict[str, Any]:
        """The record of a run that was given this guide."""
        return self._record("file", [named])

    def _record(self, mode: str, files: Sequence[Origin]) -> dict[str, Any]:
        """Unless it has to be Mandarin, a guide's name says which language it is in."""
        names = {} if self.spoken.is_hokkien else {"guide_names": [file.name for file in files]}
        return {"guide": mode, "guide_files": [file.sha256 for file in files], **names}

    def outcomes(self) -> list[Origin | None]:
        """Each guide that the search could end with."""
        return [*(found.origin for found in self.usable), Origin("", _IN_SOURCE), None]

    def finish(
        self, media: Media, fit: Fit, report: Reporter, journal: Journal | None = None
    ) -> tuple[Found | None, list[GuideError]]:
        """The first guide that fits the speech, and why each one before it was passed over."""
        passed_over: list[GuideError] = []
        for found in self._candidates(media, report, journal):
            try:
                if isinstance(found, GuideError):
                    raise found
                return found if found.part == PICTURE else _fitted(found, media, fit), passed_over
            except GuideError as error:
                if self.mode != "auto":
                    raise
                passed_over.append(error)
        return None, passed_over

    @property
    def reads_picture(self) -> bool:
        """Only Chinese can be read from it, which is not looked for under any speech unasked."""
        is_likely = self.spoken.han and self.spoken.primary not in ("zh", "zho", "cmn")
        return self.mode == "picture" or (self.mode == "auto" and is_likely)

    def _candidates(
        self, media: Media, report: Reporter, journal: Journal | None
    ) -> Iterator[Found | GuideError]:
        yield from self.files
        if self.mode == "auto" and media.has_subtitles:
            yield from _in_tracks(media, self.spoken)
        if self.mode == "picture":
            nothing = (
                "no subtitles were found in its picture" if media.has_picture else "has no picture to read"
            )
            yield _in_picture(media, report, journal, thorough=True) or GuideError(f"{media.path}: {nothing}")
        elif self.reads_picture and media.has_picture and not may_have_our_picture(media.path):
            try:
                yield from filter(None, [_in_picture(media, report, journal, thorough=False)])
            except MediaError as error:  # the sound may be whole, and if it is not, decoding it will say so
                yield GuideError(f"its picture: {error}")


def _sidecars(source: Path, folder: Folder, spoken: Language) -> dict[Path, str]:
    """Likeliest first, each with the language that its name gives."""
    if spoken.is_hokkien:
        return dict.fromkeys(folder.sidecars(source), UNKNOWN)
    from jiboo.language_codes import are_one, tagged

    codes = {file: code for file, ending in folder.named_after(source) if (code := tagged(ending))}
    others = [file for file in codes if not (are_one(codes[file], spoken.code) or _is_ours(file))]
    return {file: codes[file] for file in sorted(others, key=lambda file: codes[file] == UNKNOWN)}


def _is_ours(file: Path) -> bool:
    """Edited or not, and made with any model."""
    found = OutputSet.beside(file)
    return bool(found and any(found.path(suffix) == file for suffix in found.recorded))


def _code(named: Path, source: Path, spoken: Language) -> str:
    if spoken.is_hokkien:
        return UNKNOWN
    from jiboo.language_codes import in_name

    return in_name(named.stem, source.stem)


def _in_tracks(media: Media, spoken: Language) -> Iterator[Found | GuideError]:
    from jiboo.subtitle_tracks import track_guide

    track, passed_over = track_guide(media.path, spoken)
    if track:
        title = f" ({track.title})" * bool(track.title)
        yield Found(
            media.path, track.cues, part=f"subtitle track {track.number}{title}", language=track.written
        )
    yield from passed_over


def _in_picture(
    media: Media, report: Reporter, journal: Journal | None, thorough: bool
) -> Found | GuideError | None:
    from jiboo.picture.burned_in import read_subtitles

    read = read_subtitles(
        media.path,
        thorough=thorough,
        on_progress=lambda ms: report("reading the picture", ms),
        journal=journal,
    )
    if read is None:
        return None
    if read.unsuitable:
        return GuideError(f"{media.path}, the text in its picture: {read.unsuitable}, so it is no guide")
    return Found(media.path, read.cues, part=PICTURE, region=(float(read.box.top), float(read.box.bottom)))


def _fitted(found: Found, media: Media, fit: Fit) -> Found:
    cues, done = found.cues, []
    if zero_ms := media.zero_ms(cues[len(cues) // 2].start_ms):
        later = (cue for cue in cues if cue.end_ms > zero_ms)
        cues = tuple(GuideCue(max(0, c.start_ms - zero_ms), c.end_ms - zero_ms, c.text) for c in later)
        done.append(f"counted from timecode {media.timecode}")
    retimed = fit(replace(found, cues=cues))
    return replace(found, cues=retimed.cues, retimed="; ".join(filter(None, [*done, retimed.description])))
