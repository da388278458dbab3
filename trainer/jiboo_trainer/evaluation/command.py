"""`jiboo evaluate`."""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from jiboo import devices, recognisers
from jiboo.errors import UsageError, no_such
from jiboo.subtitle_command import tune_process
from jiboo.terminal import say
from jiboo_trainer.evaluation.conditions import CONDITIONS, DECODINGS

HELP = "measure models on a corpus: error rates, paired tests and an HTML report"


class _InOrder(argparse.Action):
    def __call__(self, _: object, args: argparse.Namespace, value: object, option: str | None = None) -> None:
        args.models = [*args.models, (self.option_strings[0], value)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS", help="a table, a folder or a wildcard, as for training")
    parser.add_argument("--data", type=Path, default=Path(), metavar="DIR", help="the folder that holds it")
    parser.add_argument(
        "--model",
        action=_InOrder,
        dest="models",
        default=[],
        metavar="NAME|DIR",
        help="a pack or a Whisper model; give it again to compare several (default: the starter pack)",
    )
    parser.add_argument(
        "--model-writes",
        action=_InOrder,
        dest="models",
        type=recognisers.language,
        metavar="|".join([*recognisers.LANGUAGES, "CODE"]),
        help="what the --model before it writes, if that is a Whisper model outside a pack",
    )
    parser.add_argument(
        "--guide",
        type=_some_of("guide", CONDITIONS),
        default=(),
        metavar=",".join(CONDITIONS),
        help="no guide, each utterance's Mandarin, or another's (default: all that apply, side by side)",
    )
    parser.add_argument(
        "--decoding",
        type=_some_of("decoding", DECODINGS),
        default=(),
        metavar=",".join(DECODINGS),
        help="for a letter model: as its pack is set, or the published settings (default: all that apply)",
    )
    parser.add_argument(
        "--text",
        action="append",
        default=[],
        metavar="FILE",
        help="build the 3-gram and the 5-gram from this text (default: each pack's own language model)",
    )
    parser.add_argument(
        "--orthography", metavar="CODE|FILE", help="score another language under this one, not the pack's"
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the wrong guides (default: 0)")
    parser.add_argument(
        "--part",
        choices=["test", "dev", "all"],
        help="dev is what training holds out (default: the corpus's own test or dev part, or else all)",
    )
    parser.add_argument("--limit", type=count, metavar="N", help="only N utterances, spread evenly")
    parser.add_argument("--bare", action="store_true", help="score Whisper's own text, without its aligner")
    devices.add_argument(parser, "auto")
    parser.add_argument(
        "--report", default="evaluation.html", metavar="FILE|none", help="(default: evaluation.html)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with each utterance, not tables")


def _some_of(what: str, known: Sequence[str]) -> Callable[[str], list[str]]:
    def chosen(text: str) -> list[str]:
        names = text.lower().replace(",", " ").split()
        for name in names or [text]:
            if name not in known:
                raise argparse.ArgumentTypeError(no_such(what, name, known))
        return [name for name in known if name in names]

    return chosen


def count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above zero")
    return int(text)


def run(args: argparse.Namespace) -> int:
    tune_process()
    from jiboo import atomic
    from jiboo.orthography import Orthography
    from jiboo_trainer.evaluation.letter_settings import Decodings
    from jiboo_trainer.evaluation.markup import check_free
    from jiboo_trainer.evaluation.record import record
    from jiboo_trainer.evaluation.report import report
    from jiboo_trainer.evaluation.selection import Selection, scored_as
    from jiboo_trainer.evaluation.sounds import Sounds
    from jiboo_trainer.evaluation.table import summary
    from jiboo_trainer.evaluation.trials import Trials
    from jiboo_trainer.progress import Reporter
    from jiboo_trainer.tables import find_files

    reporter, device = Reporter(None), devices.spelled(args.device)
    if path := None if args.report == "none" else Path(args.report):
        check_free(path, "evaluate")
    packs = {name: recognisers.open_model(name, writes) for name, writes in _models(args.models).items()}
    orthography = Orthography.read(args.orthography) if args.orthography else None
    text = [path for pattern in args.text for path in find_files(args.data, pattern)]
    languages = set(map(scored_as, packs.values()))
    selection = Selection.read(
        args.data, args.corpus, languages, reporter.say, args.part, args.limit, args.seed
    )
    decodings = Decodings(args.decoding, text, [each.text for each in selection.utterances])
    evaluation = Trials(
        selection, packs, reporter, args.guide, device, args.bare, decodings, orthography
    ).evaluate()
    sounds = Sounds(evaluation)
    evaluation.notes += sounds.notes()
    for line in [json.dumps(record(evaluation, sounds))] if args.json else summary(evaluation, sounds):
        say(line)
    if path:
        atomic.write_all({path: report(evaluation, sounds)})
        reporter.say(f"Wrote {path}")
    return 0


def _models(given: list[tuple[str, str]]) -> dict[str, str | None]:
    """With what each writes. That is remembered, so it must never reach a model that it was not meant for."""
    models: dict[str, str | None] = {}
    for option, value in given:
        if option == "--model":
            models[value] = models.pop(value, None)
        elif models:
            models[next(reversed(models))] = value
        else:
            raise UsageError("--model-writes goes after the --model that it describes")
    return models or {"starter": None}
