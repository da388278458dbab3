"""Whether a subtitle file is in Mandarin, told from its text alone, since its name may be anything."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from jiboo.hokkien import HAN

_OTHER_SCRIPT = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]")
_WORD = regex.compile(r"[\p{L}--\p{Han}]+", regex.V1)
# Everyday words of written Hokkien that are rare in Mandarin.
HOKKIEN_WORD = regex.compile(
    "[毋袂佇阮恁𪜶怹攏佮閣咧遮遐矣蹛揣囡啉睏予欲伊甲媠偌佗蹤跤𠢕喙厝濟爿暝捌嘛]"
    "|按呢|啥物|這馬|今仔|明仔|代誌|歹勢|[一這彼兩]个|真好|足[好大]|無法度|轉[去來]|食飯|^我共|^你共"
)


def unlike_mandarin(cues: Sequence[str]) -> str | None:
    """Why these cues, whose lines are parted by newlines, are not Mandarin subtitles; or None."""
    text = "\n".join(cues)
    han = len(HAN.findall(text))
    if not cues:
        return "has no cues"
    if han <= len(_WORD.findall(text)) / 2 or len(_OTHER_SCRIPT.findall(text)) > han / 2:
        return "is not in Mandarin"
    if _is_bilingual(cues):
        return "has Hokkien above Mandarin, like Jiboo's own output"
    if (
        sum(bool(HOKKIEN_WORD.search(cue)) for cue in cues) > len(cues) / 2
        and len(set(HOKKIEN_WORD.findall(text))) > 2
    ):
        return "is in Hokkien"
    return None


def _is_bilingual(cues: Sequence[str]) -> bool:
    """Two lines of Mandarin go on from each other. Ours say the same thing twice, the upper in Hokkien."""
    pairs = [lines for cue in cues if len(lines := cue.split("\n")) == 2]
    evidence = sum(_twice_said(upper, lower) for upper, lower in pairs)
    return len(pairs) >= len(cues) / 4 and evidence >= max(1, len(pairs) / 4)


def _twice_said(upper: str, lower: str) -> float:
    if len(HOKKIEN_WORD.findall(upper)) > len(HOKKIEN_WORD.findall(lower)):
        return 1
    alike = SequenceMatcher(None, HAN.findall(upper), HAN.findall(lower)).ratio()
    return 0.5 if alike >= 0.3 else 0
