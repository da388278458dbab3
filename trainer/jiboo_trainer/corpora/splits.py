"""Holding a dev set out of a corpus.

Whether an episode or a speaker is held out follows from a hash of its name, so it stays as a corpus grows.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from jiboo.pieces import folded
from jiboo.scoring import letters
from jiboo_trainer.corpora.groups import connected
from jiboo_trainer.corpora.paths import lasting_name
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.errors import TrainingError

_FEWEST = 20  # utterances in a dev set, or a tenth of a smaller corpus
_HALF = 0.5  # of a corpus is always left
_SCENE_MS = 60_000


class Split(NamedTuple):
    train: list[Utterance]
    dev: list[Utterance]
    notes: list[str]  # for the user


def own_part(utterances: Sequence[Utterance], part: str) -> list[Utterance]:
    """The corpus's own "dev" or "test" if it has one, and otherwise all of it."""
    return [each for each in utterances if each.part == part] or list(utterances)


def split(
    utterances: Sequence[Utterance], share: float = 0.05, most: int = 500, largest: float = _HALF
) -> Split:
    """The corpus's own dev set, or else about `share` of it; and of that, `most` utterances at most.

    A speaker who would take dev past the share `largest` stays in training, if others will do.
    """
    train = [each for each in utterances if each.part not in ("dev", "test")]
    held = [each for each in utterances if each.part == "dev"]
    if not held:
        if not (chosen := _chosen(train, share, largest)):
            raise TrainingError("there are too few utterances to hold out a dev set; name one with `dev`")
        held = [train[at] for at in sorted(chosen)]
        train = [each for at, each in enumerate(train) if at not in chosen]
    if not train:
        raise TrainingError("the corpus has only dev and test rows, so there is nothing to train on")
    drawn = set(shuffled(held)[:most])
    dev = [each for each in held if each in drawn]
    episodes, speakers = (
        len({getattr(each, name) for each in dev} - {""}) for name in ("episode", "speaker")
    )
    sources = [
        f"{n:,} {noun}{'s' * (n > 1)}" for n, noun in ((episodes, "episode"), (speakers, "speaker")) if n
    ]
    summary = f"Dev has {len(dev):,} utterances" + f" from {' and '.join(sources)}" * bool(sources)
    unknown = ["The corpus names no speakers, so dev may share voices with training"] * (not speakers)
    return Split(train, dev, [f"{summary}, and training has {len(train):,}", *unknown, *_shared(train, dev)])


def set_aside(utterances: Sequence[Utterance], share: float) -> list[Utterance]:
    """The same, with about `share` of them marked as the test set unless the corpus has one of its own."""
    if not share or any(each.part == "test" for each in utterances):
        return list(utterances)
    free = [each for each in utterances if each.part != "dev"]
    if not (chosen := _chosen(free, share, 2 * share)):
        raise TrainingError("there are too few utterances to hold out a test set; name one with `test`")
    test = {free[at] for at in chosen}
    return [replace(each, part="test") if each in test else each for each in utterances]


def by_speaker(utterances: Sequence[Utterance], dev: float, test: float) -> tuple[list[Utterance], list[str]]:
    """Each with its part, and notes for the user. A part is left empty rather than share a speaker.

    Speech without a speaker may be that of anyone in its recording, or else of someone who is only there.
    """
    present = defaultdict(set)
    for each in utterances:
        present[each.episode].add(_person(each))

    def people(each: Utterance) -> list[str]:
        return [_person(each), *sorted(present[each.episode] if not each.speaker else ())]

    parted, notes = [replace(each, part="train") for each in utterances], []
    for part, share in (("test", test), ("dev", dev)):
        free = [at for at, each in enumerate(parted) if each.part == "train"]
        ways = (lambda each: people(each) + _episode(each), people) if share else ()
        rest, limits = [parted[at] for at in free], (_HALF / 2, _HALF)
        chosen = next(filter(None, (_held_out(rest, way, share, n) for n in limits for way in ways)), ())
        notes += [f"There are too few speakers to keep any apart for {part}"] * (bool(share) and not chosen)
        for at in chosen:
            parted[free[at]] = replace(parted[free[at]], part=part)
    if unnamed := len({each.episode for each in utterances if not each.speaker}):
        notes.append(f"{unnamed:,} of the recordings do not name their speakers, who may be in two parts")
    return parted, notes


def _person(each: Utterance) -> str:
    return f"speaker {folded(each.speaker)}" if each.speaker else f"episode {each.episode}"


def kept_apart(utterances: Sequence[Utterance], dev: Sequence[Utterance]) -> Split:
    """What may be trained on beside this dev set: not its audio, nor a corpus's own dev and test."""
    heard: dict[Path, list[Utterance]] = defaultdict(list)
    for each in dev:
        heard[each.audio].append(each)

    def is_free(one: Utterance) -> bool:
        return one.part not in ("dev", "test") and not any(
            (other.end_ms is None or one.start_ms < other.end_ms)
            and (one.end_ms is None or other.start_ms < one.end_ms)
            for other in heard.get(one.audio, ())
        )

    if not (train := list(filter(is_free, utterances))):
        return Split(list(utterances), list(dev), ["All of it is in dev too, so the dev CER will flatter"])
    left_out = len(utterances) - len(train)
    notes = [f"Leaving {left_out:,} utterances of dev and test out of training"] * bool(left_out)
    return Split(train, list(dev), notes + _shared(train, dev))


def shuffled(utterances: Sequence[Utterance]) -> list[Utterance]:
    """In an order that is the same everywhere, and that a growing corpus keeps."""
    return sorted(utterances, key=lambda each: _draw(_clip(each)))


def _shared(train: Sequence[Utterance], dev: Sequence[Utterance]) -> list[str]:
    notes = []
    for name in ("episode", "speaker"):
        held = {getattr(each, name) for each in dev} - {""}
        if shared := len(held & {getattr(each, name) for each in train}):
            notes.append(
                f"{name.title()}s could not be kept apart: {shared:,} of the {len(held):,} in dev are in "
                f"training too, so expect more errors with new {name}s"
            )
    return notes


def _draw(name: str) -> float:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8]) / 2**64


def _clip(each: Utterance) -> str:
    return f"clip {lasting_name(each.audio)} {each.start_ms}"


def _episode(each: Utterance) -> list[str]:
    return [f"episode {each.episode}"] if each.episode else []


def _speaker(each: Utterance) -> list[str]:
    return [f"speaker {each.speaker}"] if each.speaker else []


def _scene(each: Utterance) -> list[str]:
    """A minute of a recording, or all the clips of one sentence."""
    if not each.is_whole_file:
        return [f"scene {lasting_name(each.audio)} {each.start_ms // _SCENE_MS}"]
    return [f"text {text}" if (text := letters(each.text or each.roman)) else _clip(each)]


# Best first. Each gives the names that tie an utterance to others; the first of them is the one drawn by.
_WAYS: list[Callable[[Utterance], list[str]]] = [
    lambda each: _episode(each) + _speaker(each) or _scene(each),
    lambda each: _episode(each) or _speaker(each) or _scene(each),
    lambda each: _speaker(each) or _scene(each),
    _scene,
    lambda each: [_clip(each)],
]


def _chosen(utterances: Sequence[Utterance], share: float, largest: float) -> set[int] | None:
    limits = sorted({min(largest, _HALF), _HALF})
    return next(filter(None, (_held_out(utterances, way, share, n) for way in _WAYS for n in limits)), None)


def _held_out(
    utterances: Sequence[Utterance], way: Callable[[Utterance], list[str]], share: float, largest: float
) -> set[int]:
    """Empty if the groups that could be spared are too small."""
    names = list(map(way, utterances))
    # By its highest draw, a group that grows can only leave dev, so what was trained on never enters it.
    drawn = [(max(map(_draw, {names[at][0] for at in group})), group) for group in connected(names)]
    fewest = max(1, min(_FEWEST, len(utterances) // 10))
    held: set[int] = set()
    for draw, group in sorted(drawn):
        if draw >= share and len(held) >= fewest:
            break
        if len(held) + len(group) <= largest * len(utterances):
            held.update(group)
    return held if len(held) >= fewest else set()
