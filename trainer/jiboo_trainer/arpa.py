"""Reads an ARPA file, as KenLM and SRILM write it, a block of lines at a time."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.letters.language_model import UNKNOWN
from jiboo.ngram import BOUNDARY, Ngram
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.kneser_ney import Grams

MOST_NGRAMS = 200_000_000
_BLOCK = 2**21
_NEVER = -99.0  # the format's own logarithm of zero
_OPENS, _CLOSES = -1, BOUNDARY  # <s> is told apart from </s> only while reading
_DATA = re.compile(rb"^(?:\xef\xbb\xbf)?\\data\\\s*^((?:ngram +\d+ *= *\d+\s+)+)(?=\\1-grams:)", re.MULTILINE)
_HEADING = re.compile(rb"\n\\(?:(\d+)-grams:|end\\)[ \t\r]*(?=\n)")
_KENLM_BINARY = b"mmap lm "


class Arpa(NamedTuple):
    words: list[str]  # after the boundary and the unknown word
    model: Ngram


def is_arpa(path: Path) -> bool:
    with ExitStack() as stack:
        try:
            head = _opened(path, stack).read(2**16)
        except (OSError, EOFError, zlib.error):
            return path.suffix == ".gz"
    named = {".arpa", ".gz", ".bin", ".binary", ".klm"}.intersection(path.suffixes)
    return bool(named or _DATA.search(head) or head.startswith(_KENLM_BINARY))


def read(path: Path) -> Arpa:
    try:
        with ExitStack() as stack:
            return _read(_opened(path, stack))
    except (OSError, EOFError, zlib.error) as error:
        raise TrainingError(f"{path}: cannot be read ({getattr(error, 'strerror', 0) or error})") from error
    except UnicodeDecodeError as error:
        raise TrainingError(f"{path}: its words are not in UTF-8") from error
    except ValueError as error:
        raise TrainingError(f"{path}: {error}") from error


def _opened(path: Path, stack: ExitStack) -> io.BufferedIOBase:
    file = stack.enter_context(path.open("rb"))
    return stack.enter_context(gzip.open(file)) if file.peek(2).startswith(b"\x1f\x8b") else file


def _read(file: io.BufferedIOBase) -> Arpa:
    head = file.read(_BLOCK)
    if head.startswith(_KENLM_BINARY):
        raise ValueError("is in KenLM's binary form; give the ARPA file that it was built from")
    if not (data := _DATA.search(head)):
        raise ValueError("is no ARPA file in UTF-8: it does not start with \\data\\ and its counts")
    promised = [int(count) for count in re.findall(rb"= *(\d+)", data[1])]
    if sum(promised) > MOST_NGRAMS:
        raise ValueError(f"has over {MOST_NGRAMS:,} n-grams; prune it, as with lmplz --prune")
    trie, found = _Trie(), [0] * len(promised)
    for length, block in _blocks(head[data.end() :], file):
        if not trie.length <= length <= min(trie.length + 1, len(promised)):
            raise ValueError(f"its {length}-grams are out of place")
        if length > trie.length:
            trie.close_level()
        found[length - 1] += trie.add(block)
    for length, (count, expected) in enumerate(zip(found, promised, strict=True), 1):
        if count != expected:
            raise ValueError(f"has {count:,} {length}-grams, but its head says {expected:,}")
    trie.close_level()
    return Arpa([word.decode() for word in trie.words], trie.model())


def _blocks(start: bytes, file: io.BufferedIOBase) -> Iterator[tuple[int, bytes]]:
    """Whole lines, with the length of their n-grams."""
    length, block = 0, start
    while block:
        rest = file.readline(_BLOCK)
        lines, *sections = _HEADING.split(b"\n" + block + rest + b"\n")
        if not rest and b"\\end\\" not in block:
            break
        if length:
            yield length, lines
        for heading, lines in zip(sections[::2], sections[1::2], strict=True):
            if not heading:
                return
            yield (length := int(heading)), lines
        block = file.read(_BLOCK)
    raise ValueError("is cut short: it has no \\end\\")


def _fields(block: bytes, length: int) -> tuple[list[Any], NDArray[np.float32], NDArray[np.float32]]:
    """The words in each position, and the lines' probabilities and back-offs as natural logarithms."""
    codes = np.frombuffer(block, np.uint8)
    blank = (codes == 32) | ((codes >= 9) & (codes <= 13))  # what bytes.split takes for white space
    starts = np.flatnonzero(blank[:-1] & ~blank[1:]) + 1  # a block starts with a line's end
    firsts = np.unique(np.searchsorted(starts, np.append(np.flatnonzero(codes == 10), len(codes))))
    widths, firsts = np.diff(firsts), firsts[:-1]
    fields = np.array(block.split(), object)
    if len(wrong := np.flatnonzero((widths <= length) | (widths > length + 2))):
        line = b" ".join(fields[firsts[wrong[0]] :][: min(widths[wrong[0]], 12)]).decode(errors="replace")
        raise ValueError(f"has a line that is no {length}-gram: {line[:80]!r}")
    scores, has_backoff = np.zeros((2, len(firsts)), np.float32), widths > length + 1
    try:
        scores[0], scores[1, has_backoff] = fields[firsts], fields[firsts[has_backoff] + length + 1]
    except ValueError as error:
        raise ValueError(f"one of its {length}-grams has a word in place of a number") from error
    if not (scores < -_NEVER).all() or (scores[0] > 1e-3).any():
        raise ValueError(f"one of its {length}-grams has an impossible probability")
    log_prob, backoff = np.maximum(scores, _NEVER) * np.float32(math.log(10))
    return [fields[firsts + at] for at in range(1, length + 1)], log_prob, backoff


class _Trie:
    """Grows a level at a time. A node's key is its history's node and its token, so keys are in order."""

    def __init__(self) -> None:
        self.length, self.words = 1, list[bytes]()
        self._tokens = {b"<s>": _OPENS, b"</s>": _CLOSES, b"<unk>": UNKNOWN, b"<UNK>": UNKNOWN}
        self._waiting: list[tuple[NDArray[Any], ...]] = []
        self._keys = np.array([-1], np.int64)
        self._log_prob, self._backoff = np.zeros((2, 1), np.float32)
        self._shorter = np.zeros(1, np.int32)
        self._bounds = [1]

    def add(self, block: bytes) -> int:
        columns, log_prob, backoff = _fields(block, self.length)
        for word in columns[0] if self.length == 1 else ():
            if word not in self._tokens:
                self.words.append(word)
                self._tokens[word] = UNKNOWN + len(self.words)
        try:
            tokens = np.array(
                [np.fromiter(map(self._tokens.__getitem__, each), np.int64) for each in columns]
            )
        except KeyError as error:
            word = error.args[0].decode(errors="replace")
            raise ValueError(f"{word[:40]!r} is in a {self.length}-gram, but is no 1-gram") from error
        # No n-gram that crosses the end of a sentence is ever asked for.
        usable = (tokens[1:] != _OPENS).all(axis=0) & (tokens[:-1] != _CLOSES).all(axis=0)
        keys = tokens[0, usable]
        for token in tokens[1:, usable]:
            if ((history := self._find(np.maximum(keys, BOUNDARY))) < 0).any():
                raise ValueError(f"has a {self.length}-gram whose beginning it lacks")
            keys = history << 32 | token
        self._waiting.append((keys, log_prob[usable], backoff[usable]))
        return len(usable)

    def close_level(self) -> None:
        keys, log_prob, backoff = (np.concatenate(each) for each in zip(*self._waiting, strict=True))
        self._waiting = []
        if self.length == 1:
            keys, log_prob, backoff = self._unigrams(keys, log_prob, backoff)
        order = np.argsort(keys)
        keys = keys[order]
        if (keys[1:] == keys[:-1]).any():
            raise ValueError(f"has a {self.length}-gram twice")
        self._shorter = np.concatenate([self._shorter, self._suffixes(keys)])
        self._keys = np.concatenate([self._keys, keys])
        self._log_prob = np.concatenate([self._log_prob, log_prob[order]])
        self._backoff = np.concatenate([self._backoff, backoff[order]])
        self._bounds.append(len(self._keys))
        self.length += 1

    def model(self) -> Ngram:
        self._keys[0] = 0
        grams = Grams((self._keys >> 32).astype(np.int32), self._keys.astype(np.int32), self._shorter)
        model = grams.model(self._log_prob, self._backoff)
        # A search forgets a history that nothing follows, so the back-off from it is paid on the way in.
        is_leaf = (model.first_child[1:] == model.first_child[:-1]) & (model.token != BOUNDARY)
        owed = np.zeros_like(model.backoff)
        for level in map(slice, self._bounds, self._bounds[1:]):
            owed[level] = is_leaf[level] * (model.backoff[level] + owed[model.shorter[level]])
        return model._replace(log_prob=model.log_prob + owed)

    def _unigrams(self, tokens: NDArray[Any], *scores: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """One for each token. The boundary has the probability of </s> and the back-off of <s>."""
        if not self.words:
            raise ValueError("has no words")
        log_prob, backoff = np.zeros((2, UNKNOWN + 1 + len(self.words)), np.float32)
        log_prob[UNKNOWN] = _NEVER
        log_prob[tokens[tokens != _OPENS]] = scores[0][tokens != _OPENS]
        backoff[np.maximum(tokens[tokens != _CLOSES], BOUNDARY)] = scores[1][tokens != _CLOSES]
        return np.arange(len(log_prob), dtype=np.int64), log_prob, backoff

    def _find(self, keys: NDArray[Any]) -> NDArray[Any]:
        """Their nodes, or -1."""
        order, nodes = np.argsort(keys), np.empty_like(keys)  # searching in order spares the memory cache
        nodes[order] = np.searchsorted(self._keys, keys[order]).clip(max=len(self._keys) - 1)
        return np.where(self._keys[nodes] == keys, nodes, -1)

    def _suffixes(self, keys: NDArray[Any]) -> NDArray[np.int32]:
        """The longest that there is of each, since pruning may have left gaps."""
        shorter = np.zeros(len(keys), np.int32)
        for start in range(0, len(keys) * (self.length > 1), _BLOCK):
            left = np.arange(start, min(start + _BLOCK, len(keys)))
            history = keys[left] >> 32
            while len(left):
                history = self._shorter[history].astype(np.int64)
                shorter[left] = found = self._find(history << 32 | keys[left] & 0xFFFFFFFF)
                left, history = left[found < 0], history[found < 0]
        return shorter
