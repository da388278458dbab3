"""`jiboo practise`: its arguments, and what it says."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jiboo.errors import JibooError, OutputError, UsageError
from jiboo.terminal import complain, say

if TYPE_CHECKING:
    from jiboo.practice.attempt import Attempt, Summary
    from jiboo.practice.history import History

HELP = "mark a learner's pronunciation of a Hokkien sentence, syllable by syllable"

_REMINDED = 3  # habits, after an attempt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "sentence", nargs="?", metavar="SENTENCE", help="in Han characters, Tâi-lô, POJ or a mix"
    )
    what.add_argument("--summary", action="store_true", help="show the learner's common mistakes")
    what.add_argument("--forget", action="store_true", help="delete the learner's record")
    parser.add_argument(
        "recording",
        nargs="?",
        default="mic",
        metavar="RECORDING",
        help="an audio or video file, or mic:NAME (default: the microphone)",
    )
    parser.add_argument(
        "--model", default="starter", metavar="NAME|DIR", help="a Hokkien pack (default: starter)"
    )
    parser.add_argument("--learner", default="default", metavar="NAME", help="whose record to use")
    parser.add_argument("--no-save", action="store_true", help="leave this attempt out of the record")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    from jiboo.practice import telling
    from jiboo.practice.history import History

    history = History(args.learner)
    if args.forget:
        history.forget()
    if args.sentence is None:
        summary = _summary(history)
        for line in [json.dumps(summary.fields())] if args.json else telling.summary_lines(summary):
            say(line)
        return 0

    attempt = _attempt(args)
    if args.json:
        say(json.dumps(attempt.fields()))
    if attempt.outcome != "marked":
        raise JibooError(_refusal(attempt, args.recording))
    for line in () if args.json else telling.attempt_lines(attempt):
        say(line)
    if not args.no_save:
        try:
            history.add(attempt)
            if not args.json and (summary := _summary(history)).habits():
                for line in telling.summary_lines(summary, _REMINDED):
                    say(line)
        except OutputError as error:  # the marks still stand
            complain(str(error))
    return 0


def _attempt(args: argparse.Namespace) -> "Attempt":
    if "." in args.sentence.strip(".") and os.path.isfile(args.sentence):  # noqa: PTH113 (Path's would raise)
        raise UsageError(f"{args.sentence} is a file; give the sentence itself first, and then the recording")
    from jiboo.practice.tutor import Tutor

    tutor = Tutor(args.model)
    if not _is_microphone(args.recording):
        return tutor.mark(args.sentence, Path(args.recording))
    choice = args.recording.partition(":")[2]
    return tutor.listen(args.sentence, choice, lambda: say("Say it now, and then pause.", sys.stderr))


def _is_microphone(recording: str) -> bool:
    return recording.partition(":")[0] == "mic"


def _refusal(attempt: "Attempt", recording: str) -> str:
    if attempt.outcome == "other_speech":
        heard = attempt.heard.split()
        shown = " ".join(heard[:20]) + " …" * (len(heard) > 20)
        return f'{recording}: too little of it is this sentence to be marked; it sounded like "{shown}"'
    advice = "; is it muted, or is this terminal not allowed to use it?" * _is_microphone(recording)
    return f"{recording}: no speech was heard{advice}"


def _summary(history: "History") -> "Summary":
    summary = history.summary()
    if history.damaged:
        complain(f"{history.path}: passed over {history.damaged} damaged line{'s' * (history.damaged > 1)}")
    return summary
