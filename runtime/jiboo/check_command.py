"""`jiboo check`: its arguments, and what it says."""

import argparse
import gc
import json
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jiboo.errors import JibooError, UsageError
from jiboo.terminal import complain, say

if TYPE_CHECKING:
    from jiboo.inspection import Report

HELP = "report where a subtitle file breaks a house style, and repair its timing and line breaks"

CLEAN, VIOLATED, UNREADABLE = 0, 1, 2
REPORT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 0 if no rule is broken, 1 if one is, and 2 if a file cannot be checked."
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="an SRT, VTT, ASS or TTML file, a folder, or a wildcard"
    )
    parser.add_argument("--profile", metavar="NAME|FILE", help="default, children, taiwan or a TOML file")
    parser.add_argument(
        "--video", metavar="FILE", type=Path, help="take the frame rate, timecode and cuts from this video"
    )
    parser.add_argument("--frame-rate", metavar="RATE", type=_frame_rate, help="such as 25 or 29.97")
    parser.add_argument(
        "--bilingual",
        action=argparse.BooleanOptionalAction,
        help="whether a cue's lines are translations of each other (default: told from the text)",
    )
    parser.add_argument("--json", action="store_true", help="report as JSON")
    parser.add_argument("--fix", action="store_true", help="repair the file, and keep a copy of it as it was")
    parser.add_argument("--out", metavar="FILE", type=Path, help="with --fix, write a new file instead")


def _frame_rate(text: str) -> Fraction:
    from jiboo.rules import FASTEST, SLOWEST
    from jiboo.timecode import frame_rate

    try:
        rate = frame_rate(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    if not SLOWEST <= rate <= FASTEST:
        raise argparse.ArgumentTypeError(f"{text} is not from {SLOWEST} to {FASTEST}")
    return rate


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(200_000)  # a subtitle file is many small objects and no garbage
    from jiboo.inspection import Inspector, subtitle_files
    from jiboo.profile import Profile, ProfileError

    paths = subtitle_files(args.inputs)
    if args.out and (not args.fix or len(paths) > 1):
        raise UsageError("--out goes with --fix and a single file")
    try:
        Profile.read(args.profile or "default")  # a wrong one is said once, not for each file
    except ProfileError as error:
        raise UsageError(str(error)) from error
    inspector = Inspector(args.profile, args.video, args.frame_rate, args.bilingual)
    status, files = CLEAN, []
    for path in paths:
        try:
            report = inspector.fix(path, args.out) if args.fix else inspector.check(path)
        except JibooError as error:
            complain(str(error))
            status = UNREADABLE
            files.append({"path": str(path), "error": str(error)})
            continue
        status = max(status, VIOLATED if report.violations else CLEAN)
        if args.json:
            files.append(_fields(report))
        else:
            for line in _account(report):
                say(line)
    if args.json:
        say(json.dumps({"version": REPORT_VERSION, "files": files}))  # in ASCII, which any console passes
    return status


def _fields(report: "Report") -> dict[str, Any]:
    return {
        "path": str(report.path),
        "cues": report.cues,
        "frame_rate": report.frame_rate and str(report.frame_rate),
        "bilingual": report.bilingual,
        "repaired": report.repaired,
        "written": report.written and str(report.written),
        "backup": report.backup and str(report.backup),
        "violations": [{"timecode": report.label(each.start_ms), **vars(each)} for each in report.violations],
    }


def _account(report: "Report") -> Iterator[str]:
    for each in report.violations:
        place = f"{report.written or report.path}  {report.label(each.start_ms)}  cue {each.cue}"
        yield f"{place}  {each.rule}{'*' * each.fixable}: {each.message}"
    count, fixable = len(report.violations), sum(each.fixable for each in report.violations)
    rules = ", ".join(f"{n} {rule}" for rule, n in Counter(v.rule for v in report.violations).most_common())
    rate = f"{float(report.frame_rate):.5g} frames a second" if report.frame_rate else "no frame rate"
    facts = f"{report.cues} {'bilingual ' * report.bilingual}cue{'s' * (report.cues != 1)}, {rate}"
    found = f"{count} violation{'s' * (count != 1)} ({rules})" if count else "no violations"
    repaired = f"repaired {report.repaired}, leaving " if report.repaired else ""
    yield f"{report.path}: {facts}; {repaired}{found}" + f"; --fix repairs {fixable} (*)" * bool(fixable)
    if report.backup:
        yield f"  saved  {report.backup} (as it was)"
    if report.written:
        yield f"  wrote  {report.written}"
