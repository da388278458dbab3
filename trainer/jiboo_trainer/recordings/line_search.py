"""Where each line of an untimed transcript was said, by a letter model's emissions for a long recording.

It is forced alignment, a block at a time, with a state between lines that passes over speech that the
transcript lacks, and from which lines may be skipped. Scores are against the likeliest unit of each step.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from jiboo.letters.alphabet import BLANK
from jiboo.letters.forced import UNKNOWN_COST
from jiboo.letters.timing import LEAD_MS, TAIL_MS
from jiboo.recogniser import Floats
from jiboo.script_matching import best_before

MISHEARD_COST = 8.0  # the most for a step
UNWRITTEN_COST = 2.0  # the most for a step between lines at which a letter was heard
IDLE_COST = 4.0  # for each second of speech between lines, so that a weak model's lines still cover it
UNSAID_COST = 2.0  # for each letter of a line that is skipped
PAUSE_COST = 20.0  # for each second of a pause within a line

BLOCK_MS, LOOKAHEAD_MS = 90_000, 45_000
MOST_LETTERS = 4000  # that are searched for a block, which is twice what it can hold
LONGEST_PART = 200  # characters

_SENTENCE_END = regex.compile(r"(?<=[\p{STerm}--!][\p{Pe}\p{Pf}\"]*)\s+", regex.V1)
_BREAKS = [regex.compile(pattern) for pattern in (r"(?<=\p{Term})\s+", r"\s+", r"(?<=.)(?=\p{L})")]
_NEVER = np.float32(-1e9)


def parts(line: str) -> Iterator[str]:
    """Its sentences, halved until each is short enough to be heard at once."""
    for text in filter(None, _SENTENCE_END.split(line.strip())):
        gaps = next(filter(None, (list(gap.finditer(text)) for gap in _BREAKS)), [])
        if len(text) <= LONGEST_PART or not gaps:
            yield text
        else:
            cut = min(gaps, key=lambda gap: abs(gap.start() - len(text) / 2))
            yield from (*parts(text[: cut.start()]), *parts(text[cut.end() :]))


def place(
    spans: Sequence[tuple[int, Floats]], lines: Sequence[Sequence[int]], step_ms: float
) -> list[tuple[int, int] | None]:
    """Each span has its start and its log probabilities. Returns the times of each line that was said."""
    placed: list[tuple[int, int] | None] = [None] * len(lines)
    if not spans:
        return placed
    scores = np.concatenate([scores for _, scores in spans])
    times_ms = np.concatenate([start_ms + step_ms * np.arange(len(scores)) for start_ms, scores in spans])
    pauses_s = np.diff(times_ms, prepend=times_ms[0]) / 1000
    pauses_s[np.cumsum([len(scores) for _, scores in spans])[:-1]] += 0.4  # each span has silence of its own
    pauses_s -= step_ms / 1000
    waiting, at = [number for number, line in enumerate(lines) if line], 0
    block, reach = round(BLOCK_MS / step_ms), round((BLOCK_MS + LOOKAHEAD_MS) / step_ms)
    while waiting and at < len(scores):
        count = 1 + int(
            np.searchsorted(np.cumsum([len(lines[n]) for n in waiting[:MOST_LETTERS]]), MOST_LETTERS)
        )
        steps, is_last = slice(at, at + reach), at + reach >= len(scores)
        found = _search(scores[steps], pauses_s[steps], [lines[n] for n in waiting[:count]], step_ms, is_last)
        settled = {n: (first, last) for n, (first, last) in found.items() if is_last or first < block}
        for n, (first, last) in settled.items():
            start_ms, end_ms = times_ms[at + first] - LEAD_MS, times_ms[at + last] + step_ms + TAIL_MS
            placed[waiting[n]] = max(0, round(start_ms)), round(end_ms)
        if is_last:
            break
        at += max((last + 1 for _, last in settled.values()), default=block)
        waiting = waiting[max(settled, default=-1) + 1 :]
    return placed


def _search(
    log_probs: Floats,
    pauses_s: NDArray[np.float64],
    lines: Sequence[Sequence[int]],
    step_ms: float,
    is_last: bool,
) -> dict[int, tuple[int, int]]:
    """By its number, the steps of the first and last letter of each line that the path goes through whole."""
    units = np.maximum(log_probs - log_probs.max(axis=1, keepdims=True), -MISHEARD_COST)
    idle = np.maximum(units[:, BLANK], -UNWRITTEN_COST) - IDLE_COST * step_ms / 1000
    # Counted from the end, these are the state between lines, and any letter for one that the alphabet lacks.
    between = -2
    units = np.column_stack([units, idle, units[:, 1:].max(axis=1) - UNKNOWN_COST]).astype(np.float32)
    labels = np.full(2 * sum(map(len, lines)) + 1, BLANK)
    labels[1::2] = np.concatenate(lines)
    gates = 2 * np.cumsum([0, *map(len, lines)])
    labels[gates] = between
    inside = (labels != between).astype(np.float32)
    no_hop = np.where((labels[2:] == labels[:-2]) | (labels[1:-1] == between), _NEVER, 0).astype(np.float32)
    no_hop[::2] = _NEVER  # only a blank may be passed over

    best = np.full(len(labels), _NEVER)
    best[0] = 0
    moves = np.zeros((len(units), len(labels)), np.int8)
    skips = np.zeros((len(units), len(gates)), np.int32)
    for step, scores in enumerate(units):
        best[gates], skips[step] = best_before(best[gates], UNSAID_COST / 2 * gates)
        if pauses_s[step] > 0.1:
            best -= inside * np.float32(PAUSE_COST * pauses_s[step])
        new, hop = best.copy(), best[:-2] + no_hop
        moves[step, 1:] = best[:-1] > best[1:]
        np.maximum(best[1:], best[:-1], out=new[1:])
        moves[step, 2:][hop > new[2:]] = 2
        np.maximum(new[2:], hop, out=new[2:])
        best = new + scores[labels]

    if is_last:  # nothing is lost by leaving the rest unsaid, since the recording may stop short of the text
        best[inside > 0] += np.where(np.isin(np.flatnonzero(inside) + 1, gates), 0, _NEVER)
        best += np.float32(UNSAID_COST / 4) * np.arange(len(best), dtype=np.float32)
    state, path = int(best.argmax()), np.empty(len(units), np.int64)
    gate_at = {int(gate): number for number, gate in enumerate(gates)}
    for step in range(len(units) - 1, -1, -1):
        path[step] = state
        state -= int(moves[step, state])
        if state in gate_at:
            state = int(gates[skips[step, gate_at[state]]])
    firsts, lasts = np.searchsorted(path, gates[:-1] + 1), np.searchsorted(path, gates[1:]) - 1
    return {
        number: (int(first), int(last))
        for number, (first, last) in enumerate(zip(firsts, lasts, strict=True))
        if first <= last and path[last] == gates[number + 1] - 1
    }
