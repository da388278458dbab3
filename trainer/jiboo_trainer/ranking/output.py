"""A ranking for the terminal, as an HTML report, and as JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any
from xml.etree.ElementTree import Element

from jiboo_trainer.evaluation import markup
from jiboo_trainer.evaluation.markup import tag
from jiboo_trainer.evaluation.table import table as aligned
from jiboo_trainer.ranking import tables
from jiboo_trainer.ranking.candidates import Candidate
from jiboo_trainer.ranking.ranking import Ranking
from jiboo_trainer.ranking.tables import Cell, Table

_STYLE = """
body { padding-bottom: 2rem; }
.scroll { max-height: none; }
th, td { padding: 0.25rem 0.5rem; }
.name { white-space: nowrap; }
td small { display: inline; color: inherit; }
"""


def summary(ranking: Ranking) -> Iterator[str]:
    yield f"{tables.title(ranking)}: {tables.extent(ranking)}"
    for part in (tables.order, tables.distances, tables.shortlist, tables.correlations):
        for table in part(ranking):
            yield from ("", table.caption)
            yield from aligned(table.header, [list(map(_plain, row)) for row in table.rows])
    if notes := ranking.notes:
        yield from ("", *notes)


def _plain(cell: str | Cell) -> str:
    return f"{cell.text} {cell.detail}".strip() if isinstance(cell, Cell) else cell


def report(ranking: Ranking) -> bytes:
    colour = "The deeper the colour, the closer the source within its column. Linguistic figures are cosines."
    notes = tag("ul", *(tag("li", note) for note in (colour, *ranking.notes)), class_="quiet")
    parts = {
        "Ranking": [*_drawn(tables.order(ranking)), notes],
        "Shortlist": _drawn(tables.shortlist(ranking)),
        "Correlation with transfer": _drawn([*tables.correlations(ranking), *tables.errors(ranking)]),
        "Linguistic distance": _drawn(tables.distances(ranking)),
        "Sound by layer": _drawn(tables.layers(ranking)),
        "Sound of all pairs": _drawn(tables.pairs(ranking)),
        "Data": [*_drawn(tables.speech(ranking)), *_databases(ranking)],
    }
    body = tag("body", *markup.outline(tables.title(ranking), tables.extent(ranking), parts))
    return markup.page("rank", body, _STYLE)


def _drawn(found: Iterable[Table]) -> Iterator[Element]:
    def drawn(cell: str | Cell) -> markup.Content:
        if isinstance(cell, str):
            return cell
        shaded = markup.shaded(cell.text, cell.heat)
        shaded.extend([tag("small", " ", cell.detail)] * bool(cell.detail))
        return shaded

    for table in found:
        names = sum(isinstance(cell, str) for cell in table.rows[0])
        yield tag("p", table.caption, class_="quiet")
        yield markup.table(table.header, [list(map(drawn, row)) for row in table.rows], names)


def _databases(ranking: Ranking) -> Iterator[Element]:
    for kind, database in ranking.typology.databases.items() if ranking.typology else ():
        yield tag("p", f"{kind.capitalize()}: {database.name}, from {database.path}", class_="quiet")


def record(ranking: Ranking) -> dict[str, Any]:
    measures = [*ranking.measures.values(), *(each for sound in ranking.sounds for each in sound.layers)]

    def described(each: Candidate) -> dict[str, Any]:
        label, found = each.label, {"label": each.label, **asdict(each.language), "corpus": each.corpus}
        if label in ranking.clips:
            found["clips"], found["speakers"] = len(ranking.clips[label]), ranking.speakers(label)
            found["seconds"] = ranking.seconds(label)
        return found

    def figures(label: str) -> dict[str, Any]:
        found = {each.name: each.figures[label] for each in measures if label in each.figures}
        return {name: {**each._asdict(), "used": each.is_sound} for name, each in found.items()}

    databases = ranking.typology.databases if ranking.typology else {}
    return {
        "version": 1,
        "target": described(ranking.target),
        "by": ranking.by,
        "identifier": ranking.identifier or None,
        "encoders": {each.name: each.model for each in ranking.sounds},
        "databases": {kind: each.name for kind, each in databases.items()},
        "sources": [
            {"place": place, **described(each), "measures": figures(each.label)}
            for each, place in ranking.places.items()
        ],
        "shortlist": [
            {"code": guess.code, "name": guess.language.name, "posterior": guess.posterior, "sources": labels}
            for guess, labels in ranking.shortlist.items()
        ],
        "correlations": {
            name: {column: each and each._asdict() for column, each in found.items()}
            for name, found in ranking.correlations.items()
        },
        "notes": ranking.notes,
    }
