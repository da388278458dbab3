"""A Common Voice release: its tables, beside a folder of clips."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import regex

from jiboo.lines import has_han, is_roman
from jiboo.scoring import letters
from jiboo_trainer.corpora import rows
from jiboo_trainer.corpora.faults import Findings, Note
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.tables import Row, Table

# The contributors to nan-tw write 漢字（Tâi-lô）, or 漢字（one reading | another）.
_READING = regex.compile(r"\s*[（(]((?:[^（）()\p{Han}]|\([^()\p{Han}]*\))+)[）)]")


def is_release(folder: Path) -> bool:
    return (folder / "validated.tsv").is_file() and (folder / "clips").is_dir()


def is_table(table: Table) -> bool:
    return table.has("path", "sentence")


def read_table(table: Table, needed: Collection[str], part: str = "") -> Findings:
    clips = table.path.parent / "clips"
    first = next((row.get("audio", "") for _, row in table.rows if isinstance(row, dict)), "")
    bare = clips.is_dir() and Path(first.replace("\\", "/")).name == first
    table = with_readings(table)
    if "text" in needed:
        in_han = [(line, row) for line, row in table.rows if not _is_romanised(row)]
        if in_han and (left_out := len(table.rows) - len(in_han)):
            yield Note(f"{table.path}: leaving out {left_out:,} sentences without Han characters")
            table = replace(table, rows=in_han)
    yield from rows.utterances(table, needed, part, clips if bare else None)


def read(folder: Path, needed: Collection[str]) -> Findings:
    """Its own splits leave out most validated clips. Those that share nothing with dev or test are train."""
    paths = {part: path for part in ("train", "dev", "test") if (path := folder / f"{part}.tsv").is_file()}
    tables = {part: table for part, path in paths.items() if (table := Table.open(path)).rows}
    named = {row.get("audio") for row in _rows(tables.values())}
    held_out: list[Utterance] = []
    for part, table in tables.items():
        for found in read_table(table, needed, part):
            held_out += [found] if isinstance(found, Utterance) and part != "train" else []
            yield found
    validated = Table.open(folder / "validated.tsv")
    rest = [
        (line, row) for line, row in validated.rows if isinstance(row, str) or row.get("audio") not in named
    ]
    speakers, texts = {each.speaker for each in held_out}, {letters(each.text) for each in held_out} - {""}
    if rest or not tables:
        for found in read_table(replace(validated, rows=rest), needed, "train" if tables else ""):
            if not (
                isinstance(found, Utterance) and (found.speaker in speakers or letters(found.text) in texts)
            ):
                yield found


def with_readings(table: Table) -> Table:
    """With the romanisation that its sentences have in brackets as a column of its own."""
    if "roman" in table.columns or "text" not in table.columns:
        return table
    parted = [(line, row if isinstance(row, str) else _parted(row)) for line, row in table.rows]
    return replace(table, header=[*table.header, "roman"], rows=parted)


def _parted(row: Row) -> Row:
    sentence = row.get("text", "")
    if not row.get("locale", "nan").lower().startswith("nan") and row["locale"]:
        return row
    text, readings = _READING.sub("", sentence).strip(), _READING.findall(sentence)
    if readings and has_han(text):
        choices = [[each.strip() for each in regex.split("[|｜/]", reading)] for reading in readings]
        roman = "/".join(choices[0]) if len(choices) == 1 else " ".join(each[0] for each in choices)
        return row | {"text": text, "roman": roman if is_roman(roman) else ""}
    if row.get("locale") and not has_han(sentence) and is_roman(sentence):
        return row | {"text": "", "roman": text}
    return row


def _is_romanised(row: Row | str) -> bool:
    return isinstance(row, dict) and bool(row.get("roman")) and not row.get("text")


def _rows(tables: Iterable[Table]) -> Iterable[Row]:
    return (row for table in tables for _, row in table.rows if isinstance(row, dict))
