"""The languages that a command names, each with its corpus if it has one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jiboo import listing
from jiboo.errors import UsageError
from jiboo_trainer.corpora.utterance import PARTS
from jiboo_trainer.ranking.languages import Codes, Language

_CODES = "an ISO 639 code, a tag such as zh-HK, or a Glottocode that the databases have"
# Names of tables, some of which are also the codes of languages.
_NO_CODES = {*PARTS, "validated", "metadata", "other", "all", "new", "old", "wav"}


@dataclass(frozen=True)
class Candidate:
    label: str  # its code, as the user wrote it
    language: Language
    corpus: str | None = None


def read_candidates(arguments: Sequence[str], data: Path, codes: Codes) -> list[Candidate]:
    """The first is the target. A wildcard for the sources may match it again."""
    first, *others = ([*_named(argument, data, codes)] for argument in arguments)
    if len(first) > 1:
        raise UsageError(f"{arguments[0]}: is several languages, and the target is one; write CODE=CORPUS")
    places: dict[str, Candidate] = {}
    for each in (each for named in (first, *others) for each in named):
        place = os.path.realpath(data / each.corpus) if each.corpus else each.label.lower()
        places.setdefault(place, each)
    labels: dict[str, Candidate] = {}
    for each in places.values():
        if (earlier := labels.setdefault(each.label.lower(), each)) is not each:
            both = " and ".join(one.corpus or one.label for one in (earlier, each))
            raise UsageError(f"{both} are both {each.label}; label one as {each.label}-x-other=CORPUS")
    return list(labels.values())


def _named(argument: str, data: Path, codes: Codes) -> Iterator[Candidate]:
    path = data / Path(argument).expanduser()
    code, equals, corpus = argument.partition("=")
    if os.path.lexists(path):
        yield _by_its_name(argument, path, codes)
    elif language := codes.language(code):
        if equals and not corpus:
            raise UsageError(f"{argument}: names no corpus after the =")
        yield Candidate(code, language, corpus or None)
    elif equals:
        raise UsageError(f"{code}: is not {_CODES}; a language without one is mis")
    elif matched := listing.matches(path):
        tables = {each.with_suffix("") for each in matched if each.is_file()}  # beside their folders of clips
        for each in (each for each in matched if each.is_file() or each not in tables):
            yield _by_its_name(
                str(each.relative_to(data) if each.is_relative_to(data) else each), each, codes
            )
    else:
        raise UsageError(f"{path}: no such file, and it is not {_CODES}")


def _by_its_name(corpus: str, path: Path, codes: Codes) -> Candidate:
    """dv.tsv, dv/ and dv/train.tsv are all Dhivehi."""
    path = path.absolute()
    code = path.name if path.is_dir() else path.stem
    code = path.parent.name if code.lower() in _NO_CODES else code
    if code.lower() in _NO_CODES or not (language := codes.language(code)):
        raise UsageError(f"{corpus}: its name does not say which language it is; write CODE={corpus}")
    return Candidate(code, language, corpus)
