"""`jiboo compare`."""

import argparse
from pathlib import Path

from jiboo.errors import UsageError
from jiboo.terminal import say
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.transfer import arguments

HELP = "train a language by several strategies of transfer, and compare their errors"
MOST_SEEDS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_arguments(parser).add_argument(
        "--strategy",
        action="append",
        default=[],
        metavar="NAME[:HOURS],...",
        help=f"to try with each source, beside {', '.join(arguments.STRATEGIES).replace(',', ':', 1)} "
        "(default: the recipe's, or else sequential)",
    )
    parser.add_argument("--seeds", type=int, default=3, metavar="N", help="runs of each (default: 3)")
    parser.add_argument(
        "--dry-run", action="store_true", help="check everything, and estimate hours, memory and disk"
    )


def run(args: argparse.Namespace) -> int:
    if not 1 <= args.seeds <= MOST_SEEDS:
        raise UsageError(f"--seeds is a number from 1 to {MOST_SEEDS}")
    strategies = [arguments.strategy(name) for names in args.strategy for name in names.split(",")]
    recipe, data = arguments.read(args)
    folder = args.out or Path("runs", f"{recipe.name}-compared")

    from jiboo_trainer.transfer.study import Study

    study = Study(recipe, data, folder, strategies, args.seeds)

    from jiboo_trainer.dry_run import dry_run
    from jiboo_trainer.training import Training
    from jiboo_trainer.transfer import results, scores

    training = Training(study.run, wanted=study.wanted)
    try:
        with study.refusing_changes():
            test = scores.test_set(training)
            if args.dry_run:
                lines = list(dry_run(training).lines())
            else:
                training.carry_out(begun=study.record)
                lines = (
                    results.report(study.run, scores.score(study, training, test)) if training.writes else []
                )
    except OSError as error:
        raise TrainingError(f"{error.filename or folder}: {error.strerror or error}") from error
    training.accelerator.end_training()
    for line in lines if training.writes else ():
        say(line)
    return 0
