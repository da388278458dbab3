"""`jiboo cluster`: the keys, scheduler and workers that `jiboo subtitle --cluster` uses."""

import argparse
from contextlib import suppress
from pathlib import Path

from jiboo.subtitle_command import tune_process
from jiboo.terminal import say, terminable

HELP = "make keys, and run a scheduler or a worker, for subtitling on several machines"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    keys = actions.add_parser("keys", help="make the file that admits a machine to a cluster")
    keys.add_argument("file", type=Path, metavar="FILE")
    scheduler = actions.add_parser("scheduler", help="pass jobs on to the workers")
    worker = actions.add_parser("worker", help="subtitle files for a scheduler")
    worker.add_argument("address", metavar="ADDRESS", help="the scheduler's")
    worker.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="files to work on at once (default: 1)"
    )
    for node, port in ((scheduler, "8786"), (worker, "any free port")):
        listen = f"this machine's address; any but loopback needs --keys (default: 127.0.0.1, {port})"
        node.add_argument("--listen", metavar="HOST[:PORT]", help=listen)
        node.add_argument("--keys", metavar="FILE", help="talk only to those who have the same, by TLS")


def run(args: argparse.Namespace) -> int:
    tune_process()
    from jiboo.cluster.address import LOOPBACK, Cluster, require_extra
    from jiboo.workers import checked_jobs

    require_extra()
    if args.action == "keys":
        from jiboo.cluster import keys

        keys.make(args.file)
        say(f"Wrote {args.file}. Copy it to each machine. Whoever has it can run programs on all of them.")
        return 0
    cluster = Cluster(args.address if args.action == "worker" else args.listen or LOOPBACK, args.keys)
    from jiboo.cluster import nodes

    def ready(address: str) -> None:
        say(f"The {args.action} is listening on {address}. Ctrl-C stops.")
        if args.keys is None:
            say("Without --keys, anyone who can log in to this machine can run programs as you.")

    with suppress(KeyboardInterrupt), terminable():
        if args.action == "worker":
            nodes.work(cluster, args.listen, checked_jobs(args.jobs), ready)
            say("The scheduler has gone.")
            return 1
        nodes.schedule(cluster, ready)
    return 0
