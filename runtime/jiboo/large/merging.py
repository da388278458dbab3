"""One Mandarin line from two that err differently.

Whisper knows the words that the languages share, and spells the rest by their sound. Our translation has
the words that only Hokkien uses, where the head heard them right.
"""

from collections.abc import Sequence

import numpy as np
import regex
from rapidfuzz.distance import Indel

from jiboo.ngram import START
from jiboo.translator import Translator

PAUSE = "，"
_LETTER = r"[[\p{L}\p{M}\p{N}]--\p{Han}]"
_PART = regex.compile(
    rf"(?V1)(\p{{Han}}|{_LETTER}+(?:(?:['’/:-]|(?<=\d)[.,](?=\d)){_LETTER}+)*%?|[·‧])"
    r"|(?<=\p{Han})\s+(?=\p{Han})|[，,。？?！!、…]+"
)
_TOUCHING = regex.compile(rf"(?V1)(?<={_LETTER})\0(?={_LETTER})")
_BEAM = 8
# For each character or pause that only one line has, against the Mandarin n-gram model's cost.
_GAIN = 1.0
_OWN_GAIN = 2.0  # for a character of ours instead, times the confidence of the Hokkien
_Paths = dict[int, tuple[float, tuple[str, ...]]]  # by the n-gram model's state: a score and a line


def parts(line: str) -> list[str]:
    """Characters, numbers, Latin words and pauses."""
    found = "\0".join(each or PAUSE for each in _PART.findall(line))
    return [part for part in found.strip(PAUSE + "\0").split("\0") if part]


def merged(ours: str, sure: Sequence[float], theirs: str, terms: str, translator: Translator) -> str:
    """`sure` has the confidence of each Hokkien character that `ours` was translated from.

    The characters of `terms`, which a glossary put in `ours`, stay.
    """
    own, other = parts(ours), parts(theirs)
    confidence = np.interp(np.linspace(0, 1, len(own) + 1), np.linspace(0, 1, len(sure)), sure).tolist()

    def choice(taken: Sequence[str], gain: float) -> tuple[Sequence[str], float]:
        return taken, sum(_GAIN if each == PAUSE else gain for each in taken)

    paths: _Paths = {START: (0.0, ())}
    own_at = other_at = 0
    for own_start, other_start, size in Indel.opcodes(own, other).as_matching_blocks():
        around = confidence[own_at : own_start + 1]
        choices = [
            choice(own[own_at:own_start], _OWN_GAIN * sum(around) / len(around)),
            choice(other[other_at:other_start], _GAIN),
        ]
        choices = choices[:1] if any(each in terms for each in own[own_at:own_start]) else choices
        own_at, other_at, longer = own_start + size, other_start + size, _Paths()
        for state, (total, path) in sorted(paths.items(), key=lambda item: -item[1][0])[:_BEAM]:
            for taken, gain in choices:
                added = (*taken, *own[own_start:own_at])
                fluency, after = translator.fluency(state, added if size else (*added, PAUSE))
                if after not in longer or total + gain + fluency > longer[after][0]:
                    longer[after] = total + gain + fluency, (*path, *added)
        paths = longer
    return _line(max(paths.values())[1])


def _line(chosen: Sequence[str]) -> str:
    line = _TOUCHING.sub(" ", "\0".join(chosen)).replace("\0", "")
    return regex.sub(f"{PAUSE}+", PAUSE, line).strip(PAUSE)
