"""Phoneme perturbation: the sounds that other regions and younger speakers put in a syllable's place."""

from functools import cache

from jiboo.hokkien import FINALS, FIRST_FINAL, INITIALS, Sound

_INITIALS = {"j": "l g", "l": "j n", "g": "-", "b": "m", "ng": "g", "m": "b", "n": "l"}
_FINALS = """
    e-ue eh-ueh i-u in-un iong-iang iok-iak enn-inn iunn-ionn ng-uinn o-oo oh-ooh ian-ing in-ing it-ik
    am-an im-in ak-ah ap-at ue-ui
"""


@cache
def variants(sound: Sound) -> list[Sound]:
    """Each differs in its initial or in its final."""
    initial, final = INITIALS[sound.initial - 1], FINALS[sound.final - FIRST_FINAL]
    initials = [other.strip("-") for other in _INITIALS.get(initial, "").split()]
    pairs = [pair.split("-") for pair in _FINALS.split()]
    finals = [other for pair in pairs if final in pair for other in pair if other != final]
    return [sound._replace(initial=1 + INITIALS.index(other)) for other in initials] + [
        sound._replace(final=FIRST_FINAL + FINALS.index(other)) for other in finals
    ]
