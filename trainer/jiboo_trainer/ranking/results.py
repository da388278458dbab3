"""The error rates that came of transferring from each source."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self

from jiboo import textfile
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.ranking.candidates import Candidate
from jiboo_trainer.ranking.languages import Codes
from jiboo_trainer.tables import Table

ERRORS = {
    "wer": "WER",
    "cer": "CER",
    "zero_shot_wer": "Zero-shot WER",
    "zero_shot_cer": "Zero-shot CER",
}
_RATE = re.compile(r"([0-9]{0,6}[.,]?[0-9]+(?:e[-+]?[0-9]{1,2})?)\s*%?", re.IGNORECASE)
_NOT_MEASURED = ("", "-", "–", "na", "n/a", "nan", "#n/a")


@dataclass(frozen=True)
class Results:
    errors: dict[str, dict[str, float]]  # by column and then by source's label, the mean of its rows
    notes: list[str]

    @classmethod
    def read(cls, path: Path, sources: Sequence[Candidate], codes: Codes) -> Self:
        table = Table.open(path, known=["source", *ERRORS])
        table.require("source")
        if not (columns := [column for column in ERRORS if column in table.columns]):
            raise TrainingError(f"{path}: has none of the columns {', '.join(ERRORS)}")
        if twice := [column for column in ("source", *columns) if table.columns.count(column) > 1]:
            raise TrainingError(f"{path}: two columns are named '{twice[0]}'")
        rates: dict[str, dict[str, list[float]]] = {column: defaultdict(list) for column in columns}
        strangers: dict[str, None] = {}
        for line, row in table.rows:
            try:
                if isinstance(row, str):
                    raise ValueError(row)
                if not (name := row.get("source")):
                    continue
                if not (label := _label(name, sources, codes)):
                    strangers[name] = None
                    continue
                for column in columns:
                    if (cell := row.get(column, "")).lower() not in _NOT_MEASURED:
                        rates[column][label].append(_rate(cell, column))
            except ValueError as error:
                raise TrainingError(f"{path}, line {line}: {error}") from error
        errors = {
            column: {label: fmean(each) for label, each in found.items()}
            for column, found in rates.items()
            if found
        }
        others = f"has results for {textfile.some([*strangers])}, which the command does not name as a source"
        if not errors:
            raise TrainingError(f"{path}: {others if strangers else 'has no error rate of any source'}")
        return cls(errors, [f"{path} {others}."] * bool(strangers))


def _rate(cell: str, column: str) -> float:
    if not (found := _RATE.fullmatch(cell)):
        raise ValueError(f"its {column} is '{cell}'; write an error rate as in 41.5")
    return float(found[1].replace(",", "."))


def _label(name: str, sources: Sequence[Candidate], codes: Codes) -> str | None:
    """A source may be named by its label, its corpus or any code of its language."""
    language = codes.language(name)
    found = [each for each in sources if name.lower() == each.label.lower()]
    found = found or [each for each in sources if each.corpus and Path(each.corpus) == Path(name)]
    found = found or [each for each in sources if language and language.is_same(each.language)]
    if len(found) > 1:
        raise ValueError(f"its source {name} may be {' or '.join(each.label for each in found)}; write which")
    return found[0].label if found else None
