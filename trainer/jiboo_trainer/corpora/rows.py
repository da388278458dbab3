"""The rows of any table of clips, as utterances."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from jiboo_trainer.corpora.faults import Fault, Findings
from jiboo_trainer.corpora.paths import Finder, lasting_name
from jiboo_trainer.corpora.utterance import MANDARIN, PARTS, Utterance
from jiboo_trainer.corpora.wording import is_narrow, lost_characters
from jiboo_trainer.tables import Row, Table

Times = Callable[[Row], tuple[int, int | None]]

_TRANSLATION = re.compile(r"translation(?:_([a-z]{2,3})(?:_[a-z]{2}|_hant|_hans|_latn)?)?")


def utterances(
    table: Table,
    needed: Collection[str],
    part: str = "",
    clips: Path | None = None,
    times: Times | None = None,
) -> Findings:
    """`clips` is the folder that the names count from, if it is not the table's own."""
    table.require("audio", *needed)
    finder, narrow = Finder(clips or table.path.parent), is_narrow(table.path)
    languages = {
        name: found[1] or MANDARIN for name in table.columns if (found := _TRANSLATION.fullmatch(name))
    }
    languages = dict(sorted(languages.items(), key=lambda column: column[0] == "translation"))
    for line, row in table.rows:
        origin = f"{table.path}, line {line}"
        try:
            if isinstance(row, str):
                raise ValueError(row)
            if not (name := row.get("audio")):
                raise ValueError("names no audio file")
            if not (audio := finder.find(name)):
                raise ValueError(f"no audio file '{name}'")
            start_ms, end_ms = times(row) if times else (0, None)
            text, roman = row.get("text", ""), row.get("roman", "")
            if cause := lost_characters(text, roman, narrow):
                raise ValueError(cause)
            if (split := row.get("split", "").lower()) and split not in PARTS:
                raise ValueError(f"its split is '{split}', not train, dev or test")
        except ValueError as error:
            yield Fault(origin, str(error))
            continue
        translations = {code: row[column] for column, code in languages.items() if row.get(column)}
        episode = row.get("episode") or (lasting_name(audio) if start_ms or end_ms else "")
        speaker = row.get("speaker", "")
        yield Utterance(
            audio,
            start_ms,
            end_ms,
            text,
            roman,
            translations,
            speaker,
            episode,
            origin,
            PARTS.get(split, part),
        )
