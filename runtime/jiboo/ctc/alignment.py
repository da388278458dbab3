"""When each syllable was said. CTC marks one instant in it; the speech detector's frames give the edges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo.features import FRAME_MS
from jiboo.recogniser import Floats

_PAUSE_FRAMES = 100 // FRAME_MS  # a shorter silence is the closure of a consonant
_CLAUSE_PAUSE_FRAMES = 160 // FRAME_MS
_LEAD_FRAMES = 200 // FRAME_MS  # the most that a syllable starts before its initial is marked
_TAIL_FRAMES = 700 // FRAME_MS  # and goes on after its final is


def silences(speech: Floats) -> NDArray[np.int64]:
    """[n, 2]: the first frame of each stretch without speech, and the frame after it."""
    return np.flatnonzero(np.diff(speech < 0, prepend=False, append=False)).reshape(-1, 2)


def pause_steps(speech: Floats) -> NDArray[np.bool_]:
    """The steps in the middle of each pause that is long enough to end a clause."""
    quiet = silences(speech)
    pauses = np.zeros(len(speech) // FRAMES_PER_STEP, np.bool_)
    pauses[quiet[quiet[:, 1] - quiet[:, 0] >= _CLAUSE_PAUSE_FRAMES].sum(axis=1) // (2 * FRAMES_PER_STEP)] = (
        True
    )
    return pauses


def syllable_frames(marks: Sequence[tuple[int, int]], speech: Floats) -> list[tuple[int, int]]:
    """The start and end frame of each syllable, from the steps of its initial and its final."""
    pauses = [
        (start, end)
        for start, end in silences(speech).tolist()
        if end - start >= _PAUSE_FRAMES or start == 0 or end == len(speech)
    ]
    initials = [initial * FRAMES_PER_STEP for initial, _ in marks]
    finals = [final * FRAMES_PER_STEP + FRAMES_PER_STEP // 2 for _, final in marks]
    starts, ends = [], []
    # Each gap lies between the finals of two syllables, since an initial may be marked in silence.
    for before, initial, final in zip([-1, *finals], [*initials, None], [*finals, len(speech)], strict=True):
        inside = [pause for pause in pauses if before < (pause[0] + pause[1]) // 2 < final]
        if initial is None:
            end = start = inside[0][0] if inside else len(speech)
        elif inside:
            end, start = inside[0][0], max(min(inside[-1][1], final - 1), initial - _LEAD_FRAMES)
        else:
            end = start = initial if before >= 0 else max(initial - _LEAD_FRAMES, 0)
        ends.append(min(max(end, before + 1), before + _TAIL_FRAMES))
        starts.append(max(start, ends[-1]) if before >= 0 else start)
    return list(zip(starts[:-1], ends[1:], strict=True))
