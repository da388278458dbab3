"""Who is learnt from, and who is held out."""

import zlib
from collections import defaultdict
from pathlib import Path

from jiboo.recogniser import Floats
from jiboo_trainer.corpora import Faults, read_corpus, usable_audio

TABLES = "languages/*.tsv"


def part_of(speaker: str) -> str:
    """An eighth of the people are for tuning, and an eighth for the report."""
    return {0: "dev", 1: "test"}.get(zlib.crc32(speaker.encode()) % 8, "train")


def people(data: Path, part: str) -> list[list[Floats]]:
    """The clips of each."""
    faults, clips = Faults(), defaultdict(list)
    said = [each for each in read_corpus(data, TABLES, faults=faults) if part_of(each.speaker) == part]
    for utterance, clip in usable_audio(said, faults).items():
        clips[utterance.speaker].append(clip)
    return list(clips.values())
