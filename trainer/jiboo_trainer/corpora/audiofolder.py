"""Hugging Face's audiofolder: metadata.csv or metadata.jsonl, with a row for each whole file."""

import json
from collections.abc import Collection
from functools import cache
from pathlib import Path

from jiboo import textfile
from jiboo_trainer.corpora import rows
from jiboo_trainer.corpora.common_voice import with_readings
from jiboo_trainer.corpora.faults import Findings
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.tables import LARGEST_BYTES, Row, Table, column_names, tidied

METADATA = ("metadata.csv", "metadata.jsonl", "metadata.tsv")


def is_table(table: Table) -> bool:
    return table.has("file_name") and table.path.name.lower() in METADATA


def read(table: Table, needed: Collection[str], part: str = "") -> Findings:
    """Any times that it has say where a clip was cut from. Many are copies of Common Voice."""
    return rows.utterances(with_readings(table), needed, part)


def open_json_lines(path: Path) -> Table:
    header: dict[str, None] = {}
    read: list[tuple[int, Row | str]] = []
    named = cache(lambda keys: column_names(list(keys)))
    for number, line in enumerate(textfile.read(path, TrainingError, LARGEST_BYTES).text.split("\n"), 1):
        try:
            if line.strip():
                cells = _cells(json.loads(line))
                header.update(dict.fromkeys(cells))
                read.append((number, dict(zip(named(tuple(cells)), cells.values(), strict=True))))
        except (ValueError, RecursionError):
            read.append((number, "is not one JSON object on one line"))
    if read and not header:
        raise TrainingError(f"{path}: is not JSON Lines, with one object on each line")
    return Table(path, list(header), read)


def _cells(fields: object) -> Row:
    """Translations may be an object, by language."""
    if not isinstance(fields, dict):
        raise ValueError
    cells: Row = {}
    for name, value in fields.items():
        if isinstance(value, dict) and name in ("translation", "translations"):
            cells |= _cells({f"translation_{language}": text for language, text in value.items()})
        elif isinstance(value, str | int | float):
            whole = isinstance(value, float) and value.is_integer()  # as pandas writes ids with gaps
            cells[name.strip().lower()] = tidied(
                str(int(value) if whole else value).encode(errors="replace").decode()
            )
    return cells
