"""Whether a subtitle file can be a guide, told from its text, since its name may be anything."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from jiboo.hokkien import HAN
from jiboo.languages import HOKKIEN, MANDARIN, UNKNOWN, Language
from jiboo.lines import has_han, has_words, is_roman
from jiboo.segmenting import is_chinese

_SAMPLE = 100  # cues
_OWN_SHARE = 0.1  # of the letters; fewer are a name or a quotation
_OTHER_SCRIPT = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]")
_WORD = regex.compile(r"[\p{L}--\p{Han}]+", regex.V1)
# Everyday words of written Hokkien that are rare in Mandarin.
HOKKIEN_WORD = regex.compile(
    "[毋袂佇阮恁𪜶怹攏佮閣咧遮遐矣蹛揣囡啉睏予欲伊甲媠偌佗蹤跤𠢕喙厝濟爿暝捌嘛]"
    "|按呢|啥物|這馬|今仔|明仔|代誌|歹勢|[一這彼兩]个|真好|足[好大]|無法度|轉[去來]|食飯|^我共|^你共"
)


def as_guide(cues: Sequence[str], spoken: Language, code: str = UNKNOWN) -> Language | str:
    """The language of these cues, or why they cannot be the second line. `code` is what they are labelled."""
    if spoken.is_hokkien or not cues:
        return unlike_mandarin(cues) or MANDARIN
    from jiboo.language_codes import are_one, language_of, letters_by_script, owner_of

    text = "\n".join(cues[:: 1 + len(cues) // _SAMPLE])
    language, letters = language_of(text, code), letters_by_script(text)
    own = sum(count for script, count in letters.items() if are_one(owner_of(script), spoken.code))
    if are_one(language.code, spoken.code) or own > _OWN_SHARE * letters.total():
        return f"has {spoken.name}, the language that is spoken"
    return language


def spoken_in(lines: Sequence[str], stem: str) -> Language:
    """Of a subtitle file that is not ours. It is Hokkien or Mandarin, unless it plainly is neither."""
    sample = lines[:: 1 + len(lines) // _SAMPLE]
    text, tags = "\n".join(sample), stem.lower().replace("-", ".").split(".")[1:]
    if (
        "nan" in tags
        or not has_words(text)
        or (is_chinese(text) and 4 * sum(map(has_han, sample)) >= len(sample))
    ):
        return HOKKIEN
    from jiboo.language_codes import in_name, language_of

    code = in_name(stem)
    is_tailo = code == UNKNOWN and 2 * sum(map(is_roman, sample)) > len(sample)
    return HOKKIEN if is_tailo else language_of(text, code)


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
