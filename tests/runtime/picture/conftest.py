from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

# The rows of lines.png, each 40 pixels high, in Noto Sans CJK TC.
LINES = [
    "他明天會來台北",
    "她明天會來台北",
    "我們先去吃飯，好嗎？",
    "後面還有三公里",
    "好",
    "新聞台",
    "颱風明天登陸各地嚴防豪雨股市今天上漲兩百點高鐵連假加開班次",
    "这个问题没有关系",
    "我们说过很多话",
    "See you tomorrow",
    *(f"19:30:0{second}" for second in range(10)),
]


@pytest.fixture(scope="session")
def draw():
    """Draw one of LINES in white with a black outline. `x` is its centre, or with `left` its start."""
    sheet = cv2.imdecode(np.fromfile(Path(__file__).with_name("lines.png"), np.uint8), cv2.IMREAD_GRAYSCALE)

    def draw(picture, text, y=300, x=320, left=False, opacity=1):
        row = sheet[LINES.index(text) * 40 :][:40]
        row = row[:, : np.flatnonzero(row.any(axis=0))[-1] + 5]
        shift = np.float32([[1, 0, x if left else x - row.shape[1] // 2], [0, 1, 0]])
        fill = cv2.warpAffine(row, shift, (picture.shape[1], 40)) * np.float32(opacity / 255)
        outline = cv2.dilate(fill, np.ones((5, 5), np.uint8))
        picture[y : y + 40] = (picture[y : y + 40] * (1 - outline) + 16 * outline) * (1 - fill) + 235 * fill

    return draw


@pytest.fixture(scope="session")
def scenery():
    """A detailed picture that pans. Each `shot` has another."""
    backdrops = {}

    def scenery(time_s, shot=0, size=(640, 360)):
        if shot not in backdrops:
            random = np.random.default_rng(shot)
            layers = (cv2.resize(random.random((n, 3 * n), np.float32), (1280, 360)) for n in (4, 20, 90))
            mixed = sum(weight * layer for weight, layer in zip((150, 60, 40), layers, strict=True))
            backdrops[shot] = mixed.astype(np.uint8)
        return cv2.resize(np.roll(backdrops[shot], round(time_s * 25), axis=1)[:, :640], size)

    return scenery


@pytest.fixture(scope="session")
def write_video():
    """Write `paint(seconds)` at each of `times_s`. `keep` drops packets by their time, as a dropout does."""

    def write(path, paint, times_s, codec="libx264", options=None, offset_s=0, **how):
        settings = {"preset": "veryfast", "g": "50"} if codec == "libx264" else {"g": "12", "qmax": "4"}
        with av.open(f"file:{path}", "w", options=how.get("muxing")) as container:
            stream = container.add_stream(codec, 25, options=settings | (options or {}))
            stream.height, stream.width = paint(0).shape
            stream.pix_fmt = how.get("pixels", "yuv420p")
            stream.codec_context.thread_count = 1
            if "pixel_aspect" in how:
                stream.codec_context.sample_aspect_ratio = how["pixel_aspect"]
            if "rotation" in how:
                stream.set_display_rotation(how["rotation"])
            packets = []
            for time_s in times_s:
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(paint(time_s)), "gray")
                frame.pts, frame.time_base = round((time_s + offset_s) * 25), Fraction(1, 25)
                packets += stream.encode(frame)
            for packet in packets + stream.encode(None):
                if how.get("keep", lambda _: True)(float(packet.pts * packet.time_base) - offset_s):
                    container.mux(packet)
        return path

    return write
