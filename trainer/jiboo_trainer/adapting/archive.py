"""The lines of an archive: stretches of speech, each with its Mandarin subtitle or with checked Hokkien."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

from jiboo import annotations, dialogue, inputs, plain
from jiboo.errors import JibooError
from jiboo.feeds import Feed
from jiboo.guide_search import Found
from jiboo.hearing import Hearing
from jiboo.journal import Journal
from jiboo.lines import has_han
from jiboo.outputs import JSON_SUFFIX, OutputSet
from jiboo.pairing import Pairing
from jiboo.parting import HOKKIEN
from jiboo.picture.script import is_simplified, traditional
from jiboo.progress import Reporter
from jiboo.recogniser import GuideCue
from jiboo.retiming import Retimed, retime
from jiboo.sidecars import GUIDE_SUFFIXES, Folder, tags_of
from jiboo.standing import Standing
from jiboo.toolkit import Toolkit
from jiboo_trainer.corpora import MANDARIN, Utterance, finding, subtitles, wording
from jiboo_trainer.corpora.checks import checked
from jiboo_trainer.corpora.faults import Fault, Findings, Lack
from jiboo_trainer.corpora.paths import lasting_name
from jiboo_trainer.corpora.splits import shuffled
from jiboo_trainer.corpora.utterance import PARTS
from jiboo_trainer.errors import TrainingError

_JOINED_MS, _LONGEST_MS = 200, 7000  # cues this close are parted in mid-speech, and so are heard together
_MARGIN_MS = 250  # subtitles are seldom timed more closely
_FEWEST_EPISODES = 5  # are read however long that takes, so that some can be held out
_MOST_UNHEARD = 40_000  # subtitles that serve only as text
_DOCUMENTS = (JSON_SUFFIX, *annotations.SUFFIXES)
_OF_EPISODES = (*GUIDE_SUFFIXES, *inputs.MEDIA_SUFFIXES - inputs.AUDIO_SUFFIXES)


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
    unheard: list[tuple[str, list[str]]]  # each episode that there was no time for, and its subtitles


class Archive:
    def __init__(self, paths: Sequence[Path], out: Path, say: Callable[[str], None]) -> None:
        if missing := [path for path in paths if not path.exists()]:
            raise TrainingError(f"{missing[0]}: no such file or folder")
        self._say, self._out = cache(say), out.resolve()
        self._folder, self._listing = cache(Folder), cache(os.listdir)
        self._tables = list(filter(self._is_of_clips, paths))
        self._others = [path for path in paths if path not in self._tables]

    def _is_of_clips(self, path: Path) -> bool:
        """A table among episodes may be only their catalogue, or someone's notes."""
        if not path.is_dir() or not any(self._files([path], _OF_EPISODES)):
            return finding.is_of_clips(path)
        try:
            rows = finding.read([path], ()) if finding.is_of_clips(path) else ()
            return any(isinstance(each, Utterance) and (each.translation or each.text) for each in rows)
        except TrainingError as error:
            self._say(f"Leaving out {error}")
            return False

    def _files(self, paths: Iterable[Path], suffixes: tuple[str, ...]) -> Iterator[Path]:
        for path in paths:
            found = self._below(path) if path.is_dir() else [path, *self._beside(path)]
            yield from (each for each in found if each.name.lower().endswith(suffixes) and each.is_file())

    def _below(self, top: Path) -> Iterator[Path]:
        """Where `inputs.plan` looks for episodes: through links, but not in bins."""
        seen = {self._out}
        for parent, folders, files in os.walk(top, followlinks=True):
            if (real := Path(os.path.realpath(parent))) in seen:
                folders.clear()
            else:
                seen.add(real)
                folders[:] = sorted(name for name in folders if not name.startswith(inputs.HIDDEN))
                yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))

    def _beside(self, path: Path) -> list[Path]:
        """An episode's subtitles and documents. Those of ep10 are not ep1's."""
        if not inputs.is_media(path):
            return []
        names = sorted(name for name in self._listing(path.parent) if name.startswith(f"{path.stem}."))
        return [
            *map(path.with_name, names),
            *(file for file, _ in self._folder(path.parent).named_after(path)),
        ]

    def stamp(self) -> str:
        """Changes when an episode, a subtitle or a review does."""
        suffixes = (*inputs.MEDIA_SUFFIXES, *GUIDE_SUFFIXES, *_DOCUMENTS, *finding.TABLES)
        files = self._files([*self._tables, *self._others], suffixes)
        return _digest(list(map(_stamp, files)))

    def read(
        self,
        toolkit: Toolkit,
        known: Journal,
        is_enough: Callable[[list[Line]], bool],
        is_late: Callable[[], bool],
    ) -> Contents:
        """Episodes are taken from all over it. `known` keeps their subtitles, which can be slow to find.

        One that is known takes no time, and so is taken even when it `is_late`.
        """
        rows = self._told(self._rows())
        lines = _in_traditional([Line.of(each) for each in rows if each.translation or each.text])
        if len(lines) < len(rows):
            self._say(f"Leaving out {len(rows) - len(lines):,} rows that have no `translation` or `text`")
        reviewed = self._checked(list(self._files(self._others, _DOCUMENTS)))
        media = [path for path in self._others if not path.name.lower().endswith(_DOCUMENTS)]
        jobs = {Utterance(job.source): job for job in (inputs.plan(media) if media else ())}
        unheard, done, used, in_hokkien = list[tuple[str, list[str]]](), 0, set[Path](), list[Path]()
        for job in map(jobs.__getitem__, shuffled(list(jobs))):
            try:
                if job.error:
                    raise job.error
                if (session := _session(job.source)) in used:
                    continue
                standing = cache(partial(Standing, job, toolkit, self._folder(job.source.parent)))
                if done < _FEWEST_EPISODES or not (
                    is_enough(lines) or (is_late() and _key(standing()) not in known)
                ):
                    if own := self._episode(standing(), toolkit, known):
                        lines, done = lines + own, done + 1
                        used.add(session)
                    reviewed += self._checked([job.source])
                    continue
                in_hokkien += [job.source] * self._names_hokkien(job.source)
                if sum(len(texts) for _, texts in unheard) < _MOST_UNHEARD:
                    for guide in standing().search.usable[:1]:
                        unheard.append((lasting_name(job.source), [cue.text for cue in _spoken(guide.cues)]))
                        used.add(session)
            except (JibooError, OSError) as error:
                self._say(f"Leaving out {error}")
        return Contents(_with_reviewed(lines, reviewed + self._checked(in_hokkien)), unheard)

    def _rows(self) -> Findings:
        """A dev.tsv or test.tsv is held out, as in its folder, unless it is all that there is."""
        for path in self._tables:
            is_part = path.is_file() and len(self._tables) + len(self._others) > 1
            part = PARTS.get(path.stem.lower(), "") * is_part
            for each in finding.read([path], ()):
                yield replace(each, part=each.part or part) if isinstance(each, Utterance) else each

    def _names_hokkien(self, episode: Path) -> bool:
        """Whether a subtitle file that is not Jiboo's own says that it has some. This opens no video."""
        return any(
            HOKKIEN in map(subtitles.TAGS.get, tags_of(ending))
            and not ((ours := OutputSet.beside(file)) and file in map(ours.path, ours.recorded))
            for file, ending in self._folder(episode.parent).named_after(episode)
        )

    def _checked(self, paths: Sequence[Path]) -> list[Line]:
        return _in_traditional(list(map(Line.of, self._told(finding.read(paths, ["text"])))))

    def _told(self, findings: Findings) -> list[Utterance]:
        """Most episodes have no checked Hokkien, which is no fault here."""
        found = list(checked(findings, (), ""))
        for each in found:
            if not isinstance(each, Utterance | Lack):
                self._say("Leaving out " * isinstance(each, Fault) + str(each))
        return [each for each in found if isinstance(each, Utterance)]

    def _episode(self, standing: Standing, toolkit: Toolkit, known: Journal) -> list[Line]:
        find = partial(_subtitled, standing, toolkit)
        lines, account = known.remembered(_key(standing), tuple[list[Line], str], find)
        self._say(account)
        return lines


def _key(standing: Standing) -> str:
    return _digest([_stamp(standing.fingerprint.path), standing.search.record()])


def _session(path: Path) -> Path:
    """The same for a video and its own sound track."""
    return Path(os.path.realpath(path)).with_suffix("")


def _subtitled(standing: Standing, toolkit: Toolkit) -> tuple[list[Line], str]:
    """With the track and the guide that `jiboo subtitle` would choose, and a line for the user."""
    pipeline, path = toolkit.models.pipeline, standing.media.path
    media = standing.media.using(dialogue.choose(standing.media, pipeline).feeds)
    with closing(Hearing(media.audio, lambda: pipeline.detector)) as hearing:

        def fit(guide: Found) -> Retimed:
            return retime(guide.cues, str(guide), partial(hearing.listen, iter), pipeline.recogniser)

        guide, passed_over = standing.search.finish(media, fit, Reporter(path, None))
    if not guide:
        lack = f"{path}: has no {'usable ' * bool(passed_over)}Mandarin subtitles"
        return [], "Leaving out " + "; ".join(map(str, [lack, *passed_over]))
    lines = [
        Line(path.absolute(), start_ms, end_ms, "", "", text, lasting_name(path), "", "", media.feeds)
        for start_ms, end_ms, text in _stretches(_spoken(guide.cues), media.duration_ms)
    ]
    return lines, f"{guide}: {len(lines):,} lines" + f" ({guide.retimed})" * bool(guide.retimed)


def _spoken(cues: Iterable[GuideCue]) -> list[GuideCue]:
    """Without songs, descriptions and the names of speakers."""
    cues = Pairing(cues).cues
    names, texts = wording.labels(cue.text for cue in cues), [cue.text for cue in cues]
    said = (" ".join(wording.spoken([text], names)[0]) for text in _as_traditional(texts))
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
    real = cache(_session)
    own: defaultdict[Path, dict[tuple[int, int], Line]] = defaultdict(dict)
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
    # Two recordings can have one episode's name, as disc1/video/01 and disc2/video/01 do.
    return sorted(kept, key=lambda e: (e.episode, real(e.audio) if e.end_ms else Path(), e.start_ms))


def _in_traditional(lines: list[Line]) -> list[Line]:
    """File by file, since converting what is Traditional already would change its 台 and 里."""
    converted = list[Line]()
    for _, group in groupby(lines, lambda line: line.origin.rpartition(", ")[0]):
        own = list(group)
        texts = _as_traditional([line.translation for line in own])
        converted += (line._replace(translation=text) for line, text in zip(own, texts, strict=True))
    return converted


def _as_traditional(texts: list[str]) -> list[str]:
    return traditional(texts) if is_simplified("".join(texts)) else texts


def _stamp(path: Path) -> tuple[Path, int, int]:
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns // 10**6


def _digest(value: object) -> str:
    return hashlib.sha256(plain.dump(value).encode()).hexdigest()[:24]
