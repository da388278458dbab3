"""Writes any format from a document, after taking in the edits made to the files written before."""

import glob
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jiboo.document import Document
from jiboo.errors import JibooError, OutputError, UsageError
from jiboo.fingerprint import Fingerprint
from jiboo.formats import ARCHIVAL, EDITABLE
from jiboo.inputs import MEDIA_SUFFIXES
from jiboo.listing import files, matches
from jiboo.outputs import COPIES, JSON_SUFFIX, Outputs, OutputSet, rendered, targets
from jiboo.records import sha256
from jiboo.rendering import Rendering
from jiboo.settings import project_settings
from jiboo.video import is_output

if TYPE_CHECKING:
    from jiboo.edits import Change
    from jiboo.reading import SubtitleFile

_NOTHING = Rendering(formats=())


@dataclass(frozen=True)
class Delivery:
    json: Path
    document: Document  # with the edits in it
    edits: dict[Path, Counter[str]]  # from each file, how many cues were reworded, retimed, split and so on
    written: tuple[Path, ...]
    backups: tuple[Path, ...]  # copies of edited files that had to be written again
    kept: tuple[Path, ...]  # with someone's work in them that cannot be taken in
    refused: tuple[Path, ...]  # those of `kept` that were asked for

    @property
    def stem(self) -> str:
        return self.json.name.removesuffix(JSON_SUFFIX)

    def copies_of_video(self) -> list[Path]:
        """Those that were muxed or burned beside the JSON."""
        beside = self.json.parent.glob(f"{glob.escape(self.stem)}.{self.document.languages.own_tag}.*")
        return sorted(filter(is_output, beside))

    def video(self, given: Path | None = None) -> Path:
        """The one that the cues were made from, unless another is given."""
        if given:
            return given
        if not (source := self.document.source):
            raise OutputError(f"{self.json}: names no video; give one with --video")
        path = self.json.parent / source.path
        if not path.is_file() or path.stat().st_size != source.size:
            cause = "has changed since it was subtitled" if path.is_file() else "is not there"
            raise OutputError(f"{path}: {cause}; name the video to use with --video")
        return path


def documents(inputs: Iterable[str]) -> list[Path]:
    """Each document that these name, once. A name that leads to none is kept, for `render` to explain."""
    named: list[Path] = []
    for given in inputs:
        videos = [path for path in matches(Path(given)) or () if results_of(path)]
        try:
            named += files([given], (JSON_SUFFIX,), f"NAME{JSON_SUFFIX}")
        except UsageError:
            if not videos:
                raise
        named += videos
    named = [path for path in named if not is_output(path)] or named  # which a shell's * also matches
    each = (results_of(path) or [found.json if (found := OutputSet.beside(path)) else path] for path in named)
    unique: dict[str, Path] = {}
    for path in chain.from_iterable(each):
        unique.setdefault(os.path.realpath(path), path)
    return list(unique.values())


def results_of(video: Path) -> list[Path]:
    """Every version made from a video, beside it or where its jiboo.toml sends them."""
    if video.suffix.lower() not in MEDIA_SUFFIXES:
        return []
    with suppress(JibooError, OSError):  # `render` names the cause, and goes on to the next
        out, fingerprint = project_settings(video.parent).out, Fingerprint(video)
        folders = [video.parent, *([Path(out)] if out else [])]
        return [json for at in folders for json in Outputs(at, fingerprint, False, Rendering()).results]
    return []


def render(
    path: Path,
    rendering: Rendering | None = None,
    out: Path | None = None,
    prefer: Path | None = None,
    *,
    refresh: bool = False,
) -> Delivery:
    """`path` is the JSON, its video, or a file written from it.

    The files written before are always brought up to date. With `refresh`, or with no `rendering`, they are
    all that is written, if there are any.
    """
    try:
        if (found := OutputSet.beside(path)) is None:
            path.stat()
            raise OutputError(f"{path}: has no NAME{JSON_SUFFIX} to render from; `jiboo subtitle` writes one")
        if out and out.resolve() == found.folder.resolve():
            out = None
        if (refresh or not rendering) and not out and found.targets(_NOTHING):
            rendering = _NOTHING
        return _render(found, rendering or Rendering(), out, prefer)
    except OSError as error:
        raise OutputError(f"{error.filename or path}: {error.strerror or error}") from error


def _render(found: OutputSet, rendering: Rendering, out: Path | None, prefer: Path | None) -> Delivery:
    document = found.document
    assert document
    changes, taken, parsed = _edits(found, prefer)
    if changes:
        from jiboo.revision import revised

        document = revised(document, [(change.ids, change.cues) for change in changes])
    edits: dict[Path, Counter[str]] = {}
    if parsed:
        from jiboo.recasting import recast

        document, edits = recast(document, found, parsed)
    for suffix, record in found.recorded.items():
        if record.target.format in ARCHIVAL and not found.is_untouched(suffix):
            from jiboo.annotations.returning import taken_back

            if back := taken_back(document, found, suffix, prefer):
                document, edits[found.path(suffix)], taken[suffix] = back
    if out:
        copies, refused, notes = _copies(OutputSet(out, found.stem), document, rendering)
        update = found.bring_up_to(document, _NOTHING, taken, copies, notes)
    else:
        update = found.bring_up_to(document, rendering, taken)
        refused = [
            path for path in map(found.path, targets(rendering, document.languages)) if path in update.left
        ]
    for change in changes:
        edits.setdefault(change.path, Counter())[change.kind] += 1
    kept = tuple(dict.fromkeys(update.left + refused))
    return Delivery(
        found.json, document, edits, tuple(update.written), tuple(update.backups), kept, tuple(refused)
    )


def _edits(
    found: OutputSet, prefer: Path | None
) -> tuple[list["Change"], dict[str, list[str]], dict[str, "SubtitleFile"]]:
    """The changes made to a set's files, and by suffix each changed file's digests and the file itself."""
    touched = {
        suffix: record
        for suffix, record in found.recorded.items()
        if record.target.format in EDITABLE and not found.is_untouched(suffix)
    }
    if prefer and (other := OutputSet.beside(prefer)) and other.stem != found.stem:
        prefer = None  # it settles another episode, or another version
    if prefer:
        names = {path.name: path for path in (found.json, *map(found.path, found.recorded))}
        if prefer.name not in names:
            raise OutputError(f"{prefer}: is none of {', '.join(names)}")
        prefer = names[prefer.name]
    if not touched:
        return [], {}, {}
    from jiboo import edits
    from jiboo.reading import SubtitleFile

    assert found.document
    parsed = {
        suffix: SubtitleFile.parse(content, found.path(suffix))
        for suffix in touched
        if (content := found.content(suffix)) is not None
    }
    changed = {suffix: edits.find(found.document, touched[suffix], file) for suffix, file in parsed.items()}
    changes = edits.merged(list(changed.values()), found.json, prefer)
    return changes, {suffix: file.digests for suffix, file in changed.items()}, parsed


def _copies(
    there: OutputSet, document: Document, rendering: Rendering
) -> tuple[dict[Path, bytes], list[Path], dict[str, Any]]:
    """The files to write in another folder, those there that someone changed, and a note for next time."""
    stored = document.outputs.get(COPIES)
    hashes, new, changed = dict(stored) if isinstance(stored, dict) else {}, {}, []
    for suffix, content in rendered(document, targets(rendering, document.languages)).items():
        path, old = there.path(suffix), there.content(suffix)
        key = sha256(os.fsencode(path.resolve()))[:16]
        if old is not None and old != content and sha256(old) != hashes.get(key):
            changed.append(path)
        else:
            new[path], hashes[key] = content, sha256(content)
    return new, changed, {COPIES: hashes}
