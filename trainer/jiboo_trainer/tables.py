"""Tables of clips and text, as scripts and spreadsheets save them."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from jiboo import listing, textfile
from jiboo_trainer.errors import TrainingError

Row = dict[str, str]

LARGEST_BYTES = 2**30  # millions of rows
# Each column with its other names. Where a table has several of them, the first is read.
_COLUMNS = {
    "audio": "audio file_name audio_filepath audio_path audio_file path filename file 音檔",
    "text": "text sentence transcription transcript hokkien 漢字 台語 臺語",
    "roman": "roman tâi_lô tailo tai_lo poj 台羅 臺羅 羅馬字",
    "translation": "translation mandarin translation_zh translation_zh_tw translation_zh_hant 華語",
    "speaker": "speaker speaker_id client_id",
    "episode": "episode episode_id",
    "start": "start start_time",
    "end": "end end_time",
}
_KNOWN = {name for names in _COLUMNS.values() for name in names.split()}
_OWN = "jiboo:"  # before the name of a text that comes with the trainer
_DELIMITERS = "\t,;|"
_MOST_TITLE_LINES = 20
_BREAK = re.compile(r"\s*\n\s*")


def find_files(data: Path, pattern: str) -> list[Path]:
    """Files and folders, in an order that is the same everywhere."""
    if pattern.startswith(_OWN):
        data, pattern = Path(__file__).parent / "texts", pattern.removeprefix(_OWN)
    path = data / Path(pattern.replace("\\", "/")).expanduser()
    found = [path] if path.exists() else listing.matches(path) or []
    if not found and "[" in pattern:  # a set of characters, since no name has the brackets
        folder = data if path.is_relative_to(data) and not Path(pattern).anchor else Path(path.anchor)
        found = list(folder.glob(str(path.relative_to(folder))))
    if not found:
        raise TrainingError(f"{path}: no such file; name the data folder with --data")
    return sorted(found)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def column_names(header: list[str]) -> list[str]:
    """Ours, whatever their case and spacing."""
    names = list(map(_plain, header))
    for column, others in _COLUMNS.items():
        first = next((other for other in others.split() if other in names), None)
        names = [column if name == first else name for name in names]
    return names


def tidied(cell: str) -> str:
    return unicodedata.normalize("NFC", _BREAK.sub(" ", cell) if "\n" in cell else cell).strip()


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[tuple[int, Row | str]]  # by line, the cells or why they cannot be read

    def has(self, *names: str) -> bool:
        """Whether its header has these very names, which tell one format from another."""
        return set(names) <= set(map(_plain, self.header))

    @cached_property
    def columns(self) -> list[str]:
        return column_names(self.header)

    @classmethod
    def open(cls, path: Path, known: Collection[str] = _KNOWN) -> Self:
        """The header is the line with the most of the `known` columns."""
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers", ".parquet"):
            raise TrainingError(f"{path}: is not a text table; save it as CSV in UTF-8")
        text = textfile.read(path, TrainingError, LARGEST_BYTES).text
        first, delimiter = _header(text, set(known))
        records = (record for record in _records(text, delimiter) if record[0] >= first and any(record[1]))
        _, header = next(records, (0, []))
        columns = column_names(header)
        for column in columns:
            if columns.count(column) > 1 and (column in _COLUMNS or column.startswith("translation_")):
                raise TrainingError(f"{path}, line {first}: two columns are named '{column}'")
        width = max((at for at, name in enumerate(header, 1) if name), default=0)
        surplus = "more cells than the header has" + f"; put text with '{delimiter}' in quotes" * (
            delimiter != "\t"
        )
        rows: list[tuple[int, Row | str]] = [
            (line, surplus if any(cells[width:]) else dict(zip(columns, cells, strict=False)))
            for line, cells in records
            if cells != header  # as in tables that were joined end to end
        ]
        return cls(path, header, rows)

    def require(self, *columns: str) -> None:
        if not self.rows:
            raise TrainingError(f"{self.path}: the table has no rows")
        if missing := [column for column in columns if column not in self.columns]:
            has = textfile.some([name[:30] for name in self.columns if name])
            raise TrainingError(f"{self.path}: no '{missing[0]}' column in its header, which has {has}")


def _header(text: str, names: set[str]) -> tuple[int, str]:
    """The line and the delimiter that give the most columns that we know, below any title."""

    def known(choice: tuple[int, str]) -> int:
        return len(names.intersection(column_names(tidied(lines[choice[0] - 1]).split(choice[1]))))

    lines = text[:100_000].split("\n")[:_MOST_TITLE_LINES]
    choices = [(number, delimiter) for number in range(1, len(lines) + 1) for delimiter in _DELIMITERS]
    return max(choices, key=known)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Spreadsheets quote whole cells, and any other quotation mark is text.

    The csv module cannot be told so: at a sentence that opens with one, it swallows the rows that follow.
    """
    end = re.escape(delimiter) + r"\n"
    inside = r'[^"\t]' if delimiter == "\t" else '[^"]'
    cell = re.compile(rf'(?: *"((?:{inside}|"")*+)" *|([^{end}]*))([{end}])')
    text += "\n"
    at, line = 0, 1
    while at < len(text):
        stop = text.index("\n", at) + 1
        if '"' in text[at:stop]:
            cells = []
            for found in cell.finditer(text, at):
                cells.append(found[2] if found[1] is None else found[1].replace('""', '"'))
                if found[3] == "\n":
                    stop = found.end()
                    break
        else:
            cells = text[at : stop - 1].split(delimiter)
        yield line, list(map(tidied, cells))
        at, line = stop, line + text.count("\n", at, stop)


def read_tables(data: Path, pattern: str, *columns: str) -> list[Row]:
    """These columns of every matching table of text, and any `roman` or `translation_xx` that it has."""
    rows, bad = [], []
    for table in map(Table.open, find_files(data, pattern)):
        table.require(*columns)
        kept = [*columns, *(name for name in table.columns if name.startswith(("roman", "translation_")))]
        for line, row in table.rows:
            if isinstance(row, str):
                bad.append(f"{table.path}, line {line}: {row}")
            else:
                rows.append({column: row.get(column, "") for column in kept})
    if bad:
        raise TrainingError.naming(bad)
    return rows
