from dataclasses import dataclass

import av
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from jiboo.cue import Cue
from jiboo.document import Document, Entry, Source


@pytest.fixture(scope="session")
def film(ffmpeg):
    """A grey picture with a tone. `before` is for the tone's input and `options` for the output."""

    def make(path, options="", size="160x90", rate="10", seconds=3, before=""):
        picture = f"-f lavfi -i color=gray:s={size}:r={rate}:d={seconds}"
        return ffmpeg(
            f"{picture} {before} -f lavfi -i sine=r=48000:d={seconds} -map 0 -map 1 {options}", path
        )

    return make


@pytest.fixture(scope="session")
def plain(film, tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "plain.mp4")


@pytest.fixture(scope="session")
def document():
    def make(text="𪜶愛睏", translation="他們想睡", roman="In ài-khùn", times=((1000, 2000),), region=None):
        cues = [Cue(start, end, text, roman, translation, 1.0, (), False) for start, end in times]
        source = Source("", "", 0, 0, 0, None, 1, 1, burned_region=region)
        return Document(tuple(Entry(number, cue) for number, cue in enumerate(cues, 1)), source)

    return make


@dataclass
class Played:
    """A file as PyAV reads it. Times are in milliseconds from the first frame."""

    path: object

    def open(self):
        return av.open(f"file:{self.path}")

    def packets(self, kind, number=0):
        with self.open() as container:
            picture = container.streams.video[0]
            origin = picture.start_time * picture.time_base
            return [
                (
                    round((packet.pts * packet.time_base - origin) * 1000),
                    round((packet.duration or 0) * packet.time_base * 1000),
                    bytes(packet),
                )
                for packet in container.demux(getattr(container.streams, kind)[number])
                if packet.size and packet.pts is not None
            ]

    def sound(self):
        return b"".join(data for _, _, data in self.packets("audio"))

    def cues(self, number=0):
        skip = 2 if self.path.suffix in (".mp4", ".mov") else 0  # a length comes first there
        packets = self.packets("subtitles", number)
        return [
            (start, start + length, data[skip:].decode()) for start, length, data in packets if data[skip:]
        ]

    def tags(self, name):
        with self.open() as container:
            return [stream.metadata.get(name) for stream in container.streams.subtitles]

    def ink(self):
        """By time, where each frame is no longer grey."""
        with self.open() as container:
            frames = [(frame.time, frame.to_ndarray(format="gray")) for frame in container.decode(video=0)]
        return {round((time - frames[0][0]) * 1000): np.abs(grey - 128.0) > 50 for time, grey in frames}


@pytest.fixture(scope="session")
def played():
    return lambda video: Played(getattr(video, "path", video))


@pytest.fixture
def install_font(tmp_path, monkeypatch):
    """Makes the only installed fonts. Each character is a solid square of one em, unless it is `blank`."""
    folder = tmp_path / "installed"
    folder.mkdir()
    monkeypatch.setattr("jiboo.video.fonts.folders", lambda: [folder, tmp_path / "absent"])

    def install(family, characters, blank="", ascent=900, weight=400):
        pen = TTGlyphPen(None)
        pen.moveTo((0, -120))
        for point in ((0, 880), (1000, 880), (1000, -120)):
            pen.lineTo(point)
        pen.closePath()
        glyphs = {
            ".notdef": TTGlyphPen(None).glyph(),
            "square": pen.glyph(),
            "blank": TTGlyphPen(None).glyph(),
        }
        builder = FontBuilder(1000)
        builder.setupGlyphOrder(list(glyphs))
        builder.setupCharacterMap(
            dict.fromkeys(map(ord, characters), "square") | dict.fromkeys(map(ord, blank), "blank")
        )
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
        builder.setupHorizontalHeader(ascent=ascent, descent=-200)
        builder.setupNameTable({"familyName": family, "styleName": "Regular"})
        builder.setupOS2(usWinAscent=ascent, usWinDescent=200, usWeightClass=weight)
        builder.setupPost()
        builder.save(path := folder / f"{family} {weight}.ttf")
        return path

    return install


@pytest.fixture(scope="session")
def turned():
    """An MP4 as a phone held upright writes it. FFmpeg's option for this differs between releases."""

    def turn(source, path):
        content, one = source.read_bytes(), 1 << 16
        upright, sideways = (
            np.array([a, b, 0, c, d, 0, 0, 0, 1 << 30], ">i4").tobytes()
            for a, b, c, d in ((one, 0, 0, one), (0, -one, one, 0))
        )
        at = content.index(b"tkhd")
        path.write_bytes(content[:at] + content[at:].replace(upright, sideways, 1))
        return path

    return turn
