"""What `jiboo train` and `jiboo compare` both take: a recipe, and the speech to put in it."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from jiboo.errors import UsageError, no_such
from jiboo_trainer.errors import TrainingError

if TYPE_CHECKING:
    from jiboo_trainer.recipe import Recipe

Strategy = Literal["target-only", "sequential", "joint", "tokens", "pretraining"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)

_SPEECH = "[LANGUAGE=]CORPUS"


def add_arguments(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    """Gives the group for a command's own options of transfer."""
    built_in = ", ".join(sorted(path.stem for path in Path(__file__).parents[1].glob("recipes/*.toml")))
    parser.add_argument("recipe", metavar="RECIPE", help=f"a TOML file, or a built-in name: {built_in}")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="the corpus, to which the recipe's paths are relative (default: the recipe's folder)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run's folder (default: runs/NAME)")
    group = parser.add_argument_group(
        "another language",
        "LANGUAGE is a code such as dv, or an orthography's file. It is not needed if CORPUS has its name.",
    )
    group.add_argument("--target", metavar=_SPEECH, help="the speech of the language to learn")
    for name, what in (
        ("source", "speech in a language to transfer from"),
        ("control", "the same in an unrelated language"),
    ):
        group.add_argument(f"--{name}", action="append", default=[], metavar=_SPEECH, help=what)
    group.add_argument(
        "--text", action="append", default=[], metavar="FILE", help="sentences, or an ARPA language model"
    )
    group.add_argument("--base", metavar="MODEL", help="the model to start from, in place of the recipe's")
    return group


def strategy(given: str) -> tuple[Strategy, float | None]:
    """A name and, after a colon, the most hours of the source."""
    name, colon, cap = given.strip().partition(":")
    if not (known := [each for each in STRATEGIES if each == name]):
        raise UsageError(no_such("strategy", name, STRATEGIES))
    if not colon:
        return known[0], None
    try:
        hours = float(cap.removesuffix("h"))
    except ValueError:
        hours = 0
    if name not in ("joint", "tokens") or not 0 < hours < math.inf:
        raise UsageError(f"{given}: only joint and tokens take a number of hours, as in joint:30")
    return known[0], hours


def read(args: argparse.Namespace, **transfer: object) -> tuple["Recipe", Path]:
    """The recipe as the options change it, and its data folder."""
    from jiboo_trainer.recipe import BUILT_IN, find_recipe, read_recipe, validated

    path = find_recipe(args.recipe)
    recipe = read_recipe(path)
    data = args.data or (Path() if path.parent == BUILT_IN else path.parent)
    if not data.is_dir():
        raise TrainingError(f"{data}: no such folder")
    settings = recipe.model_dump(exclude_unset=True)
    speech = settings.setdefault("speech", [])
    if args.target:
        if not (own := [each for each in speech if each["name"] == "target"]):
            raise UsageError(
                f"{args.recipe}: has no speech set called target; `transfer` is a recipe that has"
            )
        target = _speech(args.target, data)
        own[0]["files"] = target["files"]
        settings |= {"language": target["language"], "name": f"{recipe.name}-{target['name']}"}
    speech += [_speech(each, data) for each in args.source]
    speech += [_speech(each, data) | {"control": True} for each in args.control]
    settings["text"] = settings.get("text", []) + [{"files": _place(each, data)} for each in args.text]
    if args.base:
        first = recipe.stage[0].base
        settings["stage"] = [
            each | {"base": args.base} if each["base"] == first else each for each in settings["stage"]
        ]
    settings["transfer"] = settings.get("transfer", {}) | transfer
    changed = validated(settings, path)
    if (args.source or args.control) and not changed.language:
        raise UsageError(
            f"{args.recipe}: is for Hokkien, and takes no source; `transfer` is a recipe that does"
        )
    added = changed.speech[len(recipe.speech) :]
    if same := [each for each in added if each.language == changed.language]:
        raise UsageError(f"{same[0].files}: is in the target's own language, so it is no source")
    return changed, data


def _place(name: str, data: Path) -> str:
    """From the data folder, as a recipe's paths are, or else from the current one."""
    return name if (data / name).exists() or not Path(name).exists() else str(Path(name).absolute())


def _speech(given: str, data: Path) -> dict[str, Any]:
    from jiboo.orthography import Orthography, OrthographyError

    language, named, files = given.partition("=")
    if not named:
        language, files = (data / given).absolute().stem, given
    language = _place(language, data) if language.endswith(".toml") else language
    try:
        code = Orthography.read(data / language if language.endswith(".toml") else language).code
    except OrthographyError as error:
        if named:
            raise
        raise UsageError(f"{given}: say what language it is in, as in dv={given}") from error
    return {"name": code, "language": language, "files": _place(files, data)}
