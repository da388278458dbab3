"""A picture as FFmpeg's filters are given it, already upright, and how to encode one like it."""

import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from tempfile import gettempdir
from typing import Self

import ffmpeg

from jiboo.video import VideoError
from jiboo.video.containers import Container
from jiboo.video.movie import Movie
from jiboo.video.program import FFmpeg, FFmpegError

_FRAME = re.compile(r" fmt:(\w+) .*?sar:(\d+)/(\d+) s:(\d+)x(\d+) i:([PTB])")
_DEEP = re.compile(r"(?:9|1[0246]|48|64)[lb]e$")


@dataclass(frozen=True)
class Raster:
    width: int
    height: int
    pixel_aspect: Fraction
    pixel_format: str
    first_field: str | None  # "tff" or "bff", if it is interlaced

    @classmethod
    def probe(cls, program: FFmpeg, movie: Movie) -> Self:
        """FFmpeg is asked, and not PyAV, because releases differ in what they rotate and crop."""
        picture = movie.input()[str(movie.picture.index)]
        first = ffmpeg.output(picture, "-", format="null", vf="showinfo", vframes=1, v="info")
        try:
            frame = _FRAME.search(program.run(first.get_args(), Path(gettempdir())))
        except FFmpegError:
            frame = None
        if not frame:
            raise VideoError(f"{movie.path}: its picture ({movie.picture.codec}) cannot be decoded by ffmpeg")
        wide, high, width, height = map(int, frame.group(2, 3, 4, 5))
        pixel_aspect = Fraction(wide, high) if wide and high else Fraction(1)
        return cls(width, height, pixel_aspect, frame[1], {"T": "tff", "B": "bff"}.get(frame[6]))

    @property
    def shown_size(self) -> tuple[int, int]:
        return round(self.width * self.pixel_aspect), self.height

    @property
    def aspect(self) -> float:
        return float(self.width * self.pixel_aspect / self.height)

    def encoding(self, draw: str, movie: Movie, container: Container) -> dict[str, str]:
        """FFmpeg's options for the new picture, which has been through the filter `draw`."""
        if movie.picture.codec == "prores" and container.muxer != "mp4":
            pixel_format = "yuv422p10le"
            options = {"c": "prores_ks", "profile": "hq"}
        else:
            chroma = "422" if "422" in self.pixel_format else "420"
            depth = "10le" if _DEEP.search(self.pixel_format) else ""
            pixel_format = f"yuv{chroma}p{depth}"
            options = {"c": "libx264", "crf": "18", "preset": "veryfast"}
        rows = 4 if self.first_field and "420" in pixel_format else 2
        filters = [f"scale=interl={int(bool(self.first_field))}", f"format={pixel_format}", draw]
        if self.width % 2 or self.height % rows:  # H.264 codes whole samples of colour
            filters.append(f"pad=ceil(iw/2)*2:ceil(ih/{rows})*{rows}")
        if self.first_field:
            filters.append(f"setfield={self.first_field}")
            options["flags"] = "+ildct+ilme"
        # Each frame keeps its own time, which matters where the rate varies or frames were lost.
        return options | {"filter": ",".join(filters), "fps_mode": "vfr", "enc_time_base": movie.tick}
