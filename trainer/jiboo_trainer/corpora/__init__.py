"""Speech corpora in their usual forms, read as one list of utterances."""

from pathlib import Path

from jiboo_trainer.corpora import finding
from jiboo_trainer.corpora.audio import complete_refusal, read_audio, usable_audio
from jiboo_trainer.corpora.checks import checked
from jiboo_trainer.corpora.faults import TOLERANCE, Fault, Faults, Note
from jiboo_trainer.corpora.splits import Split, kept_apart, own_part, set_aside, split
from jiboo_trainer.corpora.utterance import MANDARIN, Utterance
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.tables import find_files

__all__ = [
    "MANDARIN",
    "TOLERANCE",
    "Faults",
    "Split",
    "Utterance",
    "complete_refusal",
    "kept_apart",
    "own_part",
    "read_audio",
    "read_corpus",
    "set_aside",
    "split",
    "usable_audio",
]


def read_corpus(
    data: Path, pattern: str, *needed: str, faults: Faults | None = None, tolerance: float = TOLERANCE
) -> list[Utterance]:
    """`needed` are of "text", "roman" and "translation". Without `faults`, any bad row is refused.

    For training: `faults = Faults()`, pass it to every `read_corpus` and to `SoundBank`, call
    `faults.settle(say, run / "bad-rows.txt")`, and keep the utterances that are in `bank.clips`.
    """
    corpus = str(data / pattern)
    try:
        found = list(checked(finding.read(find_files(data, pattern), needed), needed, corpus))
    except OSError as error:
        raise TrainingError(f"{error.filename or corpus}: cannot be read ({error.strerror})") from error
    good = [each for each in found if isinstance(each, Utterance)]
    bad = [each for each in found if isinstance(each, Fault)]
    notes = [each for each in found if isinstance(each, Note)]
    if not good and not bad:
        raise TrainingError.naming(notes[::-1] or [f"{corpus}: holds no table of clips and no episodes"])
    gathered = Faults() if faults is None else faults
    gathered.notes += notes
    gathered.register(corpus, good, bad, 0 if faults is None else tolerance)
    if faults is None:
        gathered.settle()
    return good
