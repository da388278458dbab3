"""`jiboo corpus`: its arguments, and what it says."""

import argparse
import gc
from pathlib import Path

from jiboo import recognisers
from jiboo.errors import JibooError, UsageError
from jiboo.formats import ARCHIVAL
from jiboo.terminal import complain, say

HELP = "turn long recordings into ELAN or Praat records, and those into a training set"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", metavar="STEP", required=True)
    helps = {
        "prepare": "find the speech, and give it a transcript's words or a model's draft; edits are kept",
        "export": "write the checked speech as clips, with speakers kept apart in train, dev and test",
    }
    prepare, export = (steps.add_parser(name, help=text, description=text) for name, text in helps.items())
    for step in (prepare, export):
        step.add_argument(
            "inputs", nargs="+", metavar="INPUT", help="a recording, its ELAN or Praat file, or a folder"
        )
        recognisers.add_arguments(step)
        step.add_argument(
            "--tier", metavar="NAME", action="append", default=[], help="one with the text, such as 'tx@*'"
        )
        step.epilog = "With --model none, no model listens."
    prepare.add_argument("--language", metavar="CODE|FILE", help="what is spoken, if it has no pack yet")
    prepare.add_argument(
        "--transcript",
        metavar="FILE",
        type=Path,
        help="plain text, subtitles, ELAN or TextGrid (default: the one named after the recording)",
    )
    prepare.add_argument("--speaker", metavar="NAME", help="who speaks wherever nobody else is named")
    prepare.add_argument("--track", metavar="N[:CHANNEL]", help="as for subtitle")
    prepare.add_argument(
        "--format",
        action="append",
        choices=list(ARCHIVAL),
        type=str.lower,
        help="may be given twice (default: eaf, or that of the transcript)",
    )
    export.add_argument("--out", metavar="DIR", type=Path, required=True, help="the folder of the set")
    for part in ("dev", "test"):
        export.add_argument(
            f"--{part}", metavar="SHARE", type=float, default=0.1, help="of the speakers (default: 0.1)"
        )


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(200_000)  # an ELAN file is many small objects and no garbage
    return _prepare(args) if args.step == "prepare" else _export(args)


def _prepare(args: argparse.Namespace) -> int:
    from jiboo.progress_bar import show_progress
    from jiboo_trainer.recordings.ears import Models
    from jiboo_trainer.recordings.preparing import Choices, Preparation
    from jiboo_trainer.recordings.shelf import recordings

    choices = Choices.of(args.language, args.tier, args.speaker, args.track, args.format)
    found, errors = recordings(args.inputs, args.transcript)
    models = Models(args.model, args.model_writes)
    for error in errors:
        complain(str(error))
    for recording in found:
        try:
            with show_progress(recording.path.name) as on_progress:
                lines = Preparation(recording, choices, models, on_progress).run()
            for line in lines:
                say(line)
        except UsageError:
            raise
        except JibooError as error:
            errors.append(error)
            for line in (str(error), *(f"  {each}" for each in getattr(error, "conflicts", ()))):
                complain(line)
    return int(bool(errors))


def _export(args: argparse.Namespace) -> int:
    from jiboo_trainer.recordings.ears import Models
    from jiboo_trainer.recordings.exporting import export

    if not all(0 <= share <= 0.5 for share in (args.dev, args.test)):
        raise UsageError("--dev and --test are shares from 0 to 0.5")
    models = Models(args.model, args.model_writes)
    for line in export(args.inputs, args.out, models, args.tier, args.dev, args.test):
        say(line)
    return 0
