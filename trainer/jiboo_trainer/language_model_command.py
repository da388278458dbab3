"""`jiboo language-model`."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from jiboo import devices, recognisers
from jiboo.errors import OutputError, UsageError
from jiboo.subtitle_command import tune_process
from jiboo.terminal import say

if TYPE_CHECKING:
    from jiboo.letters.decoder import LetterDecoder
    from jiboo.letters.language_model import LanguageModel
    from jiboo.letters.recogniser import LetterRecogniser
    from jiboo.pack import Pack
    from jiboo.recogniser import Floats
    from jiboo_trainer.progress import Reporter

HELP = "copy a letter pack with a new language model, from text or an ARPA file, without training"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pack", metavar="PACK", help="a pack with a letter model, by name or folder")
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="TEXT|ARPA",
        help="text with a sentence on each line, tables with a text column, or one ARPA file",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the new pack's folder")
    parser.add_argument(
        "--dev", metavar="CORPUS", help="transcribed speech, not trained on, to tune the weights with"
    )
    parser.add_argument("--order", type=int, choices=range(1, 11), metavar="N", help="(default: 5)")
    parser.add_argument(
        "--unit",
        choices=["words", "letters"],
        help="what the n-grams are of (default: the better on --dev, or else words if there are spaces)",
    )
    parser.add_argument("--licence", default="not stated", help="of the text, for the manifest and the card")
    devices.add_argument(parser, "auto")


def run(args: argparse.Namespace) -> int:
    tune_process()
    from jiboo import atomic
    from jiboo.letters.recogniser import LetterRecogniser
    from jiboo_trainer import word_models
    from jiboo_trainer.evaluation.letter_settings import described
    from jiboo_trainer.progress import Reporter
    from jiboo_trainer.repacking import repack
    from jiboo_trainer.tables import find_files

    if os.path.lexists(args.out):
        raise OutputError(f"{args.out}: exists already; name a new folder with --out")
    pack, reporter = recognisers.open_model(args.pack), Reporter(None)
    if pack.component("recogniser").kind != recognisers.LETTERS:
        raise UsageError(f"{args.pack}: has no letter model, and only those take such a language model")
    files = [path for pattern in args.sources for path in find_files(Path(), pattern)]
    if (ready := word_models.sole_arpa(files)) and (args.order or args.unit):
        raise UsageError(f"{ready}: has an order and a unit of its own; leave out --order and --unit")
    atomic.check_writable(args.out.parent, [])
    recogniser = LetterRecogniser(pack, device=devices.choose(devices.spelled(args.device), pack))
    emissions, texts = _dev(args.dev, pack, recogniser, reporter) if args.dev else ([], [])

    own, decoders = recogniser.decoder, []
    has_choice = bool(texts) and own.orthography.spaced and not ready
    for unit in ["words", "letters"] if has_choice and not args.unit else [args.unit]:
        reporter.say(f"Reading {ready}" if ready else f"Counting {unit or 'n-grams'}")
        model, left_out = word_models.from_files(files, own.orthography, args.order or 5, unit, texts)
        decoders.append(_untuned(own, model, files[0], reporter))
    if left_out:
        reporter.say(f"Lines left out of the text, as dev has them: {left_out:,}")
    if texts:
        decoder, remark = _tuned(own, decoders, emissions, texts, reporter)
    else:
        decoder, remark = decoders[0], "Its weights were not tuned for it; --dev does that."
    sources = ", ".join(f"`{path.name.replace('`', '')}`" for path in files[:20]) + ", ..." * (
        len(files) > 20
    )
    account = f"It is made from {sources}, and is decoded with {described(decoder)}. {remark}"
    repack(pack, decoder, args.out, args.out.name, args.licence, f"{account} Licence: {args.licence}.")
    say(remark)
    say(f"Wrote {args.out}: {described(decoder)}")
    return 0


def _dev(
    corpus: str, pack: "Pack", recogniser: "LetterRecogniser", reporter: "Reporter"
) -> tuple[list["Floats"], list[str]]:
    from jiboo.recogniser import SAMPLES_PER_MS
    from jiboo.whisper.writer import WINDOW_MS
    from jiboo_trainer.corpora import read_audio
    from jiboo_trainer.evaluation.decoding import decode
    from jiboo_trainer.evaluation.selection import Selection, scored_as
    from jiboo_trainer.word_models import MOST_TUNED

    def listen(clip: "Floats", _: str) -> "Floats | None":
        return recogniser.listen(clip) if len(clip) <= WINDOW_MS * SAMPLES_PER_MS else None

    selection = Selection.read(Path(), corpus, {scored_as(pack)}, reporter.say, limit=MOST_TUNED, tuning=True)
    texts = [each.text for each in selection.utterances]
    heard = decode(listen, read_audio(selection.utterances), {"none": texts}, reporter)["none"].heard
    if not (short := [at for at, each in enumerate(heard) if each is not None]):
        raise UsageError(f"{corpus}: has no utterance of up to {WINDOW_MS // 1000} s to tune with")
    return [each for each in heard if each is not None], [texts[at] for at in short]


def _untuned(
    own: "LetterDecoder", model: "LanguageModel", source: Path, reporter: "Reporter"
) -> "LetterDecoder":
    """With the pack's weights, if those were for a model of the same kind."""
    from jiboo.letters.decoder import Weights
    from jiboo_trainer.word_models import unspellable

    if (share := unspellable(model, own)) > 0.5:
        raise UsageError(
            f"{source}: the pack lacks the letters for {share:.0%} of it; is it in {own.orthography.name}?"
        )
    if share >= 0.05:
        reporter.say(f"The pack lacks the letters for {share:.0%} of the text's {model.unit}")
    is_alike = own.language_model and own.language_model.unit == model.unit and own.weights.beam > 1
    return own.with_model(model, own.weights if is_alike and own.weights.alpha else Weights())


def _tuned(
    own: "LetterDecoder",
    decoders: list["LetterDecoder"],
    emissions: list["Floats"],
    texts: list[str],
    reporter: "Reporter",
) -> tuple["LetterDecoder", str]:
    from jiboo_trainer.evaluation.measures import MEASURES
    from jiboo_trainer.evaluation.spelt import WITH_MODEL, WITHOUT_MODEL, percents, utterance_errors
    from jiboo_trainer.word_models import tune

    def rates(found: dict[str, float]) -> str:
        return " and ".join(f"{MEASURES[measure]} {percent:.1f}" for measure, percent in found.items())

    results = {}
    for decoder in decoders:
        reporter.say(f"Tuning {decoder.language_model}")
        results[decoder] = tune(decoder, emissions, texts)
        reporter.say(f"  {rates(results[decoder].percents)}")
    best, before = min(results, key=lambda each: results[each].cost), utterance_errors(own, emissions, texts)
    remark = (
        f"On the {len(texts):,} utterances that tuned it, it gives {rates(results[best].percents)}; the pack "
        f"gave {rates(percents(before[WITH_MODEL]))}, and greedy decoding "
        f"{rates(percents(before[WITHOUT_MODEL]))}."
    )
    return best.with_model(best.language_model, results[best].weights), remark
