"""A copy of a video with Jiboo's subtitles drawn into the picture. Its other tracks are copied."""

import os
from dataclasses import replace
from pathlib import Path

from jiboo.document import Document
from jiboo.languages import Languages
from jiboo.rendering import MANDARIN, Rendering
from jiboo.video import BURN_LIBRARIES, OnProgress, Video, output_path
from jiboo.video.containers import best_suffix, fit
from jiboo.video.copy import Copy, check_destination, delayed
from jiboo.video.fonts import Fonts
from jiboo.video.movie import Movie
from jiboo.video.overlay import FONT_FOLDER, SCRIPT, overlay
from jiboo.video.program import FFmpeg
from jiboo.video.raster import Raster

# A cue's time and the picture's lead are both rounded, and a cue that starts at all late misses its frame.
_ROUNDING_MS = 2


def check(
    source: Path, stem: Path, font: str | os.PathLike[str] | None = None, languages: Languages | None = None
) -> Path:
    """Raise now what can be known without the cues. Returns the destination, STEM.TAG.burn.EXT."""
    movie, program = Movie.open(source), FFmpeg.find(BURN_LIBRARIES)
    Fonts(font)
    Raster.probe(program, movie)
    destination = output_path(stem, "burn", best_suffix(program, movie, new_picture=True), languages)
    check_destination(source, destination)
    return destination


def burn(
    source: Path,
    document: Document,
    destination: Path,
    rendering: Rendering | None = None,
    font: str | os.PathLike[str] | None = None,
    progress: OnProgress | None = None,
) -> Video | None:
    """`font` is a file or an installed family. With no cue to show, it writes nothing."""
    movie, program = Movie.open(source), FFmpeg.find(BURN_LIBRARIES)
    (view,) = replace(rendering or Rendering(), split=False).views_in(document.languages)
    region = document.source and document.source.burned_region
    if document.shows_translation:
        view = replace(view, lines=tuple(line for line in view.lines if line != MANDARIN))
        new = (each for each in document.entries if not (each.cue.is_own_translation and each.cue.from_guide))
        document = replace(document, entries=tuple(new))
    if not view.captions(document):
        return None
    raster = Raster.probe(program, movie)
    copy = Copy(program, movie, fit(program, movie, destination.suffix, new_picture=True))
    lead_ms = movie.lead_ms(copy.fit.codecs) - _ROUNDING_MS
    fonts = Fonts(font)
    fonts.require(source, view.captions(document), shipped_first=document.languages.spoken.han)
    copy.files |= overlay(delayed(document, lead_ms), view, raster.aspect, region or None, fonts)
    width, height = raster.shown_size
    draw = f"ass={SCRIPT}:fontsdir={FONT_FOLDER}:original_size={width}x{height}"
    encoding = raster.encoding(draw, movie, copy.fit.container)
    copy.options |= {f"{name}:{copy.picture_index}": value for name, value in encoding.items()}
    for at, track in enumerate(copy.fit.codecs):
        if track.kind == "subtitle" and track.default:
            copy.options[f"disposition:{at}"] = "-default"  # it would play on top of what is drawn
    return copy.write(destination, "frame", movie.frames, progress)
