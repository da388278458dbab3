"""Takes repetitions and false starts out of what was heard, and keeps a verbatim line beside the clean one.

Hokkien doubles adjectives, verbs and nouns on purpose, but not its pronouns, prepositions or conjunctions.
So only a fragment that cannot stand alone, said again at once, is taken for a false start.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import regex

from jiboo.cue import Cue
from jiboo.recogniser import Word

LONGEST_FRAGMENT = 4  # words
RESTART_MS = 500  # after a longer pause it may be the next speaker who says the same
CLAUSE_MS = 250

_PRONOUNS = frozenset("我你伊阮恁咱𪜶")
_POINTERS = frozenset(["這", "彼", "這个", "彼个", "遮的", "遐的"])
# Each of these needs something after it. Words that are also verbs or nouns (共, 對, 予, 欲) are safe
# only behind a subject: 欲欲 is "about to".
_LINKS = frozenset(
    "因為 所以 但是 毋過 若是 如果 而且 雖然 猶毋過 可是 不過 閣再 然後 抑是 假使 佇 佇咧 若 就".split()  # noqa: SIM905
)
_AFTER_SUBJECT = _LINKS | frozenset(
    "共 對 予 佮 欲 想欲 敢 嘛 攏 閣 就是 是 咧 真 足 誠 較 已經 猶 才 都 的".split()
)  # noqa: SIM905
_FILLERS = frozenset("啊 欸 呃 嗯 乎 彼个 這个".split())  # noqa: SIM905
_HOUSEHOLD = regex.compile("[阮恁咱𪜶](兜|翁|某|囝|爸|母|老[爸母]|阿[爸母公媽])")
_LOOKAHEAD = 3 * LONGEST_FRAGMENT + 2


class Cleaning:
    """For one recording: `words` goes before the layout, and `restored` after it."""

    def __init__(self) -> None:
        self._passed: deque[tuple[Word, list[Word]]] = deque()  # each word, and those dropped before it

    def words(self, heard: Iterable[Word]) -> Iterator[Word]:
        heard, ahead, dropped = iter(heard), list[Word](), list[Word]()
        before: Word | None = None
        while ahead := ahead + list(islice(heard, _LOOKAHEAD - len(ahead))):
            opens = before is None or before.ends_clause or ahead[0].start_ms - before.end_ms >= CLAUSE_MS
            count = false_start(ahead, opens or before is None or before.text in _LINKS or bool(dropped))
            if count and (not dropped or ahead[count].start_ms - dropped[0].start_ms < 3000):
                dropped, ahead = dropped + ahead[:count], ahead[count:]
                continue
            before = word = ahead.pop(0)
            if dropped:  # the cue still comes in with the voice
                first = replace(word.characters[0], start_ms=dropped[0].start_ms)
                word = replace(word, characters=(first, *word.characters[1:]))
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


def _put_back(line: str, words: Sequence[tuple[str, str]]) -> str:
    done, at = "", 0
    for word, dropped in words:
        start = max(line.lower().find(word.lower(), at), at)
        done, at = done + line[at:start] + dropped + word, start + len(word)
    return done + line[at:]


def false_start(words: Sequence[Word], opens_clause: bool) -> int:
    """How many words at the start of `words` are only an attempt at what follows them."""
    for length in range(1, min(LONGEST_FRAGMENT, len(words) - 1) + 1):
        fragment = "".join(word.text for word in words[:length])
        for skip in (length, length + 1) if words[length].text in _FILLERS else (length,):
            again = _unbroken(words[skip:], len(fragment))
            if (
                again.startswith(fragment)
                and len(again) > len(fragment)
                and all(
                    b.start_ms - a.end_ms < RESTART_MS
                    for a, b in zip(words, words[1 : skip + 1], strict=False)
                )
                and not any(word.ends_clause for word in words[: length - 1])
                and _is_abandoned([word.text for word in words[:length]], again, opens_clause)
            ):
                return skip
    return 0


def _unbroken(words: Sequence[Word], least: int) -> str:
    """The text up to the next long pause: the repeat, and what it leads to."""
    text = ""
    for at, word in enumerate(words):
        if len(text) > least + 3 or (at and word.start_ms - words[at - 1].end_ms >= RESTART_MS):
            break
        text += word.text
    return text


def _is_abandoned(fragment: Sequence[str], again: str, opens_clause: bool) -> bool:
    first, last = fragment[0], fragment[-1]
    text = "".join(fragment)
    if len(fragment) == 1:
        thrice = again.startswith(first * 2)
        if first in _PRONOUNS or first in _POINTERS:
            # In 我問你你敢知, one ends a clause and the other starts the next.
            return opens_clause or thrice or _HOUSEHOLD.match(again) is not None
        if len(first) > 1 and first[0] in _PRONOUNS:
            return opens_clause and not thrice
        return first in _LINKS and (len(first) > 1 or opens_clause or thrice)
    has_subject = first[0] in _PRONOUNS or first in _POINTERS or first in _LINKS
    unfinished = last in _AFTER_SUBJECT or (last in _PRONOUNS and fragment[-2] in _AFTER_SUBJECT)
    return has_subject and unfinished and opens_clause and len(set(text)) > 1
