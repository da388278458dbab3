"""What is kept of one span, and its form as bytes: JSON, then arrays, under one checksum."""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from jiboo import plain
from jiboo.cache.signature import Signature
from jiboo.recogniser import Character, Floats, GuideCue, Word

_Timed = TypeVar("_Timed", Character, GuideCue)
_Header = tuple[int, int, str, str, list[GuideCue], list[Word], list[tuple[str, list[int]]]]


@dataclass(frozen=True, eq=False)
class Entry:
    """Times are those of the recording in which it was first heard."""

    start_ms: int
    length: int  # in samples
    digest: str  # of those samples
    signature: Signature
    emissions: Sequence[Floats]  # as the model gave them; none if only a model can use a new guide
    decoding: str  # stands for all that chose the words, except the guide
    guide: Sequence[GuideCue]
    words: Sequence[Word]

    def to_bytes(self, seed: int) -> bytes:
        arrays: list[NDArray[Any]] = [self.signature.levels, self.signature.signs, *self.emissions]
        shapes = [(array.dtype.str, array.shape) for array in arrays]
        fields = self.start_ms, self.length, self.digest, self.decoding, self.guide, self.words, shapes
        header = plain.dump(fields).encode() + b"\n"
        content = b"".join([header, *(array.tobytes() for array in arrays)])
        return content + _checksum(content, seed)

    @classmethod
    def from_bytes(cls, content: bytes, seed: int) -> Self | None:
        """None if it is damaged, or was written with another seed."""
        if _checksum(content[:-4], seed) != content[-4:]:
            return None
        at = content.index(b"\n") + 1
        try:
            start_ms, length, digest, decoding, guide, words, shapes = plain.load(_Header, content[:at])
        except ValueError:  # another release gave words other fields
            return None
        arrays = []
        for dtype, shape in shapes:
            arrays.append(np.frombuffer(content, dtype, math.prod(shape), at).reshape(shape).copy())
            at += arrays[-1].nbytes
        return cls(start_ms, length, digest, Signature(*arrays[:2]), arrays[2:], decoding, guide, words)


def _checksum(content: bytes, seed: int) -> bytes:
    return zlib.crc32(content, seed & 0xFFFFFFFF).to_bytes(4)


def moved(each: _Timed, by_ms: int, within: tuple[float, float] = (-math.inf, math.inf)) -> _Timed:
    start_ms = min(max(each.start_ms + by_ms, within[0]), within[1])
    end_ms = min(max(each.end_ms + by_ms, within[0]), within[1])
    times: dict[str, Any] = {"start_ms": start_ms, "end_ms": end_ms}
    return type(each)(**vars(each) | times)


def moved_words(words: Iterable[Word], by_ms: int, within: tuple[float, float]) -> list[Word]:
    def changes(word: Word) -> dict[str, Any]:
        characters = tuple(moved(character, by_ms, within) for character in word.characters)
        return {"characters": characters, "mandarin": word.mandarin and moved(word.mandarin, by_ms, within)}

    return [Word(**vars(word) | changes(word)) for word in words]
