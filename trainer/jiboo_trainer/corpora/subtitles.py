"""An episode's subtitle files and tracks, as the spoken lines of each language."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from jiboo.dialogue import HOKKIEN_TITLE
from jiboo.media import Media
from jiboo.parting import HOKKIEN, Line, by_language
from jiboo.reading import SubtitleError, SubtitleFile, read_bytes
from jiboo.sidecars import MANDARIN_TAGS, UNREADABLE_SUFFIXES
from jiboo.subtitle_tracks import text_tracks
from jiboo.timecode import timestamp
from jiboo_trainer.corpora import wording
from jiboo_trainer.corpora.faults import Fault
from jiboo_trainer.corpora.utterance import MANDARIN

_HOKKIEN_TAGS = "nan oan hokkien taigi taiwanese minnan latn tailo poj 台語 臺語 台文 臺文 閩南語 台羅 臺羅"
_OTHERS = "en eng english, es spa spanish, fr fra fre french, hi hin hindi, id ind, vi vie, th tha"
# By each tag that a file's name or a track may have, its language.
TAGS = {
    **dict.fromkeys(MANDARIN_TAGS, MANDARIN),
    **dict.fromkeys(_HOKKIEN_TAGS.split(), HOKKIEN),
    **{tag: tags.split()[0] for tags in _OTHERS.split(",") for tag in tags.split()},
}


class Subtitles(NamedTuple):
    name: str
    lines: dict[str, list[Line]]  # by language
    faults: list[Fault]


def read_sidecar(path: Path, tags: set[str], media: Media) -> Subtitles:
    if path.suffix.lower() in UNREADABLE_SUFFIXES:
        raise SubtitleError(f"{path}: cannot be read in this format; convert it to SRT")
    named = {TAGS[tag] for tag in tags if tag in TAGS}
    if HOKKIEN in named and not tags & {"zh", "zho", "chi", "cmn", "mandarin", "華語"}:
        named.discard(MANDARIN)  # nan-TW and nan-Hant
    return _read(SubtitleFile.parse(read_bytes(path), path), named, media, wording.is_narrow(path))


def read_tracks(media: Media) -> Iterator[Subtitles]:
    for number, language, title, content in text_tracks(media.path):
        tagged = HOKKIEN if HOKKIEN_TITLE.search(title) else TAGS.get(language.split("-")[0].lower(), "")
        file = SubtitleFile.parse(content, Path(f"{media.path}, subtitle track {number}"))
        yield _read(file, {tagged} - {""}, media, narrow=False)


def _read(file: SubtitleFile, named: Collection[str], media: Media, narrow: bool) -> Subtitles:
    # ASS draws outlines by repeating a cue, and puts signs where they stand in the picture.
    shown = list({(cue.start_ms, cue.end_ms, cue.lines): cue for cue in file.cues}.values())
    dialogue = [cue for cue in shown if not re.search(r"(?:pos|move)\(", cue.lane)]
    shown = sorted(dialogue if 2 * len(dialogue) > len(shown) else shown, key=lambda cue: cue.start_ms)
    zero_ms = media.zero_ms(shown[len(shown) // 2].start_ms) if shown else 0
    names = wording.labels(line for cue in shown for line in cue.lines)
    cues, faults = [], []
    for cue in shown:
        origin = f"{file.path}, cue at {timestamp(cue.start_ms)}"
        lines, label = wording.spoken((unicodedata.normalize("NFC", line) for line in cue.lines), names)
        if not lines or cue.end_ms <= zero_ms > 0:
            continue
        if cue.end_ms <= cue.start_ms:
            faults.append(Fault(origin, "does not end after it starts"))
        elif cause := wording.lost_characters(" ".join(lines), "", narrow):
            faults.append(Fault(origin, cause))
        else:
            start_ms, end_ms = max(0, cue.start_ms - zero_ms), cue.end_ms - zero_ms
            cues.append(Line(start_ms, end_ms, lines, origin, file.speaker(cue) or label, cue.lane))
    return Subtitles(str(file.path), by_language(cues, named), faults)
