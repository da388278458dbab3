"""A copy of a video with Jiboo's subtitles as tracks. Nothing that fits the container is encoded again."""

from dataclasses import replace
from pathlib import Path

import ffmpeg

from jiboo import formats
from jiboo.captions import View
from jiboo.document import Document
from jiboo.language_codes import three_letters
from jiboo.languages import Languages
from jiboo.rendering import HOKKIEN, MANDARIN, Rendering
from jiboo.video import OnProgress, Video, output_path
from jiboo.video.containers import COPY, best_suffix, fit
from jiboo.video.copy import Copy, check_destination, delayed
from jiboo.video.movie import TITLE, Movie
from jiboo.video.program import FFmpeg


def check(source: Path, stem: Path, languages: Languages | None = None) -> Path:
    """Raise now what `mux` would raise after recognition. Returns the destination, STEM.TAG.mux.EXT."""
    movie = Movie.open(source)
    destination = output_path(stem, "mux", best_suffix(FFmpeg.find(), movie), languages)
    check_destination(source, destination)
    return destination


def mux(
    source: Path,
    document: Document,
    destination: Path,
    rendering: Rendering | None = None,
    progress: OnProgress | None = None,
) -> Video | None:
    """The container is that of the destination's suffix. With no cue to show, it writes nothing."""
    movie, program = Movie.open(source), FFmpeg.find()
    views = [view for view in _views(rendering or Rendering(), document.languages) if view.captions(document)]
    if not views:
        return None
    copy = Copy(program, movie, fit(program, movie, destination.suffix))
    kept, container = copy.fit.codecs, copy.fit.container
    has_default = any(track.kind == "subtitle" and track.default for track in kept)
    default = None if has_default else _default(views, document)
    document = delayed(document, movie.lead_ms(kept))
    kind = "vtt" if container.text_codec == "webvtt" else "srt"
    for at, view in enumerate(views, len(kept)):
        copy.files[f"{at}.{kind}"] = formats.render(kind, document, view)
        copy.streams.append(ffmpeg.input(f"{at}.{kind}")["0"])
        copy.options[f"disposition:{at}"] = "default" if view == default else "0"
        language = view.written(MANDARIN if view.lines == (MANDARIN,) else HOKKIEN)
        copy.tags[at] = {"language": three_letters(language.primary), "title": _title(view)}
        copy.options[f"c:{at}"] = COPY
        if container.is_quicktime:
            copy.tags[at]["handler_name"] = _title(view)
            # In the default microseconds, half an hour without a cue would overflow.
            copy.options |= {f"c:{at}": container.text_codec, f"time_base:{at}": "1/1000"}
    return copy.write(destination, "total_size", movie.stamp[0], progress)


def _views(rendering: Rendering, languages: Languages) -> list[View]:
    """All lines together, since players show one track at a time, and then each alone."""
    return list(
        dict.fromkeys([*rendering.views_in(languages), *replace(rendering, split=True).views_in(languages)])
    )


def _default(views: list[View], document: Document) -> View | None:
    in_picture = document.shows_translation
    return next((view for view in views if not (in_picture and MANDARIN in view.lines)), None)


def _title(view: View) -> str:
    own = {HOKKIEN: "台語", MANDARIN: "華語"} if view.languages.spoken.is_hokkien else {}
    return f"{TITLE} {' + '.join(own.get(line) or view.written(line).name for line in view.lines)}"
