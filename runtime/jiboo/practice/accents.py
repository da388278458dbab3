"""The other ways in which native speakers say a syllable."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product

from jiboo.ctc.speller import Speller
from jiboo.hokkien import Syllable, parse_syllable

# What an accent does to every word that has the sound.
_INITIALS = {"j": ("l",)}
_FINALS = {"iunn": ("ionn",), "ionn": ("iunn",), "o": ("oo",), "oh": ("ooh",), "enn": ("inn",)}
# What it does only to some words: 雞 is ke or kue, but 家 is never kue.
_BY_WORD = """
    e-ue eh-ueh i-u in-un inn-enn ng-uinn iong-iang iok-iak ing-ainn ing-an ing-uinn ui-ue uih-ueh ik-it
"""
_PAIRS = {frozenset(pair.split("-")) for pair in _BY_WORD.split()}
_LISTED = 0.1  # a dictionary's second reading has a greater chance than this, and one from other text less


class Accents:
    def __init__(self, speller: Speller) -> None:
        self._speller = speller

    def of_character(self, character: str, chosen: Syllable) -> list[Syllable]:
        """The readings of the chosen sense, the usual one first: 行 as kiânn is not also hâng.

        Senses that differ only in tone are too easily confused to be told apart.
        """
        readings = self._speller.readings(character)
        own = {token for token, syllable in readings if syllable == chosen}
        senses = {token for token, syllable in readings if syllable[:2] == chosen[:2]}
        ordered = sorted(readings, key=lambda reading: (reading[0] not in own, -readings[reading]))
        return _with_regular(syllable for token, syllable in ordered if token in senses)

    def of_syllable(self, usual: Syllable) -> list[Syllable]:
        """Tâi-lô does not say which word is meant, so it may vary as any word of that sound does."""
        return _with_regular([usual, *sorted(self._twins.get(usual, ()))])

    @cached_property
    def _twins(self) -> dict[Syllable, set[Syllable]]:
        lexicon = self._speller.lexicon
        chances: defaultdict[int, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        entries = (
            lexicon.entries.token.tolist(),
            lexicon.romans.tolist(),
            lexicon.entries.tones.sum(1).tolist(),
        )
        for token, roman, chance in zip(*entries, strict=True):
            chances[token][roman] += chance
        twins: defaultdict[Syllable, set[Syllable]] = defaultdict(set)
        for sense in chances.values():
            if len(sense) > 1:
                listed = [parse_syllable(roman) for roman, chance in sense.items() if chance > _LISTED]
                for a, b in product(filter(None, listed), repeat=2):
                    if a._replace(final=b.final) == b and {a.final, b.final} in _PAIRS:
                        twins[a].add(b)
        return twins


def _with_regular(readings: Iterable[Syllable]) -> list[Syllable]:
    return list(dict.fromkeys(each for reading in readings for each in _regular(reading)))


def _regular(syllable: Syllable) -> Iterator[Syllable]:
    initials = [syllable.initial, *_INITIALS.get(syllable.initial, ())]
    if syllable.initial == "j" and syllable.final.startswith("i"):  # around Taichung
        initials.append("g")
    for initial, final in product(initials, [syllable.final, *_FINALS.get(syllable.final, ())]):
        yield Syllable(initial, final, syllable.tone)
