"""Numbers as they are said in Hokkien."""

from collections.abc import Iterable, Iterator

import regex

from jiboo.recogniser import Word

DIGITS = "空一二三四五六七八九"
NUMERALS = DIGITS + "零兩十廿百千萬億"
BESIDE_NUMERALS = "點分之趴"  # said for the marks in 3.5, 1/2 and 50%

_NUMBER = regex.compile(rf"(?:第|百分之)?[{NUMERALS}]+(?:(?:點|分之)[{NUMERALS}]+)?")
_OPEN_NUMBER = regex.compile(rf"第|百分之|{_NUMBER.pattern}")
_LONGEST = 12  # characters: any telephone number or sum, and still a line with room to spare
_PAUSE_MS = 400  # longer, and the speaker is counting


def spoken(digits: str) -> set[str]:
    """Digit by digit, as in a year or a telephone number, and as a quantity."""
    ways = {"".join(DIGITS[int(digit)] for digit in digits)}
    if len(digits) <= 8 and int(digits[0]):
        quantity = regex.sub("^一(?=十)", "", _quantity(int(digits)))
        ways.add(regex.sub("(?<!十)二(?=[百千萬])|^二$", "兩", quantity))
    return ways


def _quantity(number: int) -> str:
    for unit, name in (10_000, "萬"), (1000, "千"), (100, "百"), (10, "十"):
        if number >= unit:
            count, rest = divmod(number, unit)
            return (
                _quantity(count) + name + "空" * (0 < rest < unit // 10) + (_quantity(rest) if rest else "")
            )
    return DIGITS[number]


def whole(words: Iterable[Word]) -> Iterator[Word]:
    """The words with each number as one, so that no cue can end inside it."""
    held: list[Word] = []
    for word in words:
        if held and not _continues(held, word):
            yield from _joined(held)
            held = []
        held.append(word)
    yield from _joined(held)


def _continues(held: list[Word], word: Word) -> bool:
    number = "".join(each.text for each in held)
    return (
        word.start_ms - held[-1].end_ms < _PAUSE_MS
        and not (held[-1].ends_line or word.opens_turn)
        and len(number + word.text) <= _LONGEST
        and _OPEN_NUMBER.fullmatch(number + word.text[0], partial=True) is not None
    )


def _joined(held: list[Word]) -> Iterator[Word]:
    if held:
        number, *rest = held
        for word in rest:
            number = number.joined(word, " " * (word.roman[:1] not in ("", "-")))
        yield number
