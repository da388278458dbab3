"""How alike two languages are on paper. A feature that either lacks a value for is left out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

from jiboo_trainer.ranking.databases import ABSENT, Database
from jiboo_trainer.ranking.languages import Codes, Language

KINDS = ("syntax", "phonemes", "grammar")
JOINED = "joined"
FEWEST_FEATURES = 20  # with fewer, one disputed feature moves a figure by more than 0.05

Pairs = Sequence[tuple[str, str]]  # of each feature, its values in the two languages


@dataclass(frozen=True)
class Likeness:
    cosine: float
    hamming: float  # the share of the features that differ
    features: int


def likeness(versions: Sequence[Pairs]) -> Likeness | None:
    """The mean over every way of pairing the languages' descriptions."""
    if not (versions := [pairs for pairs in versions if pairs]):
        return None
    hamming = fmean(sum(ours != theirs for ours, theirs in pairs) / len(pairs) for pairs in versions)
    return Likeness(fmean(map(_cosine, versions)), hamming, round(fmean(map(len, versions))))


def _cosine(pairs: Pairs) -> float:
    """Between vectors with a dimension for each value that a feature has when it is not absent."""
    shared = sum(ours == theirs != ABSENT for ours, theirs in pairs)
    ours, theirs = (sum(value != ABSENT for value in values) for values in zip(*pairs, strict=True))
    return shared / math.sqrt(ours * theirs) if shared else float(not ours and not theirs)


def codes_of(databases: Mapping[str, Database]) -> Codes:
    pairs: dict[str, str] = {}
    for database in databases.values():
        for glottocode, iso in database.codes.items():
            pairs[glottocode] = pairs.get(glottocode) or iso
    return Codes(pairs)


class Typology:
    """Compares languages with one target, always from the same databases."""

    def __init__(self, databases: Mapping[str, Database], target: Language) -> None:
        self._target = target
        syntax = [databases[name] for name in ("URIEL", "WALS") if name in databases]
        # URIEL has WALS in it, but of an older edition, which may have too little on the target.
        syntax.sort(key=lambda each: -min(FEWEST_FEATURES, sum(map(len, each.descriptions(target)))))
        chosen = next(iter(syntax), None), databases.get("PHOIBLE"), databases.get("Grambank")
        self.databases = {kind: each for kind, each in zip(KINDS, chosen, strict=True) if each}

    def lacks_target(self, kind: str) -> bool:
        return not self.databases[kind].descriptions(self._target)

    def compare(self, language: Language) -> dict[str, Likeness]:
        versions = {kind: found for kind in self.databases if (found := self._versions(kind, language))}
        versions[JOINED] = [
            [pair for part in parts for pair in part] for parts in product(*versions.values())
        ]
        return {kind: alike for kind, each in versions.items() if (alike := likeness(each))}

    def _versions(self, kind: str, language: Language) -> list[Pairs]:
        """An inventory is whole, so a phoneme that only one lists is absent from the other."""
        database, versions = self.databases[kind], list[Pairs]()
        for ours, theirs in product(database.descriptions(self._target), database.descriptions(language)):
            names = ours.keys() | theirs.keys() if kind == "phonemes" else ours.keys() & theirs.keys()
            versions.append([(ours.get(name, ABSENT), theirs.get(name, ABSENT)) for name in names])
        return versions
