"""Our own table: a row for each clip, or for each stretch of a longer recording."""

import re
from collections.abc import Collection

from jiboo_trainer.corpora import rows
from jiboo_trainer.corpora.faults import Findings
from jiboo_trainer.tables import Row, Table

_MS = re.compile(r"(\d{1,12})(?:[.,](?!\d{3}$)\d+)?")
# 1,250 may be a second and a quarter or twenty minutes, but 0:01,250 is plain.
_SECONDS = re.compile(r"(?![1-9]\d{0,2},\d{3}$)(?:(?:(\d{1,3}):)?(\d{1,3}):)?(\d{1,9}(?:[.,]\d+)?)")


def read(table: Table, needed: Collection[str], part: str = "") -> Findings:
    return rows.utterances(table, needed, part, times=_times)


def _times(row: Row) -> tuple[int, int | None]:
    start_ms, end_ms = _time(row, "start"), _time(row, "end")
    if (start_ms is None) != (end_ms is None):
        raise ValueError("has a start or an end, but not both")
    return start_ms or 0, end_ms


def _time(row: Row, edge: str) -> int | None:
    if cell := row.get(f"{edge}_ms"):
        if not (found := _MS.fullmatch(cell)):
            raise ValueError(f"its {edge}_ms is '{cell}'; write milliseconds as in 83250")
        return int(found[1])
    if not (cell := row.get(edge)):
        return None
    if not (found := _SECONDS.fullmatch(cell)):
        raise ValueError(f"its {edge} is '{cell}'; write a time as in 83.25 or 0:01:23.25")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return round(((hours * 60 + minutes) * 60 + seconds) * 1000)
