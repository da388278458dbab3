"""`jiboo render`: its arguments, and what it says."""

import argparse
import gc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from jiboo import rendering
from jiboo.errors import JibooError, UsageError
from jiboo.terminal import complain, say

if TYPE_CHECKING:
    from jiboo.delivery import Delivery
    from jiboo.settings import Settings

HELP = "write any format from NAME.jiboo.json, taking in edits made to its SRT, VTT or ASS"

_MOST_LISTED = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a NAME.jiboo.json, its video or one of its subtitle files; or a folder or a wildcard",
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="write copies here (default: beside the JSON)"
    )
    parser.add_argument(
        "--prefer", metavar="FILE", type=Path, help="the file that is right where two were edited differently"
    )
    rendering.add_arguments(parser)
    video = parser.add_argument_group("video")
    video.add_argument("--mux", action="store_true", help="write a copy of the video with subtitle tracks")
    video.add_argument("--burn", action="store_true", help="write a copy with the subtitles in the picture")
    video.add_argument(
        "--font", metavar="FILE|FAMILY", help="for --burn (default: Iansui, or one that has the script)"
    )
    video.add_argument("--video", metavar="FILE", type=Path, help="the video, if it has moved")


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(200_000)  # a document is many small objects and no garbage
    from jiboo.delivery import documents, render
    from jiboo.settings import project_settings

    rendering.Rendering().with_arguments(args)  # a wrong option is said once, not for each file
    paths, failed = documents(args.inputs), False
    if args.video and len(paths) > 1:
        raise UsageError(f"{args.video}: one video cannot serve {len(paths)} sets of subtitles")
    for path in paths:
        try:
            settings = project_settings(path.parent).overridden(
                {"mux": args.mux, "burn": args.burn, "font": args.font}
            )
            settings = replace(settings, rendering=settings.rendering.with_arguments(args))
            delivery = render(
                path, settings.rendering, args.out, args.prefer, refresh=not rendering.is_given(args)
            )
            for line in _account(delivery):
                say(line)
            for refused in delivery.refused:
                complain(f"{refused}: was changed, or is not Jiboo's; move it away to have it written")
                failed = True
            for copy in delivery.copies_of_video() if delivery.edits else ():
                kind = copy.suffixes[-2][1:].lower()
                if args.out or not getattr(args, kind):
                    say(f"  stale  {copy} (lacks these edits; --{kind} makes it again)")
            if args.mux or args.burn:
                _videos(delivery, settings, args)
        except JibooError as error:
            complain(str(error))
            for conflict in getattr(error, "conflicts", ()):
                complain(f"  {conflict}")
            failed = True
    return int(failed)


def _videos(delivery: "Delivery", settings: "Settings", args: argparse.Namespace) -> None:
    from jiboo import videos
    from jiboo.progress import Reporter
    from jiboo.progress_bar import show_progress

    source, document = delivery.video(args.video), delivery.document
    stem = (args.out or delivery.json.parent) / delivery.stem
    made = []
    try:
        with show_progress(source.name) as on_progress:
            report = Reporter(source, document.source.duration_ms if document.source else None, on_progress)
            for video in videos.write(source, stem, document, settings, report):
                made.append(video)
    finally:  # the first video is there even if the second fails
        for video in made:
            say(f"  wrote  {video.path}" if video.written else f"  same   {video.path}")
            for note in video.notes:
                say(f"         {note}")


def _account(delivery: "Delivery") -> Iterator[str]:
    from jiboo.timecode import timestamp
    from jiboo.timing import STALE_ROMAN, UNCHECKED_SPLIT

    cues = delivery.document.cues
    unchanged = "" if delivery.written or delivery.edits or delivery.kept or not cues else "; all up to date"
    review = sum(entry.needs_review for entry in delivery.document.entries)
    yield f"{delivery.json}: {len(cues)} cue{'s' * (len(cues) != 1)}, {review} to review{unchanged}"
    for path, kinds in delivery.edits.items():
        yield f"  edits  {path}: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}"
    roman = "Tâi-lô" if delivery.document.languages.spoken.is_hokkien else "the romanisation"
    for rule, doubt in (
        (STALE_ROMAN, f"{roman} is unknown for new characters"),
        (UNCHECKED_SPLIT, "the other language was split by length"),
    ):
        if times := [timestamp(cue.start_ms) for cue in cues if rule in cue.broken_rules]:
            more = f" and {len(times) - _MOST_LISTED} more" * (len(times) > _MOST_LISTED)
            yield f"  check  {doubt} at {', '.join(times[:_MOST_LISTED])}{more}"
    for path in delivery.kept:
        if path not in delivery.refused:
            yield f"  kept   {path} (changed, in a format whose edits cannot be taken in)"
    for path in delivery.backups:
        yield f"  saved  {path} (as you left it)"
    for path in delivery.written:
        yield f"  wrote  {path}"
