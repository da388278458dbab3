"""Building the table that turns a Mandarin guide into odds on Hokkien characters."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jiboo.ctc.guidance import clues
from jiboo_trainer.alignment import NULL, ibm1

_PAIR_EVIDENCE = 2.0  # the weighted count at which two neighbouring characters become a clue of their own
_SAME = 1.0  # the count with which every character is taken to translate as itself
_LEAST = 0.002
_HALF_TRUST = 10.0  # the count of a clue at which new lines have as much say in it as the table had

Corpora = Sequence[tuple[Sequence[tuple[str, str]], float]]
Arrays = dict[str, NDArray[Any]]


def write_guide_table(corpora: Corpora, characters: Sequence[str], path: Path) -> None:
    """From corpora of (Hokkien, Mandarin) lines, each with the weight of a line."""
    np.savez_compressed(path, allow_pickle=False, **_learnt(corpora, characters)[0])


def update_guide_table(
    table: Path, corpora: Corpora, characters: Sequence[str], share: float, path: Path
) -> None:
    """The more often a clue is in the new lines, the more of its odds come from them, up to `share`."""
    new, evidence = _learnt(corpora, characters)
    with np.load(table) as arrays:
        old_clue, old_character, old_odds = _cells(arrays)
    new_clue, new_character, new_odds = _cells(new)
    kept = np.union1d(old_clue, new_clue)
    counts = np.array([evidence[clue] for clue in kept.tolist()])
    trust = np.where(np.isin(kept, old_clue), share * counts / (counts + _HALF_TRUST), 1)
    old_row, new_row = np.searchsorted(kept, old_clue), np.searchsorted(kept, new_clue)
    places = np.concatenate([old_row, new_row]) << 16 | np.concatenate([old_character, new_character])
    cells, place = np.unique(places, return_inverse=True)
    odds = np.bincount(place, np.concatenate([old_odds * (1 - trust[old_row]), new_odds * trust[new_row]]))
    np.savez_compressed(path, allow_pickle=False, **_stored(kept, cells >> 16, cells & 0xFFFF, odds))


def _cells(arrays: Mapping[str, NDArray[Any]]) -> tuple[NDArray[Any], ...]:
    return np.repeat(arrays["clues"], np.diff(arrays["first"])), arrays["character"], arrays["odds"]


def _learnt(corpora: Corpora, characters: Sequence[str]) -> tuple[Arrays, Counter[int]]:
    """The table, and the weighted count of each clue."""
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
    return _stored(np.array(kept, np.int64), source[cells], target[cells], odds), evidence


def _stored(kept: NDArray[Any], row: NDArray[Any], character: NDArray[Any], odds: NDArray[Any]) -> Arrays:
    return {
        "clues": kept,
        "first": np.searchsorted(row, np.arange(len(kept) + 1)).astype(np.int32),
        "character": character.astype(np.uint16),
        "odds": odds.clip(max=np.finfo(np.float16).max).astype(np.float16),
    }
