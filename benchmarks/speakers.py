"""Measure how changes of speaker are found and how cues are labelled, and print the tables.

Needs the shared folder. Takes about a minute.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from targets import HERE, print_table

from jiboo.cue import Cue
from jiboo.live.captioner import Captioner
from jiboo.pack import Pack
from jiboo.pairing import Pairing
from jiboo.pipeline import Pipeline
from jiboo.recogniser import SAMPLES_PER_MS, Character, Floats, Hypothesis, Word
from jiboo.separation.stage import Separation
from jiboo.voices.cast import Cast
from jiboo_trainer.corpora import Faults, Utterance, read_corpus, usable_audio
from jiboo_trainer.voices.people import people

FRAME = 10 * SAMPLES_PER_MS
MOST_GAP_MS = 300
REACH_MS = 250  # of a cue's first word from the change
LEVELS_DB = (None, 10, 5)


class Line(NamedTuple):
    person: int
    start_ms: int
    end_ms: int


class Scene(NamedTuple):
    audio: Floats
    lines: list[Line]


def loud_runs(clip: Floats) -> list[tuple[int, int]]:
    """In frames. A brief one is left out, since many volunteers' clips begin and end with a click."""
    level = clip[: len(clip) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)
    loud = np.flatnonzero(level > np.percentile(level, 95) * 0.1)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > 15) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run) >= min(12, max(map(len, runs)))]


def spliced(turns: Sequence[tuple[int, Floats]], rng: random.Random, gaps_ms=(0, MOST_GAP_MS)) -> Scene:
    """Each clip without its silent ends, and at one level."""
    parts, lines, now_ms = [], [], 0
    for person, clip in turns:
        runs = loud_runs(clip)
        said, gap_ms = clip[runs[0][0] * FRAME : runs[-1][1] * FRAME], rng.randint(*gaps_ms) // 10 * 10
        parts += [np.zeros(gap_ms * SAMPLES_PER_MS, np.float32), said * (0.05 / said.std())]
        lines.append(Line(person, now_ms + gap_ms, now_ms := now_ms + gap_ms + len(said) // SAMPLES_PER_MS))
    return Scene(np.concatenate([*parts, np.zeros(50 * FRAME, np.float32)]), lines)


def conversation(cast: Sequence[Sequence[Floats]], most: int, rng: random.Random) -> Scene:
    """Nobody follows themselves, and no clip is said twice."""
    left, turns = [rng.sample(clips, min(most, len(clips))) for clips in cast], [(-1, None)]
    while able := [person for person, clips in enumerate(left) if clips and person != turns[-1][0]]:
        person = rng.choice(able)
        turns.append((person, left[person].pop()))
    return spliced(turns[1:], rng)


def over_music(scene: Scene, tracks: Sequence[Floats], level_db: int | None, rng: random.Random) -> Floats:
    if level_db is None:
        return scene.audio
    track = rng.choice(tracks)
    music = track.take(rng.randrange(len(track)) + np.arange(len(scene.audio)), mode="wrap")
    return scene.audio + music * (0.05 / music.std() * 10 ** (-level_db / 20))


class StandIn:
    """In place of a recogniser, for languages that none here knows: it cuts each line's sound into words."""

    takes_guide, unreadable_terms = False, ()

    def __init__(self, scene: Scene) -> None:
        self._words, rng = [], random.Random(0)
        for _, start_ms, end_ms in scene.lines:
            for run in loud_runs(scene.audio[start_ms * SAMPLES_PER_MS : end_ms * SAMPLES_PER_MS]):
                first, last = (start_ms + 10 * frame for frame in run)
                edges = np.linspace(first, last, 2 + (last - first) // rng.randint(250, 450)).astype(int)
                self._words += [Word((Character("茶", *each, 1.0),), "") for each in pairwise(edges.tolist())]

    def recognise(self, spans, guides) -> list[Hypothesis]:
        (span,) = spans
        return [Hypothesis(tuple(w for w in self._words if span.start_ms <= w.start_ms < span.end_ms))]


class Heard(NamedTuple):
    cues: list[Cue]
    plain: list[Cue]  # from the same words, with no ear for voices
    turns_ms: list[int]
    cast: Cast


class Listener(Pipeline):
    def heard(self, audio: Floats) -> Heard:
        self._plain, self._marked, cast = [], [], Cast()
        cues = list(self.cues([audio], cast=cast))
        plain = list(self.cleaned(self._plain, Pairing(())))
        return Heard(cues, plain, [word.start_ms for word in self._marked if word.opens_turn], cast)

    def in_turns(self, span, words, turns, cast=None):
        marked = super().in_turns(span, words, turns, cast)
        self._plain += words
        self._marked += marked
        return marked


class Deaf(Pipeline):
    def in_turns(self, span, words, turns, cast=None):
        return words


def is_break(cues: Sequence[Cue], before: Line, line: Line) -> bool:
    return any(
        before.end_ms - REACH_MS <= cue.characters[0].start_ms <= line.start_ms + REACH_MS for cue in cues
    )


def inside(line: Line, times_ms: Sequence[int]) -> int:
    return sum(line.start_ms + REACH_MS < ms < line.end_ms - REACH_MS for ms in times_ms)


def change_cells(results: Sequence[tuple[Scene, Heard]]) -> list[str]:
    changes = [(heard, *pair) for scene, heard in results for pair in pairwise(scene.lines)]
    without = np.mean([is_break(heard.plain, *pair) for heard, *pair in changes])
    found = np.mean([is_break(heard.cues, *pair) for heard, *pair in changes])
    false = sum(inside(line, heard.turns_ms) for scene, heard in results for line in scene.lines)
    minutes = sum(scene.lines[-1].end_ms for scene, _ in results) / 60_000
    return [str(len(changes)), f"{without:.0%}", f"{found:.0%}", f"{false / minutes:.1f}"]


def label_cells(results: Sequence[tuple[Scene, Heard]]) -> list[str]:
    """Confusion is the speech whose label is not its speaker's, when each is paired with one at best."""
    total = pure = right = exact = 0
    for scene, heard in results:
        names, people_ = heard.cast.names(heard.cues), {line.person for line in scene.lines}
        shared = Counter()
        for cue, name in zip(heard.cues, names, strict=True):
            start_ms, end_ms = cue.characters[0].start_ms, cue.characters[-1].end_ms
            for line in scene.lines:
                shared[name, line.person] += max(0, min(end_ms, line.end_ms) - max(start_ms, line.start_ms))
        table = np.array([[shared[name, person] for person in people_] for name in set(names)])
        total, pure = total + table.sum(), pure + table.max(1).sum()
        right += table[linear_sum_assignment(table, maximize=True)].sum()
        exact += len(set(names)) == len(people_)
    return [f"{pure / total:.0%}", f"{1 - right / total:.0%}", f"{exact} of {len(results)}"]


def clips_of(data: Path, table: str, most: int) -> list[Floats]:
    return list(usable_audio(read_corpus(data, table)[:most], Faults()).values())


def readers(data: Path, lines: int) -> Scene:
    """The later half of the sentences has another reader, who sounds like the second set's."""
    cast = [clips_of(data, table, lines) for table in ("sentences/dev.tsv", "unlabelled/train.tsv")]
    return conversation(cast, lines, random.Random(0))


def music_name(level_db: int | None) -> str:
    return "None" if level_db is None else f"{level_db} dB"


def stood_in(listener: Listener, scenes: Sequence[Scene], tracks, level_db) -> list[tuple[Scene, Heard]]:
    results, rng = [], random.Random(0)
    for scene in scenes:
        listener.recogniser = StandIn(scene)
        results.append((scene, listener.heard(over_music(scene, tracks, level_db, rng))))
    return results


def change_rows(data: Path, part: str, cast, tracks) -> Iterator[list[str]]:
    rng, listener = random.Random(0), Listener(Pack.open())
    scenes = [conversation(rng.sample(cast, 6), 2, rng) for _ in range(30)]
    for level_db in LEVELS_DB:
        yield [
            "Common Voice",
            music_name(level_db),
            *change_cells(stood_in(listener, scenes, tracks, level_db)),
        ]
    listener = Listener(Pack.open(), separation=Separation.choose())
    scene = readers(data, 50)
    for level_db in LEVELS_DB[::2]:
        heard = listener.heard(over_music(scene, tracks, level_db, rng))
        yield ["Two Hokkien readers", music_name(level_db), *change_cells([(scene, heard)])]
    lines = clips_of(data, f"drama/{part}.tsv", 300)
    scene = spliced(list(enumerate(rng.sample(lines, 150))), rng)
    yield ["Drama lines, shuffled", "Its own", *change_cells([(scene, listener.heard(scene.audio))])]


def single_rows(data: Path, part: str) -> Iterator[list[str]]:
    listener = Listener(Pack.open(), separation=Separation.choose())
    for name in ("sentences", "drama"):
        scene = spliced(
            list(enumerate(clips_of(data, f"{name}/{part}.tsv", 420))), random.Random(0), (2100, 2200)
        )
        heard = listener.heard(scene.audio)
        marked = sum(bool(inside(line, heard.turns_ms)) for line in scene.lines)
        yield [f"{name}/{part}", *map(str, (len(scene.lines), marked, len(heard.plain), len(heard.cues)))]


def label_rows(cast, tracks) -> Iterator[list[str]]:
    rng, listener = random.Random(0), Listener(Pack.open())
    talkers = [clips for clips in cast if len(clips) >= 3]
    for size in (2, 4, 8):
        scenes = [conversation(rng.sample(talkers, size), 8, rng) for _ in range(8)]
        for level_db in LEVELS_DB[:2]:
            results = stood_in(listener, scenes, tracks, level_db)
            guessed = label_cells(results)
            for _, heard in results:
                heard.cast.count = size
            yield [str(size), music_name(level_db), *guessed, label_cells(results)[1]]


def live_rows(data: Path) -> Iterator[list[str]]:
    scene = readers(data, 25)
    for name, pipeline in (("Pauses alone", Deaf(Pack.open())), ("With voices", Pipeline(Pack.open()))):
        captioner, cues, delays_ms = Captioner(pipeline), [], []
        for block in np.split(scene.audio, range(0, len(scene.audio), 10 * FRAME)):
            for cue in captioner.hear(block) + (captioner.look() if captioner.wants_look else []):
                cues.append(cue)
                delays_ms.append(captioner.now_ms - cue.characters[-1].end_ms)
        cues += captioner.skip()
        found = np.mean([is_break(cues, *pair) for pair in pairwise(scene.lines)])
        delays = " / ".join(f"{ms:.0f}" for ms in np.percentile(delays_ms, (50, 90)))
        yield [name, f"{found:.0%}", str(len(cues)), f"{delays} ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--part", choices=("dev", "test"), default="test", help="tune on dev")
    parser.add_argument("--music", type=Path, help="a folder, in place of music/test; tune on other music")
    args = parser.parse_args()
    data = args.shared / "data"
    files = sorted((args.music or data / "music/test").glob("*.opus"))
    tracks, cast = list(usable_audio(list(map(Utterance, files)), Faults()).values()), people(data, args.part)
    header = (
        "Voices",
        "Music",
        "Changes",
        "New cue by pauses alone",
        "With voices",
        "False changes a minute",
    )
    print_table(header, change_rows(data, args.part, cast, tracks))
    print()
    print_table(
        ("Set", "Lines", "With a change inside", "Cues by pauses alone", "With voices"),
        single_rows(data, args.part),
    )
    print()
    header = ("People", "Music", "Purity", "Confusion", "Counted right", "Confusion, given the count")
    print_table(header, label_rows(cast, tracks))
    print()
    print_table(
        ("Live", "New cue at a change", "Cues", "Audio heard after a cue's end, median / 90%"),
        live_rows(data),
    )


if __name__ == "__main__":
    main()
