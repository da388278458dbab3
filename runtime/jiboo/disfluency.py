"""Takes repetitions and false starts out of what was heard, and keeps a verbatim line beside the clean one.

Hokkien doubles adjectives, verbs and nouns on purpose, but not its pronouns, prepositions or conjunctions.
So only a fragment that cannot stand alone, said again at once, is taken for a false start.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import regex

from jiboo.cue import Cue
from jiboo.hokkien import PRONOUNS
from jiboo.numerals import NUMERALS
from jiboo.recogniser import Word

LONGEST_FRAGMENT = 4  # words
RESTART_MS = 500  # after a longer pause it may be the next speaker who says the same
TURN_MS = 200  # and no speaker takes over sooner
CLAUSE_MS = 250
LONGEST_MS = 3000  # of one run of attempts, whose time goes to the character that is kept

_POINTERS = frozenset(["這", "彼", "這个", "彼个", "遮的", "遐的"])
# Each of these needs something after it.
_LINKS = frozenset("佇若就") | {
    *("因為", "所以", "但是", "毋過", "猶毋過", "可是", "不過", "而且", "雖然"),
    *("若是", "如果", "假使", "抑是", "閣再", "然後", "佇咧"),
}
# So do these, behind a subject. Alone they have other uses: 欲欲 is "about to", and 對對對 is "yes".
_AFTER_SUBJECT = _LINKS | {*"共對予佮欲莫敢嘛攏閣是咧真足誠較猶才都的", "想欲", "就是", "已經"}
_FILLERS = frozenset("啊欸呃嗯乎") | {"彼个", "這个"}
_HOUSEHOLD = regex.compile("[阮恁咱𪜶](兜|翁|某|囝|爸|母|老[爸母]|阿[爸母公媽])")
_INSISTENT = regex.compile(".[看講知聽想來去好]")  # 你看你看, 我知我知
_LOOKAHEAD = 3 * LONGEST_FRAGMENT + 2


class Cleaning:
    """For one recording: `words` goes before the layout, and `restored` after it."""

    def __init__(self) -> None:
        self._passed: deque[tuple[Word, list[Word]]] = deque()  # each word, and those dropped before it

    def words(self, heard: Iterable[Word]) -> Iterator[Word]:
        heard, ahead, dropped = iter(heard), list[Word](), list[Word]()
        before: Word | None = None
        while ahead := ahead + list(islice(heard, _LOOKAHEAD - len(ahead))):
            opens = before is None or _opens_clause(before, ahead[0])
            count = false_start(ahead, opens or bool(dropped))
            if count and (not dropped or ahead[count].start_ms - dropped[0].start_ms < LONGEST_MS):
                dropped, ahead = dropped + ahead[:count], ahead[count:]
                continue
            before = word = ahead.pop(0)
            if dropped:  # the cue still comes in with the voice
                first = replace(word.characters[0], start_ms=dropped[0].start_ms)
                word = replace(word, characters=(first, *word.characters[1:]), turn=dropped[0].turn)
            self._passed.append((word, dropped))
            dropped = []
            yield word

    def restored(self, cue: Cue) -> Cue:
        """To be called for every cue, in order."""
        words, left = [], len(cue.characters)
        while left > 0:
            words.append(self._passed.popleft())
            left -= len(words[-1][0].characters)
        if not any(dropped for _, dropped in words):
            return cue
        text = _put_back(cue.text, [(w.text, "".join(each.text for each in dropped)) for w, dropped in words])
        romans = [
            (word.roman.lstrip("-"), "".join(each.roman.lstrip("-") + " " for each in dropped))
            for word, dropped in words
        ]
        roman = _put_back(cue.roman[:1].lower() + cue.roman[1:], romans)
        return replace(cue, verbatim_text=text, verbatim_roman=roman[:1].upper() + roman[1:])


def _opens_clause(before: Word, word: Word) -> bool:
    is_apart = word.opens_turn or word.start_ms - before.end_ms >= CLAUSE_MS
    return is_apart or before.ends_clause or before.text in _LINKS


def _put_back(line: str, words: Sequence[tuple[str, str]]) -> str:
    done, at = "", 0
    for word, dropped in words:
        start = max(line.lower().find(word.lower(), at), at)
        done, at = done + line[at:start] + dropped + word, start + len(word)
    return done + line[at:]


def false_start(words: Sequence[Word], opens_clause: bool) -> int:
    """How many words at the start of `words` are only an attempt at what follows them."""
    for length in range(1, min(LONGEST_FRAGMENT, len(words) - 1) + 1):
        fragment = [word.text for word in words[:length]]
        text = "".join(fragment)
        for skip in (length, length + 1) if words[length].text in _FILLERS else (length,):
            if skip == len(words) or words[skip].text[0] != text[0]:
                continue
            again, pause_ms = _unbroken(words[skip:]), max(_pauses(words[: skip + 1]))
            after = "".join(again)[len(text) :]
            if not ("".join(again).startswith(text) and after) or pause_ms >= RESTART_MS:
                continue
            if length == 1 and _is_stumble(text, again, opens_clause):
                return skip
            if length > 1 and opens_clause and _is_restart(fragment, after, pause_ms):
                return skip
    return 0


def _pauses(words: Sequence[Word]) -> list[int]:
    """Another speaker counts as a long one."""
    return [
        max(after.start_ms - before.end_ms, RESTART_MS * after.opens_turn)
        for before, after in pairwise(words)
    ]


def _unbroken(words: Sequence[Word]) -> list[str]:
    """The words up to the next long pause."""
    count = next((at for at, pause_ms in enumerate(_pauses(words), 1) if pause_ms >= RESTART_MS), len(words))
    return [word.text for word in words[:count]]


def _is_stumble(word: str, again: Sequence[str], opens_clause: bool) -> bool:
    thrice = "".join(again).startswith(word * 2)
    if word in PRONOUNS or word in _POINTERS:
        # In 我問你你敢知, one ends a clause and the other starts the next.
        return opens_clause or thrice or _HOUSEHOLD.match("".join(again)) is not None
    if word in _LINKS:
        return len(word) > 1 or opens_clause or thrice
    if len(word) > 1:
        return opens_clause and word[0] in PRONOUNS and not thrice
    # A long word that was broken off. A short one may be a verb's object, as in 食食物.
    is_long = len(again[0]) > 2 and len(set(again[0])) == len(again[0])
    return opens_clause and is_long and word not in NUMERALS + "有"


def _is_restart(fragment: Sequence[str], after: str, pause_ms: int) -> bool:
    first, last, text = fragment[0], fragment[-1], "".join(fragment)
    if not (first[0] in PRONOUNS or first in _POINTERS or first in _LINKS) or len(set(text)) == 1:
        return False
    if last in _AFTER_SUBJECT or (last in PRONOUNS and fragment[-2] in _AFTER_SUBJECT):
        return True
    # What could stand alone may be emphasis, or the next speaker's, unless it runs straight on into more.
    runs_on = pause_ms < TURN_MS and len(after) > 1 and not after.startswith(first)
    return runs_on and not _INSISTENT.fullmatch(text)
