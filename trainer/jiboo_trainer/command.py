"""`jiboo train`."""

import argparse
from pathlib import Path

from jiboo.errors import UsageError, no_such
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.transfer import arguments

HELP = "train the models of a recipe, or resume doing so"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_arguments(parser).add_argument(
        "--strategy",
        metavar="NAME[:HOURS]",
        help=f"how the source is used: {', '.join(arguments.STRATEGIES)} (default: the recipe's)",
    )
    parser.add_argument(
        "--stage",
        action="append",
        default=[],
        metavar="NAME",
        help="train only this stage and what it needs, afresh if its settings have changed; may be repeated",
    )
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="check the recipe and the corpus, and estimate hours, memory and disk",
    )


def run(args: argparse.Namespace) -> int:
    from jiboo_trainer.transfer.strategies import with_strategy

    strategy, hours = arguments.strategy(args.strategy) if args.strategy else (None, None)
    chosen = {key: value for key, value in (("strategy", strategy), ("hours", hours)) if value}
    recipe, data = arguments.read(args, **chosen)
    if (args.source or args.control) and recipe.transfer.strategy == "target-only":
        raise UsageError(f"{args.recipe}: uses no source; say how it should with --strategy")
    recipe = with_strategy(recipe)
    folder = args.out or Path("runs", recipe.name)
    if unknown := [name for name in args.stage if name not in recipe.stages]:
        raise UsageError(f"{args.recipe}: {no_such('stage', unknown[0], recipe.stages)}")

    from jiboo_trainer.dry_run import dry_run
    from jiboo_trainer.run import Run
    from jiboo_trainer.training import Training

    training = Training(Run(folder, recipe, data), args.stage)
    try:
        if args.dry_run:
            result = "\n".join(dry_run(training).lines())
        else:
            training.carry_out()
            left = [name for name in recipe.stages if not training.run.finished(name)]
            result = f"Trained. To make a pack: jiboo export {folder} PACK"
            result = f"Trained. Still to train: {', '.join(left)}" if left else result
    except OSError as error:
        raise TrainingError(f"{error.filename or folder}: {error.strerror or error}") from error
    training.accelerator.end_training()
    if training.writes:
        print(result)
    return 0
