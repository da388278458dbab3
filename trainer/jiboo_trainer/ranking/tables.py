"""A ranking as tables, which the terminal and the report each draw in their own way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jiboo_trainer.evaluation.wording import counted
from jiboo_trainer.ranking.candidates import Candidate
from jiboo_trainer.ranking.correlation import Correlation
from jiboo_trainer.ranking.measures import Figure, Measure
from jiboo_trainer.ranking.ranking import Ranking, Sound
from jiboo_trainer.ranking.results import ERRORS
from jiboo_trainer.ranking.typology import JOINED, KINDS, Likeness

_NONE = "-"


class Cell(NamedTuple):
    text: str
    detail: str = ""
    heat: float = 0  # 1 for the closest; below 0 where a measure points the wrong way


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]  # names, and then figures


def title(ranking: Ranking) -> str:
    return f"Sources for {ranking.target.language.name} ({ranking.target.label})"


def extent(ranking: Ranking) -> str:
    sources, label = counted(len(ranking.sources), "source"), ranking.target.label
    if label not in ranking.clips:
        return sources
    clips = counted(len(ranking.clips[label]), "clip")
    heard = f"{clips} of the target with {ranking.seconds(label) / 60:.1f} min of speech"
    return f"{sources}, against {heard}" if ranking.sources else heard


def order(ranking: Ranking) -> Iterator[Table]:
    shown = [each for each in ranking.measures.values() if not each.is_distance or each.name == ranking.by]
    if ranking.sources:
        models = "".join(
            f" {each.name.capitalize()} is by {each.model}." for each in ranking.sounds if not each.is_centred
        )
        features = " In parentheses, the features behind a figure." * (JOINED in ranking.measures)
        table = _by_source(ranking, f"Closest first, by {ranking.by}.{models}{features}", shown)
        places = (str(place or _NONE) for place in ranking.places.values())
        rows = [[place, *row] for place, row in zip(places, table.rows, strict=True)]
        yield Table(table.caption, ["#", *table.header], rows)


def distances(ranking: Ranking) -> Iterator[Table]:
    if shown := [each for each in ranking.measures.values() if each.is_distance]:
        caption = "Hamming distance, which is the share of the features that differ. Lower is closer."
        yield _by_source(ranking, caption, shown, lambda name: name.removesuffix("-hamming").capitalize())


def shortlist(ranking: Ranking) -> Iterator[Table]:
    """Languages for which the user has no speech yet are compared on paper too."""
    if not (guesses := ranking.shortlist):
        return
    compared = [ranking.typology.compare(each.language) if ranking.typology else {} for each in guesses]
    kinds = [kind for kind in KINDS if any(kind in each for each in compared)]
    top = max(each.posterior for each in guesses) or 1
    rows: list[list[str | Cell]] = [
        [
            guess.code,
            guess.language.name,
            ", ".join(labels) or _NONE,
            Cell(_percent(guess.posterior), heat=guess.posterior / top),
            *(_cosine(found.get(kind)) for kind in kinds),
        ]
        for (guess, labels), found in zip(guesses.items(), compared, strict=True)
    ]
    header = ["Code", "Language", "Source", "Posterior", *map(str.capitalize, kinds)]
    yield Table(f"The shortlist: what {ranking.identifier} takes the target for.", header, rows)


def layers(ranking: Ranking) -> Iterator[Table]:
    for sound in (each for each in ranking.sounds if each.layers):
        caption = f"{_named(sound)}, by layer. Layer 0 is what enters the first."
        yield _by_source(ranking, caption, sound.layers, lambda name: name.partition(":")[2])


def pairs(ranking: Ranking) -> Iterator[Table]:
    for sound in ranking.sounds:
        means = sound.similarities.mean(2)
        at = [0, *(sound.labels.index(each.label) for each in ranking.places if each.label in sound.labels)]
        apart = [means[row, column] for row in at for column in at if row != column]
        low, width = min(apart), (max(apart) - min(apart)) or 1
        rows: list[list[str | Cell]] = [
            [
                sound.labels[row],
                *(
                    Cell(
                        f"{means[row, column]:.3f}", heat=(means[row, column] - low) / width * (row != column)
                    )
                    for column in at
                ),
            ]
            for row in at
        ]
        caption = f"{_named(sound)}. The diagonal says how alike a language's own clips are."
        yield Table(caption, ["", *(sound.labels[column] for column in at)], rows)


def correlations(ranking: Ranking) -> Iterator[Table]:
    if not ranking.results:
        return
    distances = {name for name, each in ranking.measures.items() if each.is_distance}
    rows: list[list[str | Cell]] = [
        [name, *(_correlation(each, name in distances) for each in found.values())]
        for name, found in ranking.correlations.items()
    ]
    caption = "Spearman's correlation with the errors. The ideal is -1, or +1 for a distance."
    yield Table(caption, ["Measure", *(ERRORS[column] for column in ranking.results.errors)], rows)


def errors(ranking: Ranking) -> Iterator[Table]:
    if ranking.results:
        measures = [
            Measure(column, {label: Figure(rate) for label, rate in each.items()}, is_distance=True)
            for column, each in ranking.results.errors.items()
        ]
        yield _by_source(
            ranking, "The errors, as the mean of each source's rows.", measures, ERRORS.__getitem__
        )


def speech(ranking: Ranking) -> Iterator[Table]:
    rows: list[list[str | Cell]] = [
        [
            each.label,
            each.language.name,
            " ".join((each.language.iso, each.language.glottocode)).strip() or _NONE,
            each.corpus or _NONE,
            *map(Cell, _amounts(ranking, each)),
        ]
        for each in (ranking.target, *ranking.places)
    ]
    header = ["Label", "Language", "Looked up as", "Corpus", "Clips", "Speakers", "Minutes"]
    yield Table("What each figure was taken from.", header, rows)


def _amounts(ranking: Ranking, candidate: Candidate) -> list[str]:
    if (label := candidate.label) not in ranking.clips:
        return [_NONE] * 3
    speakers = ranking.speakers(label) or _NONE
    return [str(len(ranking.clips[label])), str(speakers), f"{ranking.seconds(label) / 60:.1f}"]


def _by_source(
    ranking: Ranking,
    caption: str,
    measures: Sequence[Measure],
    heading: Callable[[str], str] = str.capitalize,
) -> Table:
    standings = [each.standings() for each in measures]
    rows: list[list[str | Cell]] = [
        [
            source.label,
            source.language.name,
            *(
                _cell(measure.name, measure.figures.get(source.label), heats.get(source.label, 0))
                for measure, heats in zip(measures, standings, strict=True)
            ),
        ]
        for source in ranking.places
    ]
    return Table(caption, ["Source", "Language", *(heading(each.name) for each in measures)], rows)


def _cell(name: str, figure: Figure | None, heat: float = 0) -> Cell:
    if figure is None:
        return Cell(_NONE)
    if figure.features is None:
        value = figure.value
        formats = {"identifier": _percent(value), "overall": f"{value:.2f}"} | dict.fromkeys(
            ERRORS, f"{value:.4g}"
        )
        return Cell(
            formats.get(name, f"{value:+.3f}" if name.startswith("centred") else f"{value:.4f}"), "", heat
        )
    text = f"{figure.value:.2f}"
    return Cell(text if figure.is_sound else f"[{text}]", f"({figure.features})", heat)


def _cosine(likeness: Likeness | None) -> Cell:
    return _cell("", Figure(likeness.cosine, likeness.features) if likeness else None)


def _correlation(found: Correlation | None, is_distance: bool) -> Cell:
    if not found:
        return Cell(_NONE)
    p = "p<0.001" if found.p < 0.001 else f"p={found.p:.3f}"
    return Cell(f"{found.rho:+.2f}", f"(n={found.n}, {p})", found.rho if is_distance else -found.rho)


def _percent(share: float) -> str:
    return f"{share:.2%}" if share >= 0.0001 else "<0.01%"


def _named(sound: Sound) -> str:
    return f"{sound.name.capitalize()}, from {sound.model}"
