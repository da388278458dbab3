"""One run of `jiboo subtitle`, from its arguments to its exit status."""

import argparse
import sys
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from time import monotonic

from jiboo import account, report
from jiboo.cluster import Cluster
from jiboo.errors import OutputError, UsageError
from jiboo.jobs import Subtitler
from jiboo.progress_bar import Display
from jiboo.result import Result
from jiboo.settings import Options
from jiboo.terminal import complain, say, terminable

_REPORT_EVERY_S = 10.0  # while watching


class Batch:
    def __init__(self, args: argparse.Namespace) -> None:
        for option, needed in (("settle", "watch"), ("keys", "cluster")):
            if getattr(args, option) is not None and getattr(args, needed) in (None, False):
                raise UsageError(f"--{option} is for --{needed}")
        if args.watch and args.dry_run:
            raise UsageError("a dry run looks at a folder once; leave out --watch")
        self._args = args
        self._cluster = None if args.cluster is None else Cluster(args.cluster, args.keys)
        self._file = None if args.report in (None, "-") else Path(args.report)
        if self._file:
            report.check(self._file)
        self._out = sys.stderr if args.report == "-" else sys.stdout
        self._report = report.Report(dry_run=args.dry_run)
        options = {name: getattr(args, name) for name in Options.__optional_keys__}
        self._subtitler = Subtitler(dry_run=args.dry_run, **options)
        self._planned = [] if args.watch else self._subtitler.plan(args.inputs)
        self._numbers = {job.source: number for number, job in enumerate(self._planned, 1)}
        self._display = Display(self._label)
        self._complaints: set[str] = set()
        self._unsaved, self._next_save = self._args.watch, 0.0

    def run(self) -> int:
        results = self._results()
        try:
            with terminable(), closing(self._display), closing(results):
                for result in results:
                    self._tell(result)
        except KeyboardInterrupt:
            if not self._args.watch:
                raise
        finally:
            self._conclude()
        return int(not self._args.watch and any(result.error for result in self._report.results))

    def _results(self) -> Generator[Result, None, None]:
        args, subtitler = self._args, self._subtitler
        if args.dry_run:
            return (subtitler.foresee(job) for job in self._planned)
        how = {"jobs": args.jobs, "cluster": self._cluster, "on_notice": self._notice}
        if not args.watch:
            return subtitler.run_all(self._planned, self._display.update, **how)
        results = subtitler.watch(
            args.inputs, self._display.update, settle_s=args.settle, on_look=self._save_lately, **how
        )
        say(f"Watching {', '.join(args.inputs)}. Ctrl-C stops.", self._out)
        return results

    def _label(self, source: Path) -> str:
        return (
            f"{self._numbers[source]}/{len(self._planned)} {source.name}"
            if self._planned[1:2]
            else source.name
        )

    def _tell(self, result: Result) -> None:
        self._report.add(result)
        self._unsaved = True
        self._display.clear(result.source)
        for line in (account.foreseen if self._args.dry_run else account.done)(result):
            say(line, self._out)
        # A series' bad settings fail all of its files, but are said once.
        if result.error and (self._args.watch or str(result.error) not in self._complaints):
            self._complaints.add(str(result.error))
            complain(f"{result.error}" + f" (on worker {result.worker})" * bool(result.worker))

    def _notice(self, text: str) -> None:
        self._display.clear()
        complain(text)

    def _save_lately(self) -> None:
        if self._file and self._unsaved and monotonic() >= self._next_save:
            self._unsaved, self._next_save = False, monotonic() + _REPORT_EVERY_S
            try:
                self._report.write(self._file)
            except OutputError as error:  # such as while a program on Windows reads it
                self._notice(str(error))

    def _conclude(self) -> None:
        ended = {result.source for result in self._report.results}
        self._report.unfinished = [source for source in self._numbers if source not in ended]
        if self._args.watch or (ended and len(self._planned) > 1):
            for line in self._report.lines():
                say(line, self._out)
        if self._file:
            self._report.write(self._file)
        elif self._args.report:
            for line in self._report.to_json().splitlines():
                say(line)
