"""Subtitle files and videos from an editing session, by the code behind `jiboo render`."""

import os
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from jiboo import videos
from jiboo.delivery import Delivery
from jiboo.editing.errors import EditError
from jiboo.editing.session import Session
from jiboo.errors import OutputError
from jiboo.outputs import JSON_SUFFIX, OutputSet, targets
from jiboo.progress import Cancelled, OnProgress, Reporter
from jiboo.rendering import Rendering
from jiboo.settings import project_settings


class Export(NamedTuple):
    files: list[Path]  # all that were asked for and are now up to date
    refused: list[Path]  # someone else's, and so left as they were
    notes: list[str]


def export(
    session: Session,
    rendering: Rendering,
    out: Path | None = None,
    *,
    mux: bool = False,
    burn: bool = False,
    on_progress: OnProgress | None = None,
) -> Export:
    """To cancel, raise from `on_progress`."""
    if (mux or burn) and not session.video:
        raise EditError("That needs the video.")
    try:
        made, notes = session.render(rendering, out), []
    except OutputError as error:
        if not out or out.resolve() == session.json.parent.resolve():
            raise
        made = _copy(session, rendering, out)
        notes = [str(error), f"{made.json}: is a copy, with all the edits"]
    names, document = OutputSet(out or made.json.parent, made.stem), made.document
    asked = [
        names.path(suffix)
        for suffix, target in targets(rendering, document.languages).items()
        if target.shows_any(document)
    ]
    result = Export([path for path in asked if path not in made.refused], list(made.refused), notes)
    if session.video and (mux or burn):
        settings = replace(project_settings(session.folder), rendering=rendering, mux=mux, burn=burn)
        report = Reporter(
            session.video, document.source.duration_ms if document.source else None, on_progress
        )
        try:
            for video in videos.write(session.video, names.folder / made.stem, document, settings, report):
                result.files.append(video.path)
                result.notes.extend(video.notes)
        except Cancelled as cancelled:
            raise cancelled.args[0] from None
    return result


def _copy(session: Session, rendering: Rendering, out: Path) -> Delivery:
    """The way out of a full or read-only folder: a whole result of its own, which replaces nothing."""
    document, stem = replace(session.document, edited=True), session.json.name.removesuffix(JSON_SUFFIX)
    if document.source and session.video:
        document = replace(
            document, source=replace(document.source, path=session.video.absolute().as_posix())
        )
    suffixes = targets(rendering, document.languages)
    versions = (OutputSet(out, f"{stem}.v{number}" if number > 1 else stem) for number in count(1))
    vacant = next(
        found for found in versions if not any(map(os.path.lexists, [found.json, *map(found.path, suffixes)]))
    )
    return Delivery(vacant.json, document, {}, tuple(vacant.write(document, rendering)), (), (), ())
