"""Whole recordings, with subtitles beside them or inside them."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from jiboo.annotations import RECORD
from jiboo.captions import TAGS as OUR_TAGS
from jiboo.errors import JibooError
from jiboo.inputs import MEDIA_SUFFIXES
from jiboo.media import Media
from jiboo.outputs import JSON_SUFFIX, OutputSet
from jiboo.parting import HOKKIEN, ROMAN, Line, joined, likeness
from jiboo.sidecars import Folder, fold
from jiboo_trainer.corpora import reviewed, subtitles
from jiboo_trainer.corpora.faults import Fault, Findings, Lack, Note
from jiboo_trainer.corpora.pairing import paired
from jiboo_trainer.corpora.paths import lasting_name
from jiboo_trainer.corpora.subtitles import Subtitles
from jiboo_trainer.corpora.utterance import MANDARIN, Utterance

_LEAD = {"text": HOKKIEN, "roman": ROMAN, "translation": MANDARIN}  # by field, the language that gives it
_NAMES = {HOKKIEN: "Hokkien", ROMAN: "Tâi-lô", MANDARIN: "Mandarin"}
# Lines that are paired with the wrong Mandarin still share a tenth of their characters with it.
_IN_STEP, _ENOUGH_PAIRS = 0.25, 20


class Shelf:
    """The episodes of one folder."""

    def __init__(self, folder: Path, needed: Collection[str], part: str = "") -> None:
        self._needed, self._part = needed, part
        self._sidecars = Folder(folder, {*subtitles.TAGS, "jiboo"})
        self._files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        self._recordings: dict[str, Path] = {}
        for path in self._files:
            if path.suffix.lower() in MEDIA_SUFFIXES:
                self._recordings.setdefault(fold(path.stem), path)
        self._outputs: dict[Path, list[OutputSet]] = defaultdict(list)  # by recording
        self._lost: dict[Path, Fault] = {}  # by document
        for path in self._files:
            if path.name.endswith(JSON_SUFFIX):
                self._shelve(OutputSet(folder, path.name.removesuffix(JSON_SUFFIX)))

    def _shelve(self, outputs: OutputSet) -> None:
        try:
            stated = reviewed.recording(outputs)
        except JibooError as error:
            stated, self._lost[outputs.json] = None, Fault.of(error, outputs.json)
        beside = (self._recordings.get(fold(stem)) for stem in (outputs.stem, stated.stem if stated else ""))
        found = stated if stated and stated.is_file() else next(filter(None, beside), None)
        if found:
            self._outputs[Path(os.path.realpath(found))].append(outputs)
        else:
            self._lost.setdefault(
                outputs.json, Fault(str(outputs.json), "its video or audio file is missing")
            )

    def read(self, named: Sequence[Path]) -> Findings:
        """Recordings and documents. A video and its own sound track, with one name, are one episode."""
        seen: dict[str, Path] = {}
        real = {path: Path(os.path.realpath(path)) for path in named}
        for path in named:
            if path.name.endswith(JSON_SUFFIX):
                continue
            if (twin := seen.setdefault(fold(path.stem), path)) != path:
                yield Note(f"{path}: leaving it out, as it has the name and subtitles of {twin.name}")
            else:
                yield from self._episode(path, self._documents(path))
        recordings = set(real.values())
        for recording, documents in self._outputs.items():
            if recording not in recordings and (wanted := [each for each in documents if each.json in real]):
                yield from self._episode(recording, wanted, with_subtitles=False)
        yield from (fault for path, fault in self._lost.items() if path in real)

    def _documents(self, recording: Path) -> list[OutputSet]:
        """Its own, or else those of its twin."""
        stem = fold(recording.stem)
        twins = (each for path, its in self._outputs.items() if fold(path.stem) == stem for each in its)
        return self._outputs.get(Path(os.path.realpath(recording))) or [
            each for each in twins if fold(each.stem).startswith(stem)
        ]

    def _episode(self, path: Path, documents: Sequence[OutputSet], with_subtitles: bool = True) -> Findings:
        try:
            media = Media.open(path)
            found: dict[str, Subtitles] = {}
            if records := [each for each in documents if each.document and RECORD in each.document.added]:
                documents, with_subtitles = records, False  # which may be the transcript that they correct
            for each in self._subtitles(media, documents, found) if with_subtitles else ():
                found |= {language: each for language in each.lines if language not in found}
            if HOKKIEN not in found and documents:
                readings = [list(reviewed.read(each, media, self._part)) for each in documents]
                best = max(readings, key=lambda read: sum(isinstance(each, Utterance) for each in read))
                usable_without = with_subtitles and (self._lead(found) or not self._needed)
                if any(isinstance(each, Utterance) for each in best) or not usable_without:
                    yield from best
                    return
            yield from self._utterances(media, found)
        except JibooError as error:
            yield Fault.of(error, path)

    def _subtitles(
        self, media: Media, documents: Sequence[OutputSet], found: Mapping[str, Subtitles]
    ) -> Iterator[Subtitles]:
        """Likeliest first. Tracks cost a pass over the whole file, so they are read only if need be."""
        ours = {each.path(suffix).name for each in documents for suffix in each.recorded}
        for path, tags in self._sidecars.tagged(media.path):
            try:
                if path.name not in ours:
                    yield subtitles.read_sidecar(path, tags, media)
            except JibooError:
                if path.suffix.lower() != ".xml":  # cameras and editors keep their own notes under that name
                    raise
        if media.has_subtitles and not {HOKKIEN, MANDARIN} <= found.keys():
            yield from sorted(subtitles.read_tracks(media), key=_shortfall)

    def _lead(self, found: Collection[str]) -> str | None:
        """The language whose cues give the times."""
        wanted = [language for field, language in _LEAD.items() if field in self._needed]
        return next((name for name in wanted[:1] or _LEAD.values() if name in found), None)

    def _utterances(self, media: Media, found: Mapping[str, Subtitles]) -> Findings:
        path, episode = media.path, lasting_name(media.path)
        if not (lead := self._lead(found)):
            if self._needed:
                language = next(_NAMES[name] for field, name in _LEAD.items() if field in self._needed)
                tag = "zh" if language == "Mandarin" else "nan"
                yield Lack(str(path), f"has no {language} subtitles, such as {path.stem}.{tag}.srt")
            else:
                yield Utterance(path, episode=episode, part=self._part)
            return
        yield from dict.fromkeys(fault for each in found.values() for fault in each.faults)
        if Path(name := found[lead].name).stem.endswith(tuple(f".{tag}" for tag in OUR_TAGS)):
            yield Note(f"{name}: named like Jiboo's own output, but without its JSON, so taken as checked")
        runs = list(paired({language: each.lines[language] for language, each in found.items()}, lead))
        texts = [
            {language: joined(cue.text for cue in cues) for language, cues in run.items()} for run in runs
        ]
        if lead == HOKKIEN and MANDARIN in found and found[MANDARIN] is not found[HOKKIEN]:
            pairs = [(each[HOKKIEN], each[MANDARIN]) for each in texts if MANDARIN in each]
            if min(len(found[name].lines[name]) for name in (HOKKIEN, MANDARIN)) >= _ENOUGH_PAIRS and (
                likeness(pairs) < _IN_STEP
            ):
                yield Fault(found[MANDARIN].name, f"is not in step with {Path(found[HOKKIEN].name).name}")
                return
        for run, said in zip(runs, texts, strict=True):
            yield self._utterance(path, episode, run[lead], said)

    def _utterance(self, path: Path, episode: str, cues: Sequence[Line], said: dict[str, str]) -> Utterance:
        text, roman = said.pop(HOKKIEN, ""), said.pop(ROMAN, "")
        start_ms, end_ms = cues[0].start_ms, max(cue.end_ms for cue in cues)
        speaker = cues[0].speaker if len({cue.speaker for cue in cues}) == 1 else ""
        return Utterance(
            path, start_ms, end_ms, text, roman, said, speaker, episode, cues[0].origin, self._part
        )


def _shortfall(track: Subtitles) -> int:
    """A track of signs or songs has fewer cues than that of the dialogue."""
    return -max(map(len, track.lines.values()), default=0)
