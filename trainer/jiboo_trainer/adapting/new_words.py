"""A pack's lexicon with more characters and words. Those that it had keep their numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from pypinyin import Style, lazy_pinyin

from jiboo.ctc.lexicon import LONGEST_WORD, Lexicon
from jiboo.hokkien import UNITS

_GUESSES = 3  # readings for a character
_NAME_SCORE = -10.0  # the log probability of a fairly common word


def add_characters(lexicon: Path, texts: Iterable[str], path: Path) -> None:
    """Characters that sound alike in Mandarin mostly do in Hokkien, so a new one is read like those."""
    known = Lexicon(lexicon)
    with np.load(lexicon) as stored:
        arrays = dict(stored)
    wanted = sorted({character for text in texts for character in text if not known.entries_of(character)})
    alike = defaultdict(list)
    for character in known.characters if wanted else ():
        alike[_pinyin(character)].append(character)
        alike[_pinyin(character)[:-1]].append(character)
    characters, token = list(known.characters), int(known.entries.token.max())
    added: list[tuple[int, int, int, float]] = []  # the entry that it copies, token, character and share
    for character in wanted:
        like = alike.get(_pinyin(character)) or alike.get(_pinyin(character)[:-1], [])
        if guesses := _guessed(known, like):
            token += 1
            added += [(entry, token, len(characters), share) for entry, share in guesses]
            characters.append(character)
    if added:
        entry, tokens, numbers, shares = map(np.array, zip(*added, strict=True))
        sounds = np.repeat(np.arange(UNITS * UNITS), np.diff(arrays["first"]))
        sounds = np.concatenate([sounds, sounds[entry]])
        order = np.argsort(sounds, kind="stable")
        tones, romans = arrays["tones"][entry] * shares[:, None], arrays["romans"][entry]
        for name, new in {"token": tokens, "character": numbers, "tones": tones, "romans": romans}.items():
            arrays[name] = np.concatenate([arrays[name], new.astype(arrays[name].dtype)])[order]
        arrays["first"] = np.searchsorted(sounds[order], np.arange(UNITS * UNITS + 1)).astype(np.int32)
        arrays["characters"] = np.array(characters)
    np.savez_compressed(path, allow_pickle=False, **arrays)


def _pinyin(character: str) -> str:
    return str(lazy_pinyin(character, Style.TONE3, neutral_tone_with_five=True)[0])


def _guessed(lexicon: Lexicon, alike: Sequence[str]) -> list[tuple[int, float]]:
    """The entries of their commonest readings, each with its reading's share."""
    votes, entries = Counter[str](), dict[str, list[int]]()
    for character in alike:
        own = defaultdict(list)
        for entry in lexicon.entries_of(character):
            own[lexicon.spelling(entry)].append(entry)
        for (_, roman), found in own.items():
            if lexicon.entries.tones[found].sum() > 0.5:  # a usual reading, and not a regional one
                votes[roman] += 1
                entries.setdefault(roman, found)
    best = votes.most_common(_GUESSES)
    total = sum(count for _, count in best)
    return [(entry, count / total) for roman, count in best for entry in entries[roman]]


def add_words(lexicon: Path, words: Iterable[Sequence[int]]) -> None:
    """Each is its tokens. It is then spelt as one word, and no cue ends inside it."""
    with np.load(lexicon) as stored:
        arrays = dict(stored)
    spelt = arrays["words"].tobytes().decode("utf-16-le").split("\0")
    scores: Mapping[str, np.ndarray] = dict(zip(spelt, arrays["word_scores"], strict=True))
    score = np.array([[_NAME_SCORE] * 2, [2 * _NAME_SCORE] * 2])
    new = {"".join(map(chr, word)): score for word in words if 1 < len(word) <= LONGEST_WORD}
    scores = {**new, **scores}
    arrays["words"] = np.frombuffer("\0".join(scores).encode("utf-16-le"), np.uint8)
    arrays["word_scores"] = np.array(list(scores.values()), np.float16)
    np.savez_compressed(lexicon, allow_pickle=False, **arrays)
