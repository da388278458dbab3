"""Traditional and Simplified characters."""

from collections.abc import Callable, Sequence
from functools import cache

import regex

from jiboo.hokkien import HAN

_MO = regex.compile("(?<=[什甚怎這这那多要])么")  # 么 is also Traditional, in 老么
_SIMPLIFIED_SHARE = 0.08  # running Simplified text has about a quarter


@cache
def converter(name: str) -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC(name).convert
    return convert


def is_simplified(text: str) -> bool:
    han = HAN.findall(text)
    marked = sum(bool(c.encode("gb2312", "ignore")) and not is_everyday(c) for c in han)
    return marked > max(1, _SIMPLIFIED_SHARE * len(han))


def traditional(texts: Sequence[str]) -> list[str]:
    """Simplified subtitles are converted. In Traditional ones only strays are: 台, 里 and 后 stay."""
    taiwan = converter("s2tw")
    if is_simplified("".join(texts)):
        return [taiwan(text) for text in texts]
    mainland = converter("t2s")  # its phrases tell 頭髮 from 出發 only in text that is all Simplified
    japanese = converter("jp2t")  # the models know Japanese too, and now and then write 説 for 說

    def mended(text: str) -> str:
        converted = taiwan(mainland(text))
        in_context = converted if len(converted) == len(text) else map(taiwan, text)
        kept = [old if is_everyday(old) else new for old, new in zip(text, in_context, strict=True)]
        return "".join(c if c.encode("cp950", "ignore") else taiwan(japanese(c)) for c in kept)

    return [mended(_MO.sub("麼", text)) for text in texts]


def is_everyday(character: str) -> bool:
    """Big5's first level. Its second has rare characters that look like Simplified ones: 机, 体."""
    if character in "丰儿听坏夸帘并":  # in the first level, but now met only as Simplified
        return False
    return b"\xa4\x40" <= character.encode("cp950", "ignore") <= b"\xc6\x7e" or character in "裏"
