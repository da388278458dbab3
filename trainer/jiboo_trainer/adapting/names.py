"""The names in subtitles: strings that recur far more often than a translator's Mandarin would have them."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import regex

from jiboo.hokkien import HAN, MANDARIN_ONLY
from jiboo.ngram import advance
from jiboo.translator import UNKNOWN
from jiboo_trainer.phrases import PhraseTable

# These stand beside names so often that they would seem part of them.
_GRAMMAR = "我你他您的了是在不也都就還又跟和給讓把被對向為找帶等叫說去來到要想會能有這那個啊呢啦喔嘛哦耶"
_LONGEST = 4
_NAME = regex.compile(rf"(?:(?![{_GRAMMAR}{''.join(sorted(MANDARIN_ONLY))}]){HAN.pattern}){{2,{_LONGEST}}}")
_FEWEST = 5
_SURPRISE = 6.5  # the logarithm of how many times more often than expected
_WHOLE, _CHANCE = 0.8, 0.1  # of a string's count: a longer one with more is the name, and with less is not
_MOST = 2000


def find_names(subtitles: Iterable[str], known: PhraseTable) -> dict[str, int]:
    """With their counts, the commonest first. Places and a series' own jargon are among them."""
    lines = list(dict.fromkeys(subtitles))
    counts = Counter(
        line[at : at + length]
        for line in lines
        for length in range(2, _LONGEST + 2)
        for at in range(len(line) - length + 1)
    )
    parts = {
        part
        for text, count in counts.items()
        if count >= _WHOLE * _FEWEST and text.isalpha()
        for part in (text[1:], text[:-1])
        if count >= _WHOLE * counts[part]
    }
    token = {character: number for number, character in enumerate(known.alphabet)}
    translated, total = {target for _, target in known.scores}, sum(map(len, lines))

    def surprise(text: str) -> float:
        odds, state = math.log(counts[text] / total), 0
        for character in text:
            cost, state = advance(known.model, state, token.get(character, UNKNOWN))
            odds -= cost
        return odds

    names: dict[str, int] = {}
    for text, count in counts.most_common():
        if count < _FEWEST or len(names) == _MOST:
            break
        pairs = [first + second for first, second in pairwise(text)]
        is_new = _NAME.fullmatch(text) and text not in parts and translated.isdisjoint(pairs)
        if is_new and surprise(text) >= _SURPRISE and all(count > _CHANCE * names.get(p, 0) for p in pairs):
            names[text] = count
    return names
