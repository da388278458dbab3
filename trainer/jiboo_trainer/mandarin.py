"""Mandarin in Hokkien's sound units, much as someone who grew up with Hokkien pronounces it."""

import opencc
from pypinyin import Style, lazy_pinyin
from pypinyin.contrib.tone_convert import to_finals_tone3, to_initials

from jiboo import syllabary
from jiboo.hokkien import HAN, Sound, pronounce

_INITIALS = "b=p p=ph m f=h d=t t=th n l g=k k=kh h j=ts q=tsh x=s zh=ts ch=tsh sh=s r=j z=ts c=tsh s"
# Pinyin's finals in full, with v for ü, and y for the vowel of zi and zhi.
_FINALS = """
    a o=oo e=o er=o ai ei=e ao=au ou=oo an en=un ang eng=ng ong y=u i ia io ie=e iao=iau iou=io ian in
    iang ing iong u ua uo=oo uai uei=ue uan uen=un uang ueng=ong v=i ve=ue van=ian vn=in
"""
SYLLABLES = {
    "initials": [each if "=" in each else f"{each}={each}" for each in _INITIALS.split()],
    "finals": [each if "=" in each else f"{each}={each}" for each in _FINALS.split()],
    "tones": ["1", "4", "3", "5", "2"],  # in the places of Hokkien's level, falling, low, short and rising
}
_ROMANISATION = syllabary.romanisation(SYLLABLES)
_SIMPLIFIED = opencc.OpenCC("t2s")  # which the dictionary's phrases are in


def roman(text: str) -> str:
    """One syllable for each Han character, and a comma for anything else."""
    marked = lazy_pinyin(_SIMPLIFIED.convert(text), Style.TONE, errors=lambda _: ",")
    return " ".join(map(_spelt, marked))


def _spelt(syllable: str) -> str:
    initial, final = to_initials(syllable), to_finals_tone3(syllable, neutral_tone_with_five=True)
    if final[:-1] == "i" and initial[:1] in tuple("zcsr"):
        final = "y" + final[-1]
    return initial + final if final else syllable


def sounds(text: str) -> list[Sound] | None:
    """None if it has digits or letters, whose reading is unknown."""
    if any(character.isalnum() and not HAN.match(character) for character in text):
        return None
    return pronounce(roman(text), _ROMANISATION) or None
