"""Building the table that turns a Mandarin guide into odds on Hokkien characters."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jiboo.ctc.guidance import clues
from jiboo_trainer.alignment import NULL, ibm1

_PAIR_EVIDENCE = 2.0  # the weighted count at which two neighbouring characters become a clue of their own
_SAME = 1.0  # the count with which every character is taken to translate as itself
_LEAST = 0.002


def write_guide_table(
    corpora: Sequence[tuple[Sequence[tuple[str, str]], float]], characters: Sequence[str], path: Path
) -> None:
    """From corpora of (Hokkien, Mandarin) lines, each with the weight of a line."""
    index = {character: number for number, character in enumerate(characters)}
    lines = [
        ([clue for clue, _ in clues(mandarin)], [index[c] for c in hokkien if c in index], weight)
        for pairs, weight in corpora
        for hokkien, mandarin in pairs
    ]
    lines += [([ord(character)], [number], _SAME) for character, number in index.items()]
    evidence: Counter[int] = Counter()
    frequency = np.zeros(len(characters))
    for found, written, weight in lines:
        for clue in found:
            evidence[clue] += weight  # type: ignore[assignment]
        np.add.at(frequency, written, weight)
    kept = sorted(clue for clue, count in evidence.items() if clue <= 0x10FFFF or count >= _PAIR_EVIDENCE)
    row = {clue: number for number, clue in enumerate(kept)}
    pairs = [([row[clue] for clue in found if clue in row], written) for found, written, _ in lines]
    source, target, probability = ibm1(pairs, [weight for _, _, weight in lines])
    cells = (source != NULL) & (probability >= _LEAST)
    odds = probability[cells] / (frequency / frequency.sum())[target[cells]]
    np.savez_compressed(
        path,
        clues=np.array(kept, np.int64),
        first=np.searchsorted(source[cells], np.arange(len(kept) + 1)).astype(np.int32),
        character=target[cells].astype(np.uint16),
        odds=odds.clip(max=np.finfo(np.float16).max).astype(np.float16),
    )
