"""The best way to cut a guide into pieces and lay them, in order, along the video.

A Viterbi search goes through the cues with a state for each offset. A cue continues a piece, starts one
at a price, or is passed over. A piece may start only after the one before has ended in the video.
"""

import math

import numpy as np

from jiboo.retiming.evidence import LONGEST_STEPS, STEP_MS, Evidence, Piece

# How far the breaks may take a cue beyond what the lengths of the guide and the video account for.
# A limit makes the work grow with the length of the programme, and not with its square.
REACH_STEPS = 30 * 60_000 // STEP_MS
LEAST_PRICE = 13.0

_PATH = np.dtype([("score", "f4"), ("first", "i4"), ("stop", "i4"), ("end", "i4"), ("offset", "i8")])


def search(evidence: Evidence, cues: range, places: range) -> tuple[float, list[Piece]]:
    """The pieces of these cues, which start at these steps, and their score: 0 if none is worth its price."""
    if not cues or not places:
        return 0.0, []
    # Times count from the first cue and the first place, so that a guide may start at any timecode.
    origin, room = int(evidence.starts[cues[0]]), len(places)
    starts, held = (evidence.starts[cues] - origin).tolist(), evidence.held[cues].tolist()
    spare = room - starts[-1]
    lowest, highest = min(0, spare) - REACH_STEPS, max(0, spare) + REACH_STEPS
    # Chance alone gives a piece that scores about the logarithm of the number of beginnings tried.
    price = np.float32(max(LEAST_PRICE, math.log(len(cues) * min(room, highest - lowest)) + 3))

    # Cues further apart than there is room for have no offset in common, so a stray time costs no memory.
    closed_up = np.cumsum(np.diff(starts, prepend=0).clip(max=room))
    bases = (closed_up[-1] - closed_up).tolist()  # the state in which each cue is at the first place
    going = np.full(bases[0] + room, -np.inf, np.float32)  # the best path whose last piece has each offset
    began = np.zeros(len(going), np.int32)  # and the first cue of that piece
    ended = np.zeros(room + LONGEST_STEPS, np.float32)  # the best path that is over by each step
    known = 1  # how much of `ended` is up to date
    records = [np.empty(0, _PATH)]  # each path that was ever one of those

    for number, cue in enumerate(cues):
        first, last = max(0, starts[number] + lowest), min(room, starts[number] + highest)
        ended[known : last + LONGEST_STEPS] = ended[known - 1]
        known = last + LONGEST_STEPS
        states = slice(bases[number] + first, bases[number] + last)
        scores, anew = going[states], ended[first:last] - price
        np.maximum(began[states], (anew > scores) * np.int32(cue), out=began[states])
        np.maximum(scores, anew, out=scores)
        scores += evidence.scores(cue, places.start + first, places.start + last)

        over = ended[first + held[number] : known]
        better = np.flatnonzero(scores > over[: len(scores)])
        if len(better):
            better = better[scores[better] >= np.maximum.accumulate(scores[better])]
            later = over[better[0] :]
            np.maximum(later, scores[better].repeat(np.diff(better, append=len(over))), out=later)
            record = np.empty(len(better), _PATH)
            record["score"], record["first"], record["stop"] = scores[better], began[states][better], cue + 1
            record["end"], record["offset"] = first + better + held[number], first + better - starts[number]
            records.append(record)

    paths = np.concatenate(records)
    total, pieces = float(paths["score"].max(initial=0)), []
    while len(paths):
        _, first, stop, _, offset = paths[paths["score"].argmax()].tolist()
        pieces.append(Piece(first, stop, (places.start + offset - origin) * STEP_MS))
        paths = paths[(paths["stop"] <= first) & (paths["end"] <= starts[first - cues.start] + offset)]
    return total, pieces[::-1]
