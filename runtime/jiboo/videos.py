"""The muxed and burned copies that a run was asked for. FFmpeg's libraries load only if there are any."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from jiboo.document import Document
from jiboo.languages import Languages
from jiboo.progress import Reporter, Stage
from jiboo.settings import Settings
from jiboo.video import OnProgress, Video, is_output
from jiboo.video.seal import sealed_recipe


def is_ours(path: Path) -> bool:
    """By its name or, if it was renamed, by its seal."""
    return is_output(path) or sealed_recipe(path) is not None


def may_have_our_picture(path: Path) -> bool:
    return is_ours(path) and not path.stem.endswith(".mux")


def check(
    source: Path, stem: Path, settings: Settings, languages: Languages | None = None
) -> dict[Stage, Path]:
    """The destinations. Raises whatever can be known before there are cues."""
    destinations: dict[Stage, Path] = {}
    if settings.mux:
        from jiboo import mux

        destinations["muxing"] = mux.check(source, stem, languages)
    if settings.burn:
        from jiboo import burn

        destinations["burning"] = burn.check(source, stem, settings.font, languages)
    return destinations


def write(
    source: Path, stem: Path, document: Document, settings: Settings, report: Reporter
) -> Iterator[Video]:
    if not (document.entries and (destinations := check(source, stem, settings, document.languages))):
        return
    from jiboo.burn import burn
    from jiboo.mux import mux

    document = _with_region(source, document)
    for stage, destination in destinations.items():
        progress = _by_share(stage, report)
        if stage == "muxing":
            video = mux(source, document, destination, settings.rendering, progress)
        else:
            video = burn(source, document, destination, settings.rendering, settings.font, progress)
        if video:
            yield video


def _by_share(stage: Stage, report: Reporter) -> OnProgress:
    return lambda share: report(stage, round(share * (report.total_ms or 0)))


def _with_region(source: Path, document: Document) -> Document:
    """The picture may have Mandarin in it even though the guide came from elsewhere."""
    from jiboo.picture.burned_in import locate_subtitles

    if not document.source or document.source.burned_region or not (box := locate_subtitles(source)):
        return document
    return replace(document, source=replace(document.source, burned_region=(box.top, box.bottom)))
