"""What can be mended in Whisper's text without the sound: broken characters, asides and the script."""

import unicodedata

import regex

from jiboo.picture.script import converter, is_everyday, traditional

# Special tokens, halves of characters, and writing systems that only a wandering decoder produces.
_DEBRIS = regex.compile(
    r"(?V1)<\|[^|]*\|>|<0x\w\w>|[\p{C}\p{So}--\s]"
    r"|[^\p{Han}\p{Latin}\p{Bopomofo}\p{Hiragana}\p{Katakana}\p{Common}\p{Inherited}]"
)
# Whisper learnt from subtitles, and so describes sounds: (音樂), [BLANK_AUDIO].
_ASIDE = regex.compile(r"[(（\[【][^()（）\[\]【】]*[)）\]】]|\*[^*]+\*")
_HOKKIEN_AS_IT_IS = "个庄厘涂"  # they look Simplified, but are the standard forms


def hokkien(text: str) -> str:
    """Only characters that no Traditional text has are converted: 台, 后 and 个 are Hokkien as they are."""
    text = _legible(text)
    if not any(map(_is_foreign_to_hokkien, text)):
        return text
    convert = converter("s2tw")
    converted = in_context if len(in_context := convert(text)) == len(text) else map(convert, text)
    return "".join(new if _is_foreign_to_hokkien(c) else c for c, new in zip(text, converted, strict=True))


def mandarin(text: str) -> str:
    """A line with nothing to show that it is Traditional, such as 然后, is taken to be Simplified."""
    text = _legible(text)
    if converter("t2s")(text) != text:
        return traditional([text])[0]
    return converter("s2tw")(text).replace("臺", "台")


def _legible(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _ASIDE.sub(" ", _DEBRIS.sub("", text))).split())


def _is_foreign_to_hokkien(character: str) -> bool:
    in_mainland_set = len(character.encode("gb2312", "ignore")) == 2
    return in_mainland_set and not is_everyday(character) and character not in _HOKKIEN_AS_IT_IS
