"""A table for spreadsheets and edit suites: a row for each cue, with timecodes where there is a picture."""

import csv
import io
from typing import TYPE_CHECKING

from jiboo.captions import FIELDS
from jiboo.rendering import HOKKIEN
from jiboo.timecode import timestamp

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.document import Document

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def render(document: "Document", view: "View") -> str:
    start = document.timecode
    table = io.StringIO()
    table.write("\ufeff")  # without it, Excel reads the file as Big5
    writer = csv.writer(table)
    texts = [FIELDS[kind] for kind in view.lines]
    has_speakers = any(caption.speaker for caption in view.captions(document))
    last = ["confidence", "needs_review", *["speaker"] * has_speakers]
    writer.writerow(["id", "start", "end", "start_ms", "end_ms", *texts, *last])
    for caption in view.captions(document):
        cue, times = caption.entry.cue, (caption.start_ms, caption.end_ms)
        cells = {kind: caption.text_of(kind) for kind in view.lines}
        if HOKKIEN in cells and cue.is_own_translation:  # a column has what a screen would not repeat
            cells[HOKKIEN] = view.text(cue, HOKKIEN)
        writer.writerow(
            [
                caption.entry.id,
                *(start.after(ms) if start else timestamp(ms) for ms in times),
                *times,
                *map(_as_text, cells.values()),
                f"{cue.confidence:.2f}",
                "yes" if caption.entry.needs_review else "no",
                *[_as_text(caption.speaker)] * has_speakers,
            ]
        )
    return table.getvalue()


def _as_text(cell: str) -> str:
    return "'" + cell if cell.startswith(_FORMULA_STARTS) else cell
