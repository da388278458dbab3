import csv
import os
import shutil
import subprocess
from fractions import Fraction
from itertools import islice
from operator import itemgetter
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import settings

# Importing jiboo here also turns off ONNX Runtime's telemetry before any test module can import that.
import jiboo
from jiboo.cue import Cue
from jiboo.media import Media
from jiboo.pack import MANIFEST, Pack
from jiboo.timecode import timestamp

pytest_plugins = ["tiny_models", "edited_results"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


@pytest.fixture(scope="session", autouse=True)
def _away_from_home(tmp_path_factory):
    """No test reads or writes the packs and caches of whoever runs it, or uses their GPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JIBOO_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("JIBOO_CACHE_MB", "0")  # or one test would recall what another had heard
        patch.setenv("CUDA_VISIBLE_DEVICES", "-1")
        yield


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """An empty store of the test's own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("JIBOO_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data():
    """The folder of real speech, which is not ours to put in the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        missing("needs the recordings in ../shared/data (see CONTRIBUTING.md)")
    return folder


@pytest.fixture(scope="session")
def write_media():
    """Write `samples` (a row for each channel) to a file. `retime` maps each packet's time, or drops it."""

    def write(path, samples, codec="pcm_s16le", layout="mono", rate=16_000, picture_s=0, **how):
        retime = how.get("retime", lambda seconds: seconds)
        frame_rate, offset_s = how.get("frame_rate", Fraction(25)), how.get("offset_s", 0)
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(f"file:{path}", "w", options=how.get("options")) as container:
            container.metadata.update(how.get("metadata", {}))
            packets = []
            if picture_s:
                picture = container.add_stream("mpeg2video" if path.suffix == ".ts" else "mpeg4", frame_rate)
                picture.codec_context.width = picture.codec_context.height = 32
            if samples is not None:
                sound = container.add_stream(codec, rate, layout=layout)
                if codec == "aac":
                    sound.codec_context.options = {
                        "aac_coder": "fast"
                    }  # the default can loop for ever in PyAV 19
                rows = np.atleast_2d(samples).astype(np.float32)
                for at in range(0, rows.shape[1], 1024):
                    packed = np.ascontiguousarray(rows[:, at : at + 1024].T).reshape(1, -1)
                    frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
                    frame.sample_rate, frame.pts, frame.time_base = rate, at, Fraction(1, rate)
                    packets += sound.encode(frame)
                packets += sound.encode(None)
            timed = [(retime(seconds_of(packet)), packet) for packet in packets if packet.size]
            if picture_s:
                grey = np.full((48, 32), 128, np.uint8)
                for number in range(round(picture_s * frame_rate)):
                    frame = av.VideoFrame.from_ndarray(grey, "yuv420p")
                    frame.pts = number
                    timed += [(seconds_of(packet), packet) for packet in picture.encode(frame)]
                timed += [(seconds_of(packet), packet) for packet in picture.encode(None)]
            for seconds, packet in sorted((pair for pair in timed if pair[0] is not None), key=itemgetter(0)):
                base = packet.time_base
                packet.pts = packet.dts = round((seconds + offset_s) * base.denominator / base.numerator)
                container.mux(packet)
        return path

    def seconds_of(packet):
        return packet.pts * packet.time_base.numerator / packet.time_base.denominator

    return write


@pytest.fixture(scope="session")
def read_aloud(data):
    """Read sentences, two seconds apart: the samples, and each one's row with its times added."""

    def read(chosen):
        with (data / "sentences" / "dev.tsv").open(encoding="utf-8") as table:
            rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[chosen]
        parts, position = [], 0
        for row in rows:
            clip = np.concatenate(list(Media.open(data / "sentences" / row["audio"]).audio()))
            loud = np.flatnonzero(np.abs(clip) > np.abs(clip).max() / 20)
            parts += [np.zeros(32_000, np.float32), clip]
            row["start_ms"], row["end_ms"] = ((position + 32_000 + int(at)) // 16 for at in loud[[0, -1]])
            position += 32_000 + len(clip)
        return np.concatenate([*parts, np.zeros(16_000, np.float32)]), rows

    return read


@pytest.fixture(scope="session")
def sentences(read_aloud):
    return read_aloud(slice(30, 210, 30))


@pytest.fixture(scope="session")
def music(data):
    """Forty seconds of each of two pieces."""
    pieces = (Media.open(path) for path in sorted((data / "music" / "train").glob("*.opus"))[:2])
    return [np.resize(np.concatenate(list(islice(piece.audio(), 25))), 40 * 16_000) for piece in pieces]


@pytest.fixture(scope="session")
def subtitler():
    """With the starter pack, which it loads once."""
    return jiboo.Subtitler()


@pytest.fixture(scope="session")
def write_srt():
    """Write the Mandarin of rows such as those of `sentences`."""

    def write(path, rows, late_ms=0, encoding="utf-8"):
        times = (
            " --> ".join(timestamp(row[end] + late_ms, ",") for end in ("start_ms", "end_ms")) for row in rows
        )
        blocks = (
            f"{n}\n{at}\n{row['translation']}\n\n"
            for n, (at, row) in enumerate(zip(times, rows, strict=True), 1)
        )
        path.write_text("".join(blocks), encoding)
        return path

    return write


@pytest.fixture(scope="session")
def ffmpeg():
    """Runs ffmpeg with the words of `options`, and returns the file that it wrote."""
    if not (program := shutil.which("ffmpeg")):
        missing("needs ffmpeg on PATH (Debian: ffmpeg)")

    def run(options, path, *inputs):
        path.parent.mkdir(parents=True, exist_ok=True)
        read = [word for source in inputs for word in ("-i", f"file:{source}")]
        command = [program, "-nostdin", "-v", "error", "-y", *read, *options.split(), f"file:{path}"]
        subprocess.run(command, check=True, cwd=path.parent)
        return path

    return run


@pytest.fixture
def make_pack(tmp_path_factory):
    """A pack without models, for tests in which `fake_pipeline` does the listening."""

    def make(name="fake"):
        folder = tmp_path_factory.mktemp("pack")
        (folder / MANIFEST).write_text(Pack(folder, name, "nan", {}).manifest())
        return folder

    return make


@pytest.fixture
def fake_pipeline(monkeypatch):
    """Hears one cue in any audio that is not silent. `during` is called after it, as a fault would be."""

    class FakePipeline:
        runs = 0
        text = "𪜶愛睏"
        during = recogniser = None

        def __init__(self, pack, profile, glossary, device, separation=None):
            self.pack, self.profile, self.glossary, self.device = pack, profile, glossary, device
            FakePipeline.made.append(self)

        def warm_up(self, quickly):
            pass

        def cues(self, audio, guide, frame_rate, script, note, spans, recall=None, cache=None, cast=None):
            FakePipeline.runs += 1
            if sum(float(np.abs(block).sum()) for block in audio):
                translation = guide[0].text if guide else "他們想睡"
                yield Cue(100, 1000, self.text, "In ài-khùn", translation, 0.3, (), bool(guide))
            if FakePipeline.during:
                FakePipeline.during()

    FakePipeline.made = []
    monkeypatch.setattr("jiboo.pipeline.Pipeline", FakePipeline)
    return FakePipeline


@pytest.fixture
def make_video(write_media):
    """A second of tone. Another `pitch` gives other content of the same size."""
    return lambda path, pitch=1: write_media(path, np.sin(np.arange(16_000) * pitch / 10) / 4)
