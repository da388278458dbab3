"""Tables of clips and text: tab-separated UTF-8 with a header, and a row on each line."""

import csv
import re
import unicodedata
from pathlib import Path

from jiboo_trainer.errors import TrainingError

Row = dict[str, str]


def find_files(data: Path, pattern: str) -> list[Path]:
    folder = Path(Path(pattern).anchor) if Path(pattern).is_absolute() else data
    files = sorted(folder.glob(pattern.removeprefix(Path(pattern).anchor)))
    if not files:
        raise TrainingError(f"{data / pattern}: no such file; name the data folder with --data")
    return files


def read_tables(data: Path, pattern: str, *columns: str) -> list[Row]:
    """The rows of every matching table, with each `audio` resolved beside its table."""
    return [row for path in find_files(data, pattern) for row in _read(path, columns)]


def _unquoted(cell: str) -> str:
    """Spreadsheets quote whole cells. Any other quotation mark is text."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return quoted[1].replace('""', '"').strip() if quoted else cell.strip()


def _read(path: Path, columns: tuple[str, ...]) -> list[Row]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = list(enumerate(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE), 1))
    except UnicodeDecodeError as error:
        raise TrainingError(f"{path}: not UTF-8; save it as UTF-8") from error
    except (OSError, csv.Error) as error:
        raise TrainingError(f"{path}: {error}") from error
    lines = [(number, list(map(_unquoted, cells))) for number, cells in lines if "".join(cells).strip()]
    if len(lines) < 2:
        raise TrainingError(f"{path}: the table has no rows")
    header = [name.lower() for name in lines[0][1]]
    if missing := [column for column in columns if column not in header]:
        raise TrainingError(f"{path}: no '{missing[0]}' column in its tab-separated header")
    rows = []
    for number, cells in lines[1:]:
        if any(cells[len(header) :]):
            raise TrainingError(f"{path}, line {number}: more cells than the header has")
        given = dict(zip(header, cells, strict=False))
        row = {column: unicodedata.normalize("NFC", given.get(column, "")) for column in columns}
        if "audio" in columns:
            row["audio"] = str(path.parent / given.get("audio", ""))
            if not Path(row["audio"]).is_file():
                raise TrainingError(f"{path}, line {number}: no audio file '{given.get('audio', '')}'")
        rows.append(row)
    return rows
