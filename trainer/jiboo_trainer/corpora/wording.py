"""What of a text is spoken, and whether it is whole."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import regex

from jiboo.annotations.words import REMARK

_UNSPOKEN_LINE = regex.compile(r"[♪♫♬♩]|^(?:字幕|翻譯|校對|時間軸|聽打)\p{Han}{0,2}\s*[:：]|https?://|www\.")
_DASH = regex.compile(r"(?:^|(?<=\s))(?:[-－–‐](?!-)|>>|＞＞)\s*")
# 我講： and the like are speech.
_LABEL = regex.compile(r"^[-－–‐ ]*((?!.*?[講說問是想][:：])[\p{Han}A-Z]{1,4})[:：]\s*")
_RECURRING = 3
_SYLLABLE = regex.compile(r"(?V1)\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+")
_CONTROL = regex.compile(r"[\x00-\x08\x0e-\x1f]")
_LOST_HAN = regex.compile(r"^\?|\?(?=[\p{Han}?，。！？、])")
_LOST_LETTER = regex.compile(r"\?[\p{Latin}-]")


def syllables(text: str) -> int:
    """Too few for a language with long words, and so never a reason to refuse one."""
    return len(_SYLLABLE.findall(text))


def labels(lines: Iterable[str]) -> set[str]:
    """The names that open lines as 阿明： does. One that does not recur may be speech."""
    counts = Counter(found[1] for line in lines if (found := _LABEL.match(line)))
    return {name for name, count in counts.items() if count >= _RECURRING}


def spoken(lines: Iterable[str], names: set[str]) -> tuple[list[str], str]:
    """A cue's lines without descriptions, songs, credits and the marks of turns; and who is said to speak."""
    kept, speaker = [], ""
    for line in REMARK.sub(lambda found: "\n" * found[0].count("\n"), "\n".join(lines)).split("\n"):
        if (found := _LABEL.match(line)) and found[1] in names:
            speaker, line = speaker or found[1], line[found.end() :]
        if not _UNSPOKEN_LINE.search(line) and syllables(line):
            kept.append(" ".join(_DASH.sub("", line).lstrip(":： ").split()))
    return kept, speaker


def is_narrow(path: Path) -> bool:
    """Whether a file is in an encoding such as Big5, which lacks 𪜶, 个 and the tone marks."""
    with path.open("rb") as file:
        head = file.read(2**20)
    return b"\0" not in head and "\ufffd" in head.decode(errors="replace")[:-1]


def lost_characters(text: str, roman: str, narrow: bool) -> str | None:
    if "\ufffd" in text or "\ufffd" in roman:
        return "has \ufffd in place of a character that was lost"
    if _CONTROL.search(text):
        return "has a control character in its text"
    if narrow and (_LOST_HAN.search(text) or _LOST_LETTER.search(roman)):
        return "has ? in place of a character that the file's encoding lacks; save the original as UTF-8"
    return None
