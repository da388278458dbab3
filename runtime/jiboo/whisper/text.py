"""What can be mended in Whisper's text without the sound: broken characters, asides and the script."""

import unicodedata
from collections.abc import Callable, Iterator

import regex

from jiboo.hokkien import HAN
from jiboo.picture.script import converter, is_everyday, traditional

# Special tokens, halves of characters, and writing systems that only a wandering decoder produces.
_DEBRIS = regex.compile(
    r"(?V1)<\|[^|]*\|>|<0x\w\w>|[\p{C}\p{So}--\s]"
    r"|[^\p{Han}\p{Latin}\p{Bopomofo}\p{Hiragana}\p{Katakana}\p{Common}\p{Inherited}]"
)
_ANY_DEBRIS = regex.compile(r"(?V1)<\|[^|]*\|>|<0x\w\w>|[\p{Cc}\p{Co}\p{Cs}\ufffd♩-♬--\s]")
# Whisper learnt from subtitles, and so describes sounds: (音樂), [BLANK_AUDIO].
_ASIDE = regex.compile(r"[(（\[【][^()（）\[\]【】]*[)）\]】]|\*[^*]+\*")
# Traditional characters that Simplified text also uses for others. Surnames, such as 范 and 余, are left out.
_TWO_FACED = "后里么几干只面"


def hokkien(text: str, is_known: Callable[[str], object]) -> str:
    """Only Simplified characters that the lexicon lacks are converted: 个, 台 and 糍 are good Hokkien."""
    return _converted(_legible(text), lambda character: _is_simplified(character) and not is_known(character))


def mandarin(text: str) -> str:
    """A short line may not show which script it is in, as 然后 does not; then its phrases decide."""
    text = _legible(text)
    is_simplified = any(map(_is_simplified, text))
    if converter("t2s")(text) != text:
        mended = traditional([text])[0]
        return _converted(mended, _TWO_FACED.__contains__) if is_simplified else mended
    if is_simplified:
        return _converted(text, lambda character: character not in "台了")  # as Taiwan's subtitles have them
    return _converted(text, _TWO_FACED.__contains__)


def unspoken(text: str) -> Iterator[tuple[int, int]]:
    """Where a text in any script has debris or an aside."""
    return (found.span() for pattern in (_ANY_DEBRIS, _ASIDE) for found in pattern.finditer(text))


def _legible(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _ASIDE.sub(" ", _DEBRIS.sub("", text))).split())


def _is_simplified(character: str) -> bool:
    in_mainland_set = HAN.match(character) and character.encode("gb2312", "ignore")
    return bool(in_mainland_set) and not is_everyday(character) and converter("s2tw")(character) != character


def _converted(text: str, is_wanted: Callable[[str], bool]) -> str:
    if not any(map(is_wanted, text)):
        return text
    convert = converter("s2tw")
    converted = in_context if len(in_context := convert(text)) == len(text) else map(convert, text)
    return "".join(new if is_wanted(old) else old for old, new in zip(text, converted, strict=True))
