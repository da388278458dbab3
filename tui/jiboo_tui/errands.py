"""The calls that workers make to the runtime. This is all that the queue and the live screen ask of it."""

import os
import sys
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from time import monotonic
from typing import Any

import jiboo
from jiboo_tui.child import Link
from jiboo_tui.news import Caption, Facts, Line, Listening, Loudness, Outcome, Remark, Step

Chosen = dict[str, Any]  # some of jiboo.Options

_STEP_S = 0.25
_NICENESS = 5


def facts(_: Link, source: Path) -> Facts:
    found = jiboo.preview(source)
    places = ["track"] * (found.has_subtitle_tracks and found.guide_mode == "auto")
    places += ["picture"] * found.reads_picture
    return Facts(
        found.duration_ms,
        tuple((track.channels, _label(track.language, track.title)) for track in found.tracks),
        found.guide.name if found.guide else "",
        tuple(places),
        tuple(map(str, found.passed_over)),
        found.json,
        found.cues,
        found.needs_review,
    )


def _label(language: str, title: str) -> str:
    """Without what MP4 writers put there when they know neither."""
    return " ".join(
        word for word in (language, title) if word not in ("", "und") and not word.endswith("Handler")
    )


def defaults(_: Link, folder: Path) -> Chosen:
    """What each option is if it is left alone."""
    from jiboo import feeds
    from jiboo.settings import project_settings

    settings = project_settings(folder)
    return vars(settings) | vars(settings.rendering) | {"track": feeds.spell(settings.track)}


def models(_: Link) -> list[str]:
    from jiboo import inventory

    return [model.name for model in inventory.models()]


def microphones(_: Link) -> list[str]:
    from jiboo import live

    return live.microphones()


def subtitle(link: Link, planned: "jiboo.Job", options: Chosen) -> Outcome:
    """`planned.folder` is relative to the option `out`."""
    _give_way()
    subtitler, lines, sent = _subtitler(tuple(sorted(options.items()))), list[Line](), (0.0, "")
    # Planned again, since the file, its guide or its jiboo.toml may have changed while it waited.
    job = replace(subtitler.plan(planned.source)[0], named=planned.named)
    if options.get("out"):
        job = replace(job, folder=Path(options["out"], planned.folder))
    total_ms: int | None = None

    def on_progress(progress: "jiboo.Progress") -> None:
        nonlocal sent, total_ms
        link.checkpoint()
        total_ms = progress.total_ms
        if progress.cue:
            lines.append(Line.of(progress.cue))
        if progress.stage != sent[1] or monotonic() >= sent[0] + _STEP_S:
            link.send(Step(progress.stage, progress.done_ms, progress.total_ms, tuple(lines)))
            lines.clear()
            sent = monotonic(), progress.stage

    link.checkpoint()
    result = subtitler.run(job, on_progress)
    if lines:
        link.send(Step(sent[1], total_ms or 0, total_ms, tuple(lines)))
    return Outcome(
        result.status,
        result.json,
        result.cues,
        result.needs_review,
        str(result.error or ""),
        result.audio,
        "; ".join(filter(None, [result.guide_part or str(result.guide or ""), result.retimed])),
        tuple(filter(None, [result.device_note, *map(str, result.passed_over), *result.notes])),
        result.kept,
        result.written,
    )


@lru_cache(1)
def _subtitler(options: tuple[tuple[str, Any], ...]) -> "jiboo.Subtitler":
    return jiboo.Subtitler(**dict(options))


@cache
def _give_way() -> None:
    """Keys and live captions come before a file."""
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        with suppress(OSError):
            os.nice(_NICENESS)


def listen(link: Link, source: str | Path, options: Chosen) -> None:
    from jiboo import live

    session = live.Session(source, **options)
    link.when_stopped(session.stop)
    with closing(iter(session)) as events:
        for event in events:
            match event:
                case live.Ready():
                    link.send(Listening(event.source, event.json.absolute()))
                case live.Level():
                    link.send(Loudness(event.at_ms, event.decibels))
                case live.Partial():
                    link.send(Caption(Line.of(event.cue), False, event.delay_ms))
                case live.Final():
                    # The name changes if another program touches the files.
                    saved = [path.absolute() for path in session.written if path.suffix == ".json"]
                    link.send(Caption(Line.of(event.cue), True, event.delay_ms, saved[-1] if saved else None))
                case live.Notice():
                    link.send(Remark(event.kind, event.text))
