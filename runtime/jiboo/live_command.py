"""`jiboo live`: its arguments, and what it shows."""

import argparse
import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from jiboo.errors import UsageError
from jiboo.subtitle_command import add_pipeline_arguments, tune_process
from jiboo.terminal import complain, printable, say

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.live import Event

HELP = "subtitle a microphone, a stream, standard input or a growing file as it is spoken"
PORT = 8716

Show = Callable[["Event"], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="mic, mic:NAME, - for standard input, a udp, rtp, srt or http address, or a file",
    )
    parser.add_argument("--microphones", action="store_true", help="list the microphones")
    parser.add_argument("--jsonl", action="store_true", help="print one JSON object on each line")
    parser.add_argument(
        "--serve",
        nargs="?",
        type=int,
        const=PORT,
        metavar="PORT",
        help=f"serve a caption page for OBS, to this machine alone (default port: {PORT})",
    )
    parser.add_argument("--out", metavar="DIR", help="where to write (default: the current folder)")
    parser.add_argument("--name", help="what the files are called (default: from the file or the time)")
    heard = parser.add_argument_group("what to hear, and what helps")
    heard.add_argument(
        "--raw",
        nargs="?",
        const="16000",
        metavar="RATE[:CHANNELS[:ENCODING]]",
        help="the input is PCM with no container (default: 16000:1:s16le)",
    )
    heard.add_argument(
        "--wait", action="store_true", help="wait without limit for a source to appear, or a file to grow"
    )
    heard.add_argument(
        "--track", metavar="N[:CHANNEL]", help="the audio track, from 1: 2, 2:1, left or right"
    )
    add_pipeline_arguments(parser, heard)
    parser.epilog = "SRT and VTT grow as cues are made; other formats are written at the end. Ctrl+C ends it."


def run(args: argparse.Namespace) -> int:
    if not (args.source or args.microphones):
        raise UsageError("name a source, such as mic; `jiboo live --help` lists the kinds")
    tune_process()
    from jiboo.live import CaptionPage, Final, Notice, Ready, Session, microphones
    from jiboo.settings import Options

    if args.microphones:
        for line in [f"mic:{n}  {name}" for n, name in enumerate(microphones(), 1)] or [
            "there is no microphone"
        ]:
            say(line)
        return 0
    options = {name: value for name, value in vars(args).items() if name in Options.__optional_keys__}
    session = Session(args.source, name=args.name, raw=args.raw, wait=args.wait, **options)
    (view,) = replace(session.settings.rendering, split=False).views_in(session.languages)
    cues = 0
    with ExitStack() as stack:
        page = None if args.serve is None else stack.enter_context(CaptionPage(args.serve, view))
        show = _print_json if args.jsonl else stack.enter_context(_screen(view))
        for event in stack.enter_context(closing(iter(session))):
            if isinstance(event, Ready):
                stack.enter_context(_stopping(session.stop))
                complain(f"listening to {event.source}; saving to {event.json}")
                if page:
                    complain(f"captions are at {page.url}")
            elif isinstance(event, Notice):
                complain(event.text)
            cues += isinstance(event, Final)
            if page:
                page.show(event)
            show(event)
    complain(f"{cues} cue{'s' * (cues != 1)}" if cues else "heard no speech")
    for path in session.written:
        say(f"  wrote  {path}", sys.stderr)
    return 0


@contextmanager
def _stopping(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal ends the session in good order, and a second does not wait for that."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM") if hasattr(signal, name)]

    def handle(*_: object) -> None:
        stop()
        for number in numbers:
            signal.signal(number, signal.default_int_handler)

    before = [(number, signal.signal(number, handle)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in before:
            signal.signal(number, handler)


def _print_json(event: "Event") -> None:
    from jiboo.document import Entry, cue_fields
    from jiboo.live import Final, Partial, Ready

    fields: dict[str, object] = {"type": event.type}
    if isinstance(event, Final | Partial):
        fields |= cue_fields(Entry(event.id if isinstance(event, Final) else 0, event.cue))
        fields["delay_ms"] = event.delay_ms
        if isinstance(event, Partial):
            del fields["id"]
    elif not isinstance(event, Ready):
        return
    line = json.dumps(fields, ensure_ascii=False)
    say(
        line if sys.stdout.encoding == "utf-8" and printable(line, sys.stdout) == line else json.dumps(fields)
    )


@contextmanager
def _screen(view: "View") -> Iterator[Show]:
    """Cues scroll up. In a terminal, the partial text and the level stay below them."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from jiboo.live import Final, Level, Partial
    from jiboo.timecode import timestamp

    console, meter, partial, delay = Console(), "", "", ""

    def show(event: "Event") -> None:
        nonlocal meter, partial, delay
        if isinstance(event, Final):
            at, partial = timestamp(event.cue.start_ms)[:-4], ""
            delay = f"delay {event.delay_ms / 1000:.1f} s"
            for number, (_, text) in enumerate(view.shown(event.cue)):
                say(f"{' ' * len(at) if number else at}  {text}")
        elif isinstance(event, Partial):
            partial = printable(view.text(event.cue, view.lines[0]), sys.stdout)
        elif isinstance(event, Level):
            meter = "|" * max(0, round(8 + event.decibels / 7.5))
        if console.is_terminal:
            status = Text.assemble((f"{meter:8}  ", "green"), (partial or delay, "dim"))
            live.update(status, refresh=True)

    live = Live(console=console, auto_refresh=False, transient=True, redirect_stderr=sys.stderr.isatty())
    with live if console.is_terminal else ExitStack():
        yield show
