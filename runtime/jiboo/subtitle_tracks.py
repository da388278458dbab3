"""Subtitle tracks inside a media file, and which of them is the guide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import av.stream
import regex
from av.container import InputContainer

from jiboo.container import keep_only, open_container, picture_stream, tick_seconds
from jiboo.errors import GuideError
from jiboo.guide import LARGEST_BYTES, UnsuitableGuideError, read_cues
from jiboo.language import as_guide
from jiboo.languages import HOKKIEN, MANDARIN, Language
from jiboo.picture.script import is_simplified
from jiboo.recogniser import GuideCue
from jiboo.timecode import timestamp

_TEXT_CODECS = frozenset({"ass", "mov_text", "srt", "ssa", "subrip", "text", "webvtt"})
_MANDARIN_TAGS = frozenset({"chi", "cmn", "zh", "zho"})
_FORCED_TITLE = regex.compile(r"(?<!non[- ]?|not |un|非)(?:forced|[強强]制)", regex.I)
_ASIDE_TITLE = regex.compile(r"commentary|\bSDH\b|[講讲][評评]|[評评][論论]|[粵粤]|cantonese", regex.I)
_ASS_HEADER = b"[Script Info]\nScriptType: v4.00+\n[V4+ Styles]\n[Events]\n"
_MARKUP_CHARACTER = regex.compile(r"[&<>{\\]")
_LONGEST_CUE_MS = 7000
_FEWEST_CUES_A_MINUTE = 1  # dialogue has ten or more
_LEAST_SHARE = 0.25  # of the time for which the fullest track is on screen


@dataclass(frozen=True)
class TrackGuide:
    number: int  # among the file's subtitle tracks, counted from 1
    language: str  # as tagged, which may be wrong or empty
    title: str
    cues: tuple[GuideCue, ...]
    written: Language = MANDARIN


class _Event(NamedTuple):
    start_ms: int
    duration_ms: int
    payload: bytes


def track_guide(path: Path, spoken: Language = HOKKIEN) -> tuple[TrackGuide | None, list[GuideError]]:
    """The best text track, if there is one, and why each track that is no guide is not."""
    passed_over: dict[int, GuideError] = {}

    def pass_over(number: int, cause: str) -> None:
        passed_over[number] = UnsuitableGuideError(
            f"{path}, subtitle track {number}: {cause}, so it is no guide"
        )

    with open_container(path) as container:
        streams = {}
        for number, stream in enumerate(container.streams.subtitles, 1):
            if cause := _unfit_by_header(stream, spoken):
                pass_over(number, cause)
            else:
                streams[number] = stream
        events = _events(container, list(streams.values()), path) if streams else {}
        duration_ms = (container.duration or 0) * 1000 // av.time_base
        tracks = []
        for number, stream in streams.items():
            try:
                name = Path(f"{path}, subtitle track {number}")
                cues = read_cues(_as_file(_codec(stream), events[stream.index]), name)
            except GuideError as error:
                passed_over[number] = error
            else:
                tracks.append(TrackGuide(number, stream.language or "", _title(stream), tuple(cues)))
    fullest_ms = max((_shown_ms(track.cues) for track in tracks), default=0)
    guides = []
    for track in tracks:
        if isinstance(found := as_guide([cue.text for cue in track.cues], spoken, track.language), str):
            pass_over(track.number, found)
        elif _is_sparse(track.cues, duration_ms, fullest_ms):
            pass_over(track.number, f"has too few cues ({len(track.cues)}) to be the whole dialogue")
        else:
            guides.append(replace(track, written=found))
    best = max(guides, key=_merit, default=None)
    if best:
        one_line = (GuideCue(cue.start_ms, cue.end_ms, cue.text.replace("\n", " ")) for cue in best.cues)
        best = replace(best, cues=tuple(one_line))
    return best, [passed_over[number] for number in sorted(passed_over)]


def text_tracks(path: Path) -> list[tuple[int, str, str, bytes]]:
    """The number, language and title of each full text track that is not Jiboo's, and the track as a file."""
    with open_container(path) as container:
        numbered = enumerate(container.streams.subtitles, 1)
        streams = {n: s for n, s in numbered if not _title(s).startswith("Jiboo") and not _unreadable(s)}
        events = _events(container, list(streams.values()), path) if streams else {}
        return [
            (number, stream.language or "", _title(stream), _as_file(_codec(stream), events[stream.index]))
            for number, stream in streams.items()
        ]


def _codec(stream: av.stream.Stream) -> str:
    return "" if stream.codec_context is None else stream.codec_context.name


def _title(stream: av.stream.Stream) -> str:
    """MP4 has no one place for a track's title."""
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    title = tags.get("title") or tags.get("name") or tags.get("handler_name", "")
    return "" if title == "SubtitleHandler" else title


def _unfit_by_header(stream: av.stream.Stream, spoken: Language) -> str | None:
    if stream.language == spoken.primary or _title(stream).startswith("Jiboo"):
        return f"is in {spoken.name} or is Jiboo's own output"
    return _unreadable(stream)


def _unreadable(stream: av.stream.Stream) -> str | None:
    if stream.disposition & av.stream.Disposition.forced or _FORCED_TITLE.search(_title(stream)):
        return "has forced subtitles only"
    if _codec(stream) not in _TEXT_CODECS:
        return "is not SubRip, ASS, WebVTT or MP4 text"
    return None


def _events(
    container: InputContainer, streams: Sequence[av.stream.Stream], path: Path
) -> dict[int, list[_Event]]:
    """By the stream's index, on the picture's clock. All tracks are read in one pass over the file."""
    first = picture_stream(container) or container.streams.best("audio")
    origin_s = (tick_seconds(first.start_time, first) or 0) if first else 0
    keep_only(container, streams)
    events: dict[int, list[_Event]] = {stream.index: [] for stream in streams}
    size = 0
    for packet in container.demux(list(streams)):
        if packet.size and (start_s := tick_seconds(packet.pts, packet.stream)) is not None:
            if (size := size + packet.size) > LARGEST_BYTES:
                raise GuideError(f"{path}: its subtitle tracks are over {LARGEST_BYTES >> 20} MB, too large")
            duration_ms = round((tick_seconds(packet.duration, packet.stream) or 0) * 1000)
            start_ms = round((start_s - origin_s) * 1000)
            events[packet.stream.index].append(_Event(start_ms, duration_ms, bytes(packet)))
    return events


def _as_file(codec: str, events: Sequence[_Event]) -> bytes:
    """The sidecar that the track was made from, so that the two are read alike."""
    ass = codec in ("ass", "ssa")
    blocks = [_ASS_HEADER] if ass else []
    for start_ms, end_ms, payload in _ended(events):
        start, end = (timestamp(max(0, ms)).encode() for ms in (start_ms, end_ms))
        if ass:
            fields = payload.rstrip(b"\0").split(b",", 2)[-1]  # after the order of reading and the layer
            blocks.append(b"Dialogue: 0,%s,%s,%s\n" % (start, end, fields))
        else:
            text = _mp4_text(payload) if codec == "mov_text" else payload.rstrip(b"\0")
            blocks.append(b"0\n%s --> %s\n%s\n\n" % (start, end, text))
    return b"".join(blocks)


def _ended(events: Sequence[_Event]) -> Iterator[tuple[int, int, bytes]]:
    """An event that states no duration lasts until the next."""
    for at, event in enumerate(events):
        until_next_ms = events[at + 1].start_ms - event.start_ms if at + 1 < len(events) else _LONGEST_CUE_MS
        duration_ms = event.duration_ms or min(until_next_ms, _LONGEST_CUE_MS)
        yield event.start_ms, event.start_ms + max(0, duration_ms), event.payload


def _mp4_text(payload: bytes) -> bytes:
    """A length, then text without markup, then styles."""
    data = payload[2 : 2 + int.from_bytes(payload[:2])]
    text = data.decode("utf-16" if data.startswith(b"\xfe\xff") else "utf-8", "replace")
    return _MARKUP_CHARACTER.sub(lambda character: f"&#{ord(character[0])};", text).encode()


def _shown_ms(cues: Sequence[GuideCue]) -> int:
    """Signs and karaoke may be thousands of cues at once, so time is a better measure than number."""
    shown_ms = reached_ms = 0
    for cue in cues:
        end_ms = min(cue.end_ms, cue.start_ms + _LONGEST_CUE_MS)
        shown_ms += max(0, end_ms - max(reached_ms, cue.start_ms))
        reached_ms = max(reached_ms, end_ms)
    return shown_ms


def _is_sparse(cues: Sequence[GuideCue], duration_ms: int, fullest_ms: int) -> bool:
    too_few = len(cues) < duration_ms // 60_000 * _FEWEST_CUES_A_MINUTE
    return too_few or _shown_ms(cues) < _LEAST_SHARE * fullest_ms


def _merit(track: TrackGuide) -> tuple[bool, bool, bool, int]:
    return (
        track.language != "yue" and not _ASIDE_TITLE.search(track.title),
        not is_simplified("".join(cue.text for cue in track.cues)),
        track.language.split("-")[0].lower() in _MANDARIN_TAGS,
        -track.number,
    )
