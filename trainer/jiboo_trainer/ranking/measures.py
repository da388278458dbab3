"""Each way of saying how close the sources are to the target, and the order that they give together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from jiboo_trainer.ranking.correlation import Correlation, ranks, spearman
from jiboo_trainer.ranking.typology import FEWEST_FEATURES


class Figure(NamedTuple):
    value: float
    features: int | None = None  # that a linguistic figure rests on

    @property
    def is_sound(self) -> bool:
        return self.features is None or self.features >= FEWEST_FEATURES


@dataclass(frozen=True)
class Measure:
    name: str
    figures: Mapping[str, Figure]  # by source's label; a source may have none
    is_distance: bool = False

    @property
    def sound(self) -> dict[str, float]:
        """The values that may be ranked and correlated."""
        return {label: figure.value for label, figure in self.figures.items() if figure.is_sound}

    def standings(self) -> dict[str, float]:
        """The share of the other sources that each is closer than, a tie counting half."""
        if len(sound := self.sound) < 2:
            return {}
        shares = ranks(list(sound.values())) / (len(sound) - 1)
        return dict(zip(sound, (1 - shares if self.is_distance else shares).tolist(), strict=True))

    def correlation(self, errors: Mapping[str, float]) -> Correlation | None:
        both = {label: value for label, value in self.sound.items() if label in errors}
        return spearman(list(both.values()), [errors[label] for label in both])


def overall(evidence: Iterable[Sequence[Measure]], labels: Iterable[str]) -> Measure:
    """Each kind of evidence has one vote. Within a kind, a measure counts by the features behind it.

    Where a source lacks a kind that others have, it stands in the middle, so one lucky figure cannot lead.
    """
    kinds = [votes for measures in evidence if (votes := _votes(measures))]
    known = [label for label in labels if any(label in kind for kind in kinds)]
    return Measure(
        "overall", {label: Figure(fmean(kind.get(label, 0.5) for kind in kinds)) for label in known}
    )


def _votes(measures: Sequence[Measure]) -> dict[str, float]:
    cast: dict[str, list[tuple[float, int]]] = {}
    for measure in measures:
        for label, standing in measure.standings().items():
            cast.setdefault(label, []).append((standing, measure.figures[label].features or 1))
    return {
        label: sum(standing * weight for standing, weight in each) / sum(weight for _, weight in each)
        for label, each in cast.items()
    }
