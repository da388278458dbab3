"""`jiboo cache`: its arguments, and what it says."""

import argparse
import json
from contextlib import closing

from jiboo.errors import OutputError
from jiboo.terminal import say

HELP = "show, limit or clear the cache of speech that has been recognised"

REPORT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="show")
    parser.add_argument("--json", action="store_true", help="show it as JSON")
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION")
    actions.add_parser("show", help="where it is and what it holds (the default)")
    actions.add_parser("clear", help="delete all that it holds")
    limit = actions.add_parser("limit", help="set its greatest size; 0 clears it and turns it off")
    limit.add_argument("size", metavar="MB")


def run(args: argparse.Namespace) -> int:
    from jiboo.cache import database, location

    folder = location.folder()
    try:
        if args.action == "clear":
            freed = database.size(folder)
            database.clear(folder)
            if not args.json:
                say(f"cleared {freed / location.MB:,.1f} MB from {folder}")
                return 0
        elif args.action == "limit":
            location.set_limit(limit_mb := location.megabytes(args.size, "limit"))
            database.shrink(folder, limit_mb * location.MB)
    except OSError as error:
        raise OutputError(f"{error.filename}: cannot be deleted ({error.strerror})") from error
    _show(args.json)
    return 0


def _show(as_json: bool) -> None:
    import os

    from jiboo.cache import database, location

    folder, limit, usage = location.folder(), location.limit_bytes(), database.Usage()
    if database.size(folder):
        with closing(database.Database(folder, limit)) as opened:
            usage = opened.usage()
    size = database.size(folder)
    if as_json:
        where = {"version": REPORT_VERSION, "folder": str(folder), "bytes": size, "limit_bytes": limit}
        say(json.dumps(where | usage._asdict()))
        return
    files = f"{usage.recordings:,} file{'s' * (usage.recordings != 1)}"
    cause = f", set by {location.LIMIT_VARIABLE}" * bool(os.environ.get(location.LIMIT_VARIABLE))
    say(f"folder {folder}")
    minutes = f"{usage.speech_ms / 60_000:,.1f} minutes"
    say(f"holds  {minutes} of speech from {files}, in {size / location.MB:,.1f} MB")
    say(f"limit  {limit // location.MB:,} MB{cause}{'' if limit else ', so the cache is off'}")
