"""Speech corpora in their usual forms, read as one list of utterances."""

from pathlib import Path

from jiboo_trainer.corpora.audio import read_audio
from jiboo_trainer.corpora.faults import TOLERANCE, Faults
from jiboo_trainer.corpora.splits import Split, split
from jiboo_trainer.corpora.utterance import MANDARIN, Utterance
from jiboo_trainer.tables import find_files, read_tables

__all__ = ["MANDARIN", "TOLERANCE", "Faults", "Split", "Utterance", "read_audio", "read_corpus", "split"]


def read_corpus(
    data: Path, pattern: str, *needed: str, faults: Faults | None = None, tolerance: float = TOLERANCE
) -> list[Utterance]:
    """`needed` are of "text", "roman" and "translation". Without `faults`, any bad row is refused.

    For training: `faults = Faults()`, pass it to every `read_corpus` and to `SoundBank`, call
    `faults.settle(say, run / "bad-rows.txt")`, and keep the utterances that are in `bank.clips`.
    """
    import csv

    found = []
    for path in find_files(data, pattern):
        with path.open(encoding="utf-8-sig") as file:
            header = next(csv.reader(file, delimiter="\t"))
        known = {"audio", *needed, *({"text", "roman", "translation"} & set(header))}
        for row in read_tables(path.parent, path.name, *known):
            zh = {MANDARIN: row["translation"]} if row.get("translation") else {}
            found.append(
                Utterance(Path(row["audio"]), 0, None, row.get("text", ""), row.get("roman", ""), zh)
            )
    return found
