"""The lines of an archive: stretches of speech, each with its Mandarin subtitle or with checked Hokkien."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Self

from jiboo import annotations, dialogue, inputs, plain
from jiboo.errors import JibooError
from jiboo.feeds import Feed
from jiboo.guide_search import Found
from jiboo.hearing import Hearing
from jiboo.journal import Journal
from jiboo.lines import has_han
from jiboo.outputs import JSON_SUFFIX
from jiboo.pairing import Pairing
from jiboo.picture.script import is_simplified, traditional
from jiboo.progress import Reporter
from jiboo.recogniser import GuideCue
from jiboo.retiming import Retimed, retime
from jiboo.sidecars import GUIDE_SUFFIXES, Folder
from jiboo.standing import Standing
from jiboo.toolkit import Toolkit
from jiboo_trainer.corpora import MANDARIN, Utterance, finding, wording
from jiboo_trainer.corpora.checks import checked
from jiboo_trainer.corpora.faults import Fault, Findings, Lack
from jiboo_trainer.corpora.paths import lasting_name
from jiboo_trainer.corpora.splits import shuffled
from jiboo_trainer.errors import TrainingError

_JOINED_MS, _LONGEST_MS = 200, 7000  # cues this close are parted in mid-speech, and so are heard together
_MARGIN_MS = 250  # subtitles are seldom timed more closely
_FEWEST_EPISODES = 5  # are read however long that takes, so that some can be held out
_MOST_UNHEARD = 40_000  # subtitles that serve only as text
_DOCUMENTS = (JSON_SUFFIX, *annotations.SUFFIXES)


class Line(NamedTuple):
    """An `Utterance` as a journal can keep it."""

    audio: Path
    start_ms: int
    end_ms: int | None
    text: str
    roman: str
    translation: str
    episode: str
    origin: str
    part: str
    feeds: tuple[Feed, ...]

    @classmethod
    def of(cls, utterance: Utterance) -> Self:
        return cls._make(getattr(utterance, name) for name in cls._fields)._replace(
            audio=utterance.audio.absolute()
        )

    def utterance(self) -> Utterance:
        fields = self._asdict()
        translations = {MANDARIN: text} if (text := fields.pop("translation")) else {}
        return Utterance(**fields, translations=translations)


class Contents(NamedTuple):
    lines: list[Line]  # in the order of each episode
    unheard: list[list[str]]  # the subtitles of each episode that there was no time for


class Archive:
    def __init__(self, paths: Sequence[Path], out: Path, say: Callable[[str], None]) -> None:
        if missing := [path for path in paths if not path.exists()]:
            raise TrainingError(f"{missing[0]}: no such file or folder")
        self._say, self._out = cache(say), out.resolve()
        self._tables = list(filter(finding.is_of_clips, paths))
        self._others = [path for path in paths if path not in self._tables]
        self._folder = cache(Folder)

    def _files(self, paths: Iterable[Path], suffixes: tuple[str, ...]) -> Iterator[Path]:
        for path in paths:
            found = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
            if inputs.is_media(path):
                found += sorted(each for each in path.parent.iterdir() if each.name.startswith(path.stem))
            wanted = (each for each in found if each.name.lower().endswith(suffixes) and each.is_file())
            yield from (each for each in wanted if not each.parent.resolve().is_relative_to(self._out))

    def stamp(self) -> str:
        """Changes when an episode, a subtitle or a review does."""
        suffixes = (*inputs.MEDIA_SUFFIXES, *GUIDE_SUFFIXES, *_DOCUMENTS, *finding.TABLES)
        files = self._files([*self._tables, *self._others], suffixes)
        return _digest(list(map(_stamp, files)))

    def read(self, toolkit: Toolkit, known: Journal, is_enough: Callable[[list[Line]], bool]) -> Contents:
        """Episodes are taken from all over it. `known` keeps their subtitles, which can be slow to find."""
        rows = self._told(finding.read(self._tables, ()))
        lines = [Line.of(each) for each in rows if each.translation or each.text]
        if len(lines) < len(rows):
            self._say(f"Leaving out {len(rows) - len(lines):,} rows that have no `translation` or `text`")
        reviewed = self._told(finding.read(list(self._files(self._others, _DOCUMENTS)), ["text"]))
        media = [path for path in self._others if not path.name.lower().endswith(_DOCUMENTS)]
        jobs = {Utterance(job.source): job for job in (inputs.plan(media) if media else ())}
        unheard, done, seen = list[list[str]](), 0, set[str]()
        for job in map(jobs.__getitem__, shuffled(list(jobs))):
            try:
                if job.error:
                    raise job.error
                if (session := os.path.realpath(job.source.with_suffix(""))) in seen:
                    continue  # a video and its own sound track
                seen.add(session)
                if done < _FEWEST_EPISODES or not is_enough(lines):
                    own = self._episode(self._standing(job, toolkit), toolkit, known)
                    lines, done = lines + own, done + bool(own)
                    reviewed += self._told(finding.read([job.source], ["text"]))
                elif sum(map(len, unheard)) < _MOST_UNHEARD:
                    guides = self._standing(job, toolkit).search.usable[:1]
                    unheard += [[cue.text for cue in _spoken(found.cues)] for found in guides]
            except (JibooError, OSError) as error:
                self._say(f"Leaving out {error}")
        return Contents(_in_traditional(_with_reviewed(lines, list(map(Line.of, reviewed)))), unheard)

    def _told(self, findings: Findings) -> list[Utterance]:
        """Most episodes have no checked Hokkien, which is no fault here."""
        found = list(checked(findings, (), ""))
        for each in found:
            if not isinstance(each, Utterance | Lack):
                self._say("Leaving out " * isinstance(each, Fault) + str(each))
        return [each for each in found if isinstance(each, Utterance)]

    def _standing(self, job: inputs.Job, toolkit: Toolkit) -> Standing:
        return Standing(job, toolkit, self._folder(job.source.parent))

    def _episode(self, standing: Standing, toolkit: Toolkit, known: Journal) -> list[Line]:
        path = standing.media.path
        key = _digest([_stamp(path), standing.search.record()])
        lines, account = known.remembered(key, tuple[list[Line], str], partial(_subtitled, standing, toolkit))
        self._say(account)
        return lines


def _subtitled(standing: Standing, toolkit: Toolkit) -> tuple[list[Line], str]:
    """With the track and the guide that `jiboo subtitle` would choose, and a line for the user."""
    pipeline, path = toolkit.models.pipeline, standing.media.path
    media = standing.media.using(dialogue.choose(standing.media, pipeline).feeds)
    with closing(Hearing(media.audio, lambda: pipeline.detector)) as hearing:

        def fit(guide: Found) -> Retimed:
            return retime(guide.cues, str(guide), partial(hearing.listen, iter), pipeline.recogniser)

        guide, passed_over = standing.search.finish(media, fit, Reporter(path, None))
    if not guide:
        return [], "Leaving out " + "; ".join(map(str, [f"{path}: has no Mandarin subtitles", *passed_over]))
    lines = [
        Line(path.absolute(), start_ms, end_ms, "", "", text, lasting_name(path), "", "", media.feeds)
        for start_ms, end_ms, text in _stretches(_spoken(guide.cues), media.duration_ms)
    ]
    return lines, f"{guide}: {len(lines):,} lines" + f" ({guide.retimed})" * bool(guide.retimed)


def _spoken(cues: Iterable[GuideCue]) -> list[GuideCue]:
    """Without songs, descriptions and the names of speakers."""
    cues = Pairing(cues).cues
    names, texts = wording.labels(cue.text for cue in cues), [cue.text for cue in cues]
    texts = traditional(texts) if is_simplified("".join(texts)) else texts
    said = (" ".join(wording.spoken([text], names)[0]) for text in texts)
    return [replace(cue, text=text) for cue, text in zip(cues, said, strict=True) if has_han(text)]


def _stretches(cues: Sequence[GuideCue], length_ms: int | None) -> Iterator[tuple[int, int, str]]:
    runs: list[GuideCue] = []
    for cue in cues:
        if (
            runs
            and cue.start_ms - runs[-1].end_ms < _JOINED_MS
            and cue.end_ms - runs[-1].start_ms <= _LONGEST_MS
        ):
            runs[-1] = GuideCue(runs[-1].start_ms, cue.end_ms, f"{runs[-1].text} {cue.text}")
        else:
            runs.append(cue)
    for at, run in enumerate(runs):
        earliest = (runs[at - 1].end_ms + run.start_ms) // 2 if at else 0
        latest = (run.end_ms + runs[at + 1].start_ms) // 2 if at + 1 < len(runs) else run.end_ms + _MARGIN_MS
        start_ms, end_ms = max(run.start_ms - _MARGIN_MS, earliest), min(run.end_ms + _MARGIN_MS, latest)
        if start_ms < (end_ms := min(end_ms, length_ms or end_ms)):
            yield start_ms, end_ms, run.text


def _with_reviewed(lines: Sequence[Line], reviewed: Sequence[Line]) -> list[Line]:
    """What a person has checked takes the place of the subtitles over the same speech."""
    real = cache(os.path.realpath)
    own: defaultdict[str, dict[tuple[int, int], Line]] = defaultdict(dict)
    for line in reviewed:
        own[real(line.audio)].setdefault((line.start_ms, line.end_ms or 0), line)
    episodes = {real(line.audio): line.episode for line in lines if own and real(line.audio) in own}

    def is_free(line: Line) -> bool:
        times = own.get(real(line.audio), ()) if own else ()
        return not any(
            start < (line.end_ms or end) - _MARGIN_MS and line.start_ms + _MARGIN_MS < end
            for start, end in times
        )

    kept = list(filter(is_free, lines))
    kept += [
        e._replace(episode=episodes.get(path, e.episode)) for path, its in own.items() for e in its.values()
    ]
    return sorted(kept, key=lambda line: (line.episode, line.start_ms))


def _in_traditional(lines: list[Line]) -> list[Line]:
    """A table may be in Simplified characters too."""
    if not is_simplified("".join(texts := [line.translation for line in lines])):
        return lines
    return [line._replace(translation=text) for line, text in zip(lines, traditional(texts), strict=True)]


def _stamp(path: Path) -> tuple[Path, int, int]:
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns // 10**6


def _digest(value: object) -> str:
    return hashlib.sha256(plain.dump(value).encode()).hexdigest()[:24]
