"""The containers that Jiboo writes, and which of them holds a source's tracks best.

That depends on the release of FFmpeg, so it is found by trying, on the first moments of the source.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import ffmpeg

from jiboo.container import open_container
from jiboo.errors import MediaError, UsageError
from jiboo.video import VideoError
from jiboo.video.movie import Movie, Track, read_track
from jiboo.video.program import FFmpeg, FFmpegError, MachineError

COPY = "copy"
_TRIAL_S = 2


@dataclass(frozen=True)
class Container:
    muxer: str
    text_codec: str
    lossless_audio: str | None

    @property
    def is_quicktime(self) -> bool:
        return self.text_codec == "mov_text"


_MP4 = Container("mp4", "mov_text", "alac")
_BY_SUFFIX = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", "mov_text", "pcm_s24le"),
    ".mkv": Container("matroska", "subrip", "pcm_s24le"),
    ".webm": Container("webm", "webvtt", None),
}
# By the source's reader. MOV suits MXF because it has a timecode track.
_STAND_INS = {"mov": (".mp4", ".mov", ".mkv"), "mxf": (".mov", ".mkv")}
_USUAL_STAND_INS = (".mkv", ".mov")


@dataclass(frozen=True)
class Fit:
    """How a source's tracks go into one container."""

    container: Container
    codecs: Mapping[Track, str]  # for each track that is kept, in order: COPY or an encoder
    attached: tuple[Track, ...]  # cover art, which a plain copy would make a second picture in Matroska
    left_out: tuple[Track, ...]

    @property
    def changed(self) -> list[Track]:
        return [*self.left_out, *(track for track, codec in self.codecs.items() if codec != COPY)]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{track} does not fit the container, and was "
            + (f"converted to {self.codecs[track]}" if track in self.codecs else "left out")
            for track in self.changed
        )


def best_suffix(program: FFmpeg, movie: Movie, new_picture: bool = False) -> str:
    """The source's own if that holds everything, or else the one that changes least."""
    own = movie.path.suffix.lower()
    suffixes = [own] if own in _BY_SUFFIX and not (new_picture and own == ".webm") else []
    changes: dict[str, int] = {}
    refusals = []
    for suffix in dict.fromkeys([*suffixes, *_STAND_INS.get(movie.reader, _USUAL_STAND_INS)]):
        try:
            changes[suffix] = sum(
                track.kind != "data" for track in fit(program, movie, suffix, new_picture).changed
            )
        except VideoError as refusal:
            refusals.append(refusal)
        if changes.get(suffix) == 0:
            break
    if not changes:
        raise refusals[0]
    return min(changes, key=changes.__getitem__)


@lru_cache(maxsize=8)
def fit(program: FFmpeg, movie: Movie, suffix: str, new_picture: bool = False) -> Fit:
    """With `new_picture`, the caller encodes the picture. The tracks of our earlier muxing are dropped."""
    container = _BY_SUFFIX.get(suffix.lower())
    if container is None:
        raise UsageError(f'cannot write a video as "{suffix}"; choose from {", ".join(_BY_SUFFIX)}')
    attached = tuple(track for track in movie.tracks if track.art and container.muxer == "matroska")
    tracks = [track for track in movie.tracks if not track.ours and track not in attached]
    # FFmpeg would copy other data into QuickTime, but under a description that no player can read.
    keeps_data = movie.reader == "mov" and container.is_quicktime
    codecs = {
        track: COPY for track in tracks if track.kind != "data" or (keeps_data and track.codec == "bin_data")
    }
    tried = {track: COPY for track in codecs if not (new_picture and track == movie.picture)}
    if tried and _refusal(program, movie, container, tried):
        stand_ins = {"audio": container.lossless_audio, "subtitle": container.text_codec}
        # Some tracks cannot stand alone, so each is tried beside the picture.
        picture = {} if new_picture else {movie.picture: COPY}
        if picture and (cause := _refusal(program, movie, container, picture)):
            raise VideoError(f"{movie.path}: its picture cannot be copied into {suffix} ({cause})")
        for track in tried.keys() - picture.keys():
            fitting = (
                codec
                for codec in (COPY, stand_ins.get(track.kind))
                if codec and not _refusal(program, movie, container, picture | {track: codec})
            )
            if codec := next(fitting, None):
                codecs[track] = codec
            else:
                del codecs[track]
    if _has_audio(tracks) and not _has_audio(list(codecs)):
        raise VideoError(f"{movie.path}: its sound can be neither copied into {suffix} nor converted")
    return Fit(container, codecs, attached, tuple(track for track in tracks if track not in codecs))


def _has_audio(tracks: Sequence[Track]) -> bool:
    return any(track.kind == "audio" for track in tracks)


def _refusal(program: FFmpeg, movie: Movie, container: Container, codecs: Mapping[Track, str]) -> str | None:
    source = movie.input()
    options = {f"c:{at}": codec for at, codec in enumerate(codecs.values())}
    streams = [source[str(track.index)] for track in codecs]
    with TemporaryDirectory(prefix="jiboo-") as folder:
        try:
            trial = ffmpeg.output(*streams, "trial", format=container.muxer, t=_TRIAL_S, **options)
            program.run(trial.get_args(), Path(folder))
        except MachineError as error:
            raise VideoError(f"{movie.path}: ffmpeg failed in the temporary folder ({error})") from error
        except FFmpegError as error:
            return str(error)
        # QuickTime's muxer takes some codecs under a tag that nothing can read.
        with suppress(MediaError), open_container(Path(folder, "trial")) as result:
            written = [read_track(result, stream) for stream in result.streams if stream.type != "data"]
            if not {track.codec for track in written} <= {*codecs.values(), *(t.codec for t in codecs)}:
                return "it could not be played there"
    return None
