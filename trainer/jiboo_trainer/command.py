"""`jiboo train`."""

import argparse
from pathlib import Path

from jiboo.errors import UsageError, no_such
from jiboo_trainer.errors import TrainingError

HELP = "train the models of a recipe, or resume doing so"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    built_in = ", ".join(sorted(path.stem for path in Path(__file__).parent.glob("recipes/*.toml")))
    parser.add_argument("recipe", metavar="RECIPE", help=f"a TOML file, or a built-in name: {built_in}")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="the corpus, to which the recipe's paths are relative (default: the recipe's folder)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run's folder (default: runs/NAME)")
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
    from jiboo_trainer.recipe import BUILT_IN, find_recipe, read_recipe

    path = find_recipe(args.recipe)
    recipe = read_recipe(path)
    data = args.data or (Path() if path.parent == BUILT_IN else path.parent)
    folder = args.out or Path("runs", recipe.name)
    if unknown := [name for name in args.stage if name not in recipe.stages]:
        raise UsageError(f"{args.recipe}: {no_such('stage', unknown[0], recipe.stages)}")
    if not data.is_dir():
        raise TrainingError(f"{data}: no such folder")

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
