"""`jiboo rank`."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from jiboo import devices, folders
from jiboo.errors import UsageError
from jiboo.terminal import say
from jiboo_trainer.evaluation.command import count

if TYPE_CHECKING:
    from jiboo_trainer.progress import Reporter
    from jiboo_trainer.ranking.languages import Codes
    from jiboo_trainer.ranking.ranking import Ranking

HELP = "say which language to transfer from, by its sound and its typology"
MODEL = "openai/whisper-base"
CLIPS = 100
_SHORT_NAMES = {"ecapa": "speechbrain/lang-id-voxlingua107-ecapa"}
_LINGUISTIC = [kind + how for kind in ("syntax", "phonemes", "grammar", "joined") for how in ("", "-hamming")]
_ORDERS = ["overall", "identifier", "acoustic", "centred", *_LINGUISTIC]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET", help="CODE=CORPUS, a corpus named by its code, or only a code")
    add("sources", nargs="*", metavar="SOURCE", help="the same for each candidate; none gives the shortlist")
    add("--data", type=Path, default=Path(), metavar="DIR", help="the folder that holds the corpora")
    add("--typology", type=Path, metavar="DIR", help="a folder with URIEL, WALS, PHOIBLE or Grambank")
    add(
        "--encoder",
        action="append",
        metavar="NAME|DIR|ecapa|none",
        help=f"Whisper, ECAPA or any kind of wav2vec 2.0; may be repeated (default: {MODEL})",
    )
    add("--identifier", default=MODEL, metavar="NAME|DIR|ecapa|none", help=f"(default: {MODEL})")
    add("--clips", type=count, default=CLIPS, metavar="N", help=f"of each language (default: {CLIPS})")
    add("--results", type=Path, metavar="FILE", help="a table of errors by source, to correlate with")
    add("--by", default="overall", choices=_ORDERS, metavar="MEASURE", help=f"one of {', '.join(_ORDERS)}")
    add("--cache", type=Path, metavar="DIR", help="where embeddings are kept (default: Jiboo's cache)")
    add("--device", default="auto", metavar="auto|cpu|cuda[:N]", help="where the models run (default: auto)")
    add("--report", default="ranking.html", metavar="FILE|none", help="(default: ranking.html)")
    add("--json", action="store_true", help="print JSON, with every layer, not tables")


def run(args: argparse.Namespace) -> int:
    from jiboo import atomic
    from jiboo_trainer.evaluation.markup import check_free
    from jiboo_trainer.progress import Reporter
    from jiboo_trainer.ranking import output
    from jiboo_trainer.ranking.candidates import read_candidates
    from jiboo_trainer.ranking.databases import read_databases
    from jiboo_trainer.ranking.ranking import Ranking
    from jiboo_trainer.ranking.results import Results
    from jiboo_trainer.ranking.typology import Typology, codes_of

    reporter = Reporter(None)
    if path := None if args.report == "none" else Path(args.report):
        check_free(path, "rank")
    databases = read_databases(args.typology) if args.typology else {}
    codes = codes_of(databases)
    target, *sources = read_candidates([args.target, *args.sources], args.data, codes)
    typology = Typology(databases, target.language) if databases else None
    results = Results.read(args.results, sources, codes) if args.results else None
    ranking = Ranking(target, sources, args.by, typology, results)
    if target.corpus:
        _listen(ranking, args, codes, reporter)
    if not ranking.measures and not ranking.guesses:
        advice = "name speech for the target, or sources and a --typology folder that has both"
        raise UsageError(f"{args.target}: there is nothing to compare it by; {advice}")
    for line in [json.dumps(output.record(ranking))] if args.json else list(output.summary(ranking)):
        say(line)
    if path:
        atomic.write_all({path: output.report(ranking)})
        reporter.say(f"Wrote {path}")
    return 0


def _listen(ranking: "Ranking", args: argparse.Namespace, codes: "Codes", reporter: "Reporter") -> None:
    """Every corpus is read before any model runs, so that a mistake in the last costs little."""
    from jiboo_trainer.ranking.listening import Listener
    from jiboo_trainer.ranking.shortlist import guesses
    from jiboo_trainer.ranking.speech import Sampler

    cache, target = args.cache or folders.cache(), ranking.target
    sampler = Sampler(args.data, args.clips, cache, reporter)
    listener = Listener(cache, devices.spelled(args.device), reporter)
    encoders, identifiers = _models(args.encoder or [MODEL]), _models([args.identifier])
    heard = [target, *ranking.sources] if encoders else [target] * len(identifiers)
    ranking.clips = {each.label: sampler.clips(each.corpus) for each in heard if each.corpus}
    for model in identifiers:
        ranking.identifier = model
        ranking.guesses = guesses(
            listener.posteriors(target.label, ranking.clips[target.label], model), codes
        )
    for label, clips in ranking.clips.items() if len(ranking.clips) > 1 else ():
        for model, embeddings in listener.embeddings(label, clips, encoders).items():
            ranking.embeddings.setdefault(model, {})[label] = embeddings


def _models(names: list[str]) -> list[str]:
    return [_SHORT_NAMES.get(name, name) for name in dict.fromkeys(names) if name != "none"]
