"""Traditional and Simplified characters."""

from collections.abc import Sequence

import regex

from jiboo.hokkien import HAN

_MO = regex.compile("(?<=[什甚怎這这那多要])么")  # 么 is also Traditional, in 老么
_SIMPLIFIED_SHARE = 0.08  # running Simplified text has about a quarter


def is_simplified(text: str) -> bool:
    han = HAN.findall(text)
    marked = sum(bool(c.encode("gb2312", "ignore")) and not _is_everyday(c) for c in han)
    return marked > max(1, _SIMPLIFIED_SHARE * len(han))


def traditional(texts: Sequence[str]) -> list[str]:
    """Simplified subtitles are converted. In Traditional ones only strays are: 台, 里 and 后 stay."""
    from opencc import OpenCC

    taiwan = OpenCC("s2tw")
    if is_simplified("".join(texts)):
        return [taiwan.convert(text) for text in texts]
    mainland = OpenCC("t2s")  # its phrases tell 頭髮 from 出發 only in text that is all Simplified
    japanese = OpenCC("jp2t")  # the models know Japanese too, and now and then write 説 for 說

    def mended(text: str) -> str:
        converted = taiwan.convert(mainland.convert(text))
        in_context = converted if len(converted) == len(text) else map(taiwan.convert, text)
        kept = [old if _is_everyday(old) else new for old, new in zip(text, in_context, strict=True)]
        return "".join(
            c if c.encode("cp950", "ignore") else taiwan.convert(japanese.convert(c)) for c in kept
        )

    return [mended(_MO.sub("麼", text)) for text in texts]


def _is_everyday(character: str) -> bool:
    """Big5's first level. Its second has rare characters that look like Simplified ones: 机, 听, 体."""
    return b"\xa4\x40" <= character.encode("cp950", "ignore") <= b"\xc6\x7e" or character in "裏"
