"""One source from its first sound to its last: recognise it, save the cues, and tell what happens."""

import os
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from threading import Thread
from typing import Unpack

import numpy as np

from jiboo.cue import Cue
from jiboo.document import Document
from jiboo.errors import JibooError, UsageError, recognising
from jiboo.formats import APPENDABLE
from jiboo.live.address import SCHEME, Address
from jiboo.live.captioner import Captioner
from jiboo.live.events import Event, Final, Level, Notice, Partial, Ready
from jiboo.live.inflow import Gap, Inflow, Stopped
from jiboo.live.microphone import Microphone
from jiboo.live.pcm import Pcm
from jiboo.live.pipe import Pipe
from jiboo.live.playback import Playback
from jiboo.live.source import Source
from jiboo.live.stream import Stream
from jiboo.live.transcript import Transcript
from jiboo.outputs import OutputSet, targets
from jiboo.recogniser import SAMPLES_PER_MS, Floats
from jiboo.settings import Options, Settings, StrPath, project_settings
from jiboo.speech import FLOOR_DB
from jiboo.toolkit import Toolkits

BEHIND_S, CAUGHT_UP_S = 2.0, 0.5
HURRY = 150 * SAMPLES_PER_MS  # with more than this waiting, there is no time for partial text
LOOKING_SHARE = 0.4  # of the time, at most, goes on speech that has not ended
LONGEST_REST_MS = 5000
LEVEL_MS = 90

_FOR_FILES = ("guide", "script", "cache", "mux", "burn", "font")
_NO_WORDS = Cue(0, 0, "", "", "", 0.0, (), False)


class Session:
    """Iterate over it once. It ends with its source, or after `stop`."""

    def __init__(
        self,
        source: StrPath,
        *,
        name: str | None = None,
        raw: str | None = None,
        wait: bool = False,
        **options: Unpack[Options],
    ) -> None:
        """`source` is "mic", "mic:NAME", "-", an address or a file. A `Path` is always a file."""
        if unfit := [option for option in _FOR_FILES if options.get(option)]:
            raise UsageError(f"{unfit[0]} is for finished files, not for a live session")
        if name is not None and (not name.strip(". ") or Path(name).name != name):
            raise UsageError(f"{name!r} cannot be the start of a file's name; a folder goes in --out")
        self._started = datetime.now().astimezone()
        file = None if isinstance(source, str) and _is_special(source) else Path(source)
        self.settings = project_settings(file.parent if file else Path()).overridden(options)
        self._source = _source(file or os.fspath(source), self.settings, raw, wait)
        self._stem = name or (f"{file.stem}.live" if file else f"live-{self._started:%Y%m%d-%H%M%S}")
        self._toolkit = Toolkits().open(replace(self.settings, speakers=False))  # labels need the whole
        self.languages = self._toolkit.languages
        self._inflow = Inflow(self._source.can_wait)
        self._transcript: Transcript | None = None
        self._is_begun = False
        self._finished: list[Path] = []

    @property
    def written(self) -> list[Path]:
        """The files so far."""
        return [*self._transcript.written, *self._finished] if self._transcript else []

    def stop(self) -> None:
        """From any thread or a signal handler. Audio that has arrived still becomes cues."""
        self._inflow.end()

    def __iter__(self) -> Generator[Event, None, None]:
        if self._is_begun:
            raise UsageError("a live session runs once; make another")
        self._is_begun = True
        source, models, notes = self._source, self._toolkit.models, list[str]()
        with recognising(source.name):
            (captioner := Captioner(models.pipeline)).warm_up()
            models.pipeline.note_unreadable(notes.append)
            notes += [models.device.note, source.prepare(models.pipeline)]
        reader = Thread(target=self._read, name="jiboo-source", daemon=True)
        with closing(self._open_transcript()) as self._transcript:
            reader.start()
            try:
                yield Ready(source.name, self._transcript.json)
                yield from (Notice("note", note) for note in notes if note)
                with recognising(source.name):
                    yield from _Listening(captioner, self._inflow, self._transcript).events()
            except JibooError:
                self._transcript.discard_if_empty()
                raise
            finally:
                self._inflow.close()
                source.close()
                reader.join(source.ending_s)
        if set(self.settings.rendering.formats) - set(APPENDABLE):
            names = OutputSet.beside(self._transcript.json)
            self._finished = names.update(self.settings.rendering)[0] if names else []

    def _read(self) -> None:
        try:
            with suppress(Stopped):
                self._source.run(self._inflow)
        except Exception as error:  # raised on the session's own thread
            self._inflow.end(error)
        self._inflow.end()

    def _open_transcript(self) -> Transcript:
        live = {
            "ended": False,
            "source": self._source.name,
            "started": self._started.isoformat("T", "seconds"),
        }
        blank = Document(
            (),
            pack=self._toolkit.origin,
            settings=self._toolkit.record(),
            added={"live": live},
            languages=self.languages,
        )
        growing = {
            end: each
            for end, each in targets(self.settings.rendering, self.languages).items()
            if each.format in APPENDABLE
        }
        return Transcript(Path(self.settings.out or ""), self._stem, blank, growing)


def _is_special(source: str) -> bool:
    return source in ("-", "mic") or source.startswith("mic:") or bool(SCHEME.match(source.strip()))


def _source(source: Path | str, settings: Settings, raw: str | None, wait: bool) -> Source:
    is_piped = source == "-" or (isinstance(source, Path) and source.is_fifo())
    if raw is not None and not is_piped:
        raise UsageError("--raw describes standard input or a named pipe, and this source is neither")
    if isinstance(source, Path) and not is_piped and source.suffix.lower() != ".sdp":
        return Playback(source, settings.track, wait)
    if len(settings.track) > 1:
        raise UsageError("only a finished file's tracks can be mixed; give one --track")
    feed = next(iter(settings.track), None)
    if is_piped:
        return Pipe(
            source if isinstance(source, Path) else None, None if raw is None else Pcm.parse(raw), feed
        )
    if isinstance(source, Path):
        return Stream(Address.described_by(source), feed, wait)
    if SCHEME.match(source.strip()):
        return Stream(Address.parse(source), feed, wait)
    return Microphone(source.partition(":")[2].strip(), feed, wait)


class _Listening:
    """Shares the time between keeping up and showing partial text."""

    def __init__(self, captioner: Captioner, inflow: Inflow, transcript: Transcript) -> None:
        self._captioner, self._inflow, self._transcript = captioner, inflow, transcript
        self._shown, self._is_behind = "", False
        self._rested_ms = self._level_ms = 0
        self._peak = 0.0

    def events(self) -> Iterator[Event]:
        for item in self._inflow:
            if isinstance(item, Notice):
                yield item
            elif isinstance(item, Gap):
                yield from self._told(self._captioner.skip(item.samples))
            else:
                yield from self._pace()
                yield from self._told(self._captioner.hear(item))
                yield from self._level(item)
                if self._inflow.waiting <= HURRY:
                    yield from self._told(self._look())
            if self._inflow.waiting <= HURRY:
                self._transcript.sync()
        yield from self._told(self._captioner.skip())
        if self._inflow.error:
            raise self._inflow.error

    def _look(self) -> list[Cue]:
        captioner, started_s = self._captioner, time.monotonic()
        if not (captioner.expects_cue or (captioner.wants_look and captioner.now_ms >= self._rested_ms)):
            return []
        cues = captioner.look()
        if not cues:  # their time would have been spent anyway
            rest_ms = round(1000 * (time.monotonic() - started_s) / LOOKING_SHARE)
            self._rested_ms = captioner.now_ms + min(rest_ms, LONGEST_REST_MS)
        return cues

    def _told(self, cues: Iterable[Cue]) -> Iterator[Event]:
        for cue in cues:
            notices, self._shown = self._transcript.add(cue), ""
            yield Final(self._transcript.cues, cue, self._inflow.delay_ms(cue.characters[-1].end_ms))
            yield from notices
        partial = self._captioner.partial or _NO_WORDS
        if partial.text != self._shown:
            self._shown = partial.text
            yield Partial(partial, self._inflow.delay_ms(partial.end_ms or self._captioner.now_ms))

    def _level(self, samples: Floats) -> Iterator[Level]:
        self._peak, now_ms = float(np.abs(samples).max(initial=self._peak)), self._captioner.now_ms
        if now_ms >= self._level_ms + LEVEL_MS:
            decibels = 20 * np.log10(np.clip(self._peak, 10 ** (FLOOR_DB / 20), 1))
            yield Level(now_ms, round(float(decibels), 1), self._inflow.delay_ms(now_ms))
            self._peak, self._level_ms = 0.0, now_ms

    def _pace(self) -> Iterator[Notice]:
        lag_s = self._inflow.lag_s
        if not self._is_behind and lag_s > BEHIND_S:
            self._is_behind = True
            yield Notice("behind", f"{lag_s:.0f} s behind the source; catching up, without partial text")
        elif self._is_behind and lag_s < CAUGHT_UP_S:
            self._is_behind = False
            yield Notice("caught_up", "caught up with the source")
