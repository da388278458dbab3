"""Our own table: a row for each clip, or for each stretch of a longer recording."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from jiboo import atomic
from jiboo_trainer.corpora import rows
from jiboo_trainer.corpora.faults import Findings
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.tables import Row, Table

_MS = re.compile(r"(\d{1,12})(?:[.,](?!\d{3}$)\d+)?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")  # 1,250 may be a second and a quarter, or twenty minutes
_SECONDS = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,3}):)?(\d{1,9}(?:[.,]\d+)?)")


def read(table: Table, needed: Collection[str], part: str = "") -> Findings:
    cells = (row.get(edge, "") for _, row in table.rows if isinstance(row, dict) for edge in ("start", "end"))
    decimal_comma = any(
        "," in cell and _SECONDS.fullmatch(cell) and not _AMBIGUOUS.fullmatch(cell) for cell in cells
    )
    return rows.utterances(table, needed, part, times=partial(_times, decimal_comma=decimal_comma))


def write_table(path: Path, utterances: Sequence[Utterance], *further: str) -> None:
    """Of recordings that stay where they are. `further` columns are fields of theirs, such as "roman"."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(["audio", "start_ms", "end_ms", "speaker", "text", *further])
    for each in utterances:
        times = ("", "") if each.end_ms is None else (each.start_ms, each.end_ms)
        cells = (" ".join(getattr(each, column).split()) for column in ("text", *further))
        writer.writerow([each.audio.absolute(), *times, each.speaker, *cells])
    atomic.write_all({path: text.getvalue().encode(errors="backslashreplace")})


def _times(row: Row, decimal_comma: bool) -> tuple[int, int | None]:
    start_ms, end_ms = (_time(row, edge, decimal_comma) for edge in ("start", "end"))
    if (start_ms is None) != (end_ms is None):
        raise ValueError("has a start or an end, but not both")
    return start_ms or 0, end_ms


def _time(row: Row, edge: str, decimal_comma: bool) -> int | None:
    if cell := row.get(f"{edge}_ms"):
        if not (found := _MS.fullmatch(cell)):
            raise ValueError(f"its {edge}_ms is '{cell}'; write milliseconds as in 83250")
        return int(found[1])
    if not (cell := row.get(edge)):
        return None
    if not (found := _SECONDS.fullmatch(cell)) or (_AMBIGUOUS.fullmatch(cell) and not decimal_comma):
        raise ValueError(f"its {edge} is '{cell}'; write a time as in 83.25 or 0:01:23.25")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return round(((hours * 60 + minutes) * 60 + seconds) * 1000)
