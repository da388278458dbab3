"""`jiboo train`."""

import argparse
import os
from pathlib import Path

HELP = "train the models of a recipe, or resume doing so"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe", metavar="RECIPE", help="a TOML file, or a built-in name: starter, starter-gpu"
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="what the recipe's paths are relative to (default: its folder)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run's folder (default: runs/NAME)")


def run(args: argparse.Namespace) -> int:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from jiboo_trainer.errors import TrainingError
    from jiboo_trainer.recipe import BUILT_IN, find_recipe, read_recipe

    path = find_recipe(args.recipe)
    recipe = read_recipe(path)
    data = args.data or (Path() if path.parent == BUILT_IN else path.parent)
    folder = args.out or Path("runs", recipe.name)

    from jiboo_trainer.run import Run
    from jiboo_trainer.training import Training

    try:
        Training(Run(folder, recipe, data)).carry_out()
    except OSError as error:
        raise TrainingError(f"{error.filename or folder}: {error.strerror}") from error
    print(f"Trained. To make a pack: jiboo export {folder} PACK")
    return 0
