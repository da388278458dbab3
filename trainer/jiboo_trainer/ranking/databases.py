"""Typological databases, read from the files that their makers publish."""

import csv
import gzip
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

import numpy as np

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.ranking.languages import GLOTTOCODE, Language

ABSENT, PRESENT = "0", "1"
Features = Mapping[str, str]  # only those that are known; a feature may have more values than those two

_URIEL_SOURCES = ("WALS", "SSWL", "ETHNO")
_WALS_FEATURE = re.compile(r"([0-9]+)[A-Z]")
_WALS_CHAPTERS = {*range(20, 129), 143, 144}  # the others are on sounds, words, signs and writing
_UNKNOWN = ("", "?", "-1", "NA")
_DEPTH = 3  # enough for the data folder of a cloned repository


@dataclass
class Database:
    name: str
    path: Path
    described: dict[str, list[Features]] = field(default_factory=dict)  # by Glottocode and by ISO 639-3
    codes: dict[str, str] = field(default_factory=dict)  # of Glottocodes, in ISO 639-3 if they have one

    def descriptions(self, language: Language) -> list[Features]:
        return self.described.get(language.glottocode) or self.described.get(language.iso) or []

    def add(self, glottocode: str, iso: str, features: Features) -> None:
        glottocode, iso = ("" if code in _UNKNOWN else code for code in (glottocode, iso))
        if glottocode:
            self.codes[glottocode] = self.codes.get(glottocode) or iso
        for code in filter(None, (glottocode, iso) if features else ()):
            self.described.setdefault(code, []).append(features)


def read_databases(folder: Path) -> dict[str, Database]:
    """Those in the folder or a little below it. They come in the order in which their codes are trusted."""
    if not folder.is_dir():
        raise TrainingError(f"{folder}: no such folder; docs/ranking.md says where to get the databases")
    paths = [path for depth in range(_DEPTH + 1) for path in sorted(folder.glob("*/" * depth + "*"))]
    found: dict[str, Database] = {}
    for name, (files, read) in _READERS.items():
        for path in (path for path in paths if path.name.lower() in files and name not in found):
            with _reading(path, name):
                read(database := Database(name, path))
            if database.described or database.codes:
                found[name] = database
    if not any(each.described for each in found.values()):
        raise TrainingError(f"{folder}: holds none of URIEL, WALS, PHOIBLE and Grambank; see docs/ranking.md")
    return found


@contextmanager
def _reading(path: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, LookupError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise TrainingError(f"{path}: is not {name} as it is published ({error})") from error


def _lines(path: Path) -> Iterator[list[str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        yield from filter(any, csv.reader(file, delimiter="\t" if ".tsv" in path.suffixes else ","))


def _columns(path: Path, *names: str) -> Iterator[tuple[str, ...]]:
    header = next(lines := _lines(path), [])
    if missing := [name for name in names if name not in header]:
        raise ValueError(f"{path.name} has no column {missing[0]}")
    return map(itemgetter(*map(header.index, names)), lines)


def _uriel_codes(database: Database) -> None:
    column = "iso_code" if "iso_code" in next(_lines(database.path), []) else "code"  # by release
    for iso, glottocode in _columns(database.path, column, "glottocode"):
        database.add(glottocode, iso, {})


def _uriel(database: Database) -> None:
    """Where the three sources disagree, a feature is present, as in URIEL's own union of them."""
    with np.load(database.path) as arrays:
        names, codes = arrays["feats"], arrays["langs"].tolist()
        syntax, sources = np.char.startswith(names, "S_"), np.isin(arrays["sources"], _URIEL_SOURCES)
        if not sources.any():  # another file of that name, such as URIEL+ keeps for scripts
            return
        values, names = arrays["data"][:, :, sources].max(2)[:, syntax], names[syntax]
    for code, row in zip(codes, values, strict=True):
        if (known := row >= 0).any():
            states = np.where(row[known] > 0, PRESENT, ABSENT)
            features = dict(zip(names[known].tolist(), states.tolist(), strict=True))
            glottocode, iso = (code, "") if GLOTTOCODE.fullmatch(code) else ("", code)
            database.add(glottocode, iso, features)


def _phoible(database: Database) -> None:
    """Several of its sources list no tones even where there are some, so tones are left out."""
    inventories: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    names = "InventoryID", "Glottocode", "ISO6393", "Phoneme", "SegmentClass"
    for *inventory, phoneme, kind in _columns(database.path, *names):
        if kind != "tone":
            # n̪|n is a sound that its source does not say is dental or alveolar.
            inventories[tuple(inventory)][phoneme.rpartition("|")[2]] = PRESENT
    for (_, glottocode, iso), phonemes in inventories.items():
        database.add(glottocode, iso, phonemes)


def _wals(database: Database) -> None:
    named = (_WALS_FEATURE.fullmatch(row[0]) for row in _lines(database.path))
    _cldf(database, {found[0] for found in named if found and int(found[1]) in _WALS_CHAPTERS})


def _grambank(database: Database) -> None:
    if database.path.name.lower() == "parameters.csv":
        _cldf(database, {row[0] for row in _lines(database.path) if row[0].startswith("GB")})
        return
    header = next(lines := _lines(database.path), [])
    if header[:1] != ["code"]:
        raise ValueError("its first column is not code")
    for glottocode, *row in lines:  # as URIEL+ recodes it
        if odd := set(row) - {ABSENT, PRESENT, *_UNKNOWN}:
            raise ValueError(f"{glottocode} has the value {min(odd)}")
        features = zip(header[1:], row, strict=True)
        database.add(glottocode, "", {name: value for name, value in features if value not in _UNKNOWN})


def _cldf(database: Database, parameters: set[str]) -> None:
    """A language and its dialects may share their codes. The one that is described best stands for them."""
    if not parameters:  # every CLDF dataset has files of the same names
        return
    folder = database.path.parent
    described: dict[str, dict[str, str]] = defaultdict(dict)
    for language, name, value in _columns(folder / "values.csv", "Language_ID", "Parameter_ID", "Value"):
        if name in parameters and value not in _UNKNOWN:
            described[language][name] = value
    languages = _columns(folder / "languages.csv", "ID", "Glottocode", "ISO639P3code")
    for language, glottocode, iso in sorted(languages, key=lambda row: -len(described[row[0]])):
        database.add(glottocode, iso, described[language])
    database.described = {code: each[:1] for code, each in database.described.items()}


_READERS: dict[str, tuple[tuple[str, ...], Callable[[Database], None]]] = {
    "URIEL's Glottocodes": (("uriel_glottocode_map.csv", "uriel-glottocodes.csv"), _uriel_codes),
    "URIEL": (("features.npz", "uriel.npz"), _uriel),
    "PHOIBLE": (("phoible.csv", "phoible.tsv", "phoible.csv.gz", "phoible.tsv.gz"), _phoible),
    "WALS": (("parameters.csv",), _wals),
    "Grambank": (("parameters.csv", "grambank_data.csv", "grambank.csv"), _grambank),
}
