from fractions import Fraction

import av
import numpy as np
import pytest

from jiboo.recogniser import GuideCue
from jiboo.subtitle_tracks import track_guide

TRADITIONAL = ["我們這就出發", "他說沒關係", "後面還有人", "請問幾點了", "謝謝你們", "明天見"]
SIMPLIFIED = ["我们这就出发", "他说没关系", "后面还有人", "请问几点了", "谢谢你们", "明天见"]
ENGLISH = ["We are off", "He says it is fine", "More are coming", "What time is it", "Thanks", "See you"]
ASS = (
    "[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\n\n[Events]\nFormat: Layer, Start, End, Style, Text\n"
)


def sidecar(folder, lines, kind):
    path = folder / f"track{len(list(folder.iterdir()))}.{kind}"
    times = [(f"0:00:{2 * n + 1:02}", f"0:00:{2 * n + 2:02}") for n in range(len(lines))]
    head, block = {
        "srt": ("", "1\n0{},000 --> 0{},500\n{}\n\n"),
        "vtt": ("WEBVTT\n\n", "0{}.000 --> 0{}.500\n{}\n\n"),
        "ass": (ASS, "Dialogue: 0,{}.00,{}.50,Default,,0,0,0,,{}\n"),
    }[kind]
    path.write_text(
        head + "".join(block.format(*at, line) for at, line in zip(times, lines, strict=True)), "utf-8"
    )
    return path


@pytest.fixture
def with_tracks(tmp_path):
    """A file with a picture and a subtitle track for each (lines, tags), muxed from sidecars by FFmpeg."""

    def write(*tracks, kind="srt", length_s=15, offset_s=0):
        path = tmp_path / "film.mkv"
        with av.open(f"file:{path}", "w") as container:
            picture = container.add_stream("mpeg4", 1, width=32, height=32)
            packets = []
            for lines, tags in tracks:
                with av.open(sidecar(tmp_path, lines, kind)) as source:
                    stream = container.add_stream_from_template(source.streams[0])
                    stream.metadata.update({key: tag for key, tag in tags.items() if key != "forced"})
                    if tags.get("forced"):
                        stream.disposition = av.stream.Disposition.forced
                    for packet in filter(lambda packet: packet.size, source.demux()):
                        packet.pts = packet.dts = packet.pts + int(offset_s / packet.time_base)
                        packet.stream = stream
                        packets.append(packet)
            packets += pictures(picture, range(offset_s, offset_s + length_s))
            container.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
        return path

    return write


def pictures(stream, seconds):
    for second in seconds:
        frame = av.VideoFrame.from_ndarray(np.zeros((48, 32), np.uint8), "yuv420p")
        frame.pts = second
        yield from stream.encode(frame)


@pytest.mark.parametrize(
    ("kind", "marked"),
    [
        ("srt", "<i>我們</i>{\\an8}這就出發\n好, 1 < 2"),
        ("vtt", "<v 甲>我們這就出發\n好, 1 &lt; 2"),
        ("ass", "{\\i1}我們{\\i0}這就出發\\N好, 1 < 2"),
    ],
)
def test_a_track_reads_as_its_sidecar_does_on_the_pictures_clock(with_tracks, kind, marked):
    guide, passed_over = track_guide(with_tracks(([marked, "明天見"], {}), kind=kind, offset_s=10))
    assert guide.cues == (GuideCue(1000, 2500, "我們這就出發 好, 1 < 2"), GuideCue(3000, 4500, "明天見"))
    assert passed_over == []


def test_mp4_text_has_no_markup(tmp_path):
    texts = ["我們 <i> {\\an8} &amp; 出發".encode(), b"", b"\xfe\xff" + "明天\n見".encode("utf-16-be")]
    with av.open(tmp_path / "a.mp4", "w") as container:
        picture = container.add_stream("mpeg4", 1, width=32, height=32)
        stream = container.add_stream("mov_text")
        stream.codec_context.subtitle_header = ASS.encode()
        stream.codec_context.time_base = stream.time_base = Fraction(1, 1000)
        container.mux(list(pictures(picture, range(6))))
        for second, text in enumerate(texts):
            packet = av.Packet(len(text).to_bytes(2) + text + b"\0\0\0\x0astyl\0\0")
            packet.stream, packet.time_base = stream, Fraction(1, 1000)
            packet.pts, packet.dts, packet.duration = second * 1000, second * 1000, 1000
            container.mux(packet)
    guide, _ = track_guide(tmp_path / "a.mp4")
    assert guide.cues == (GuideCue(0, 1000, "我們 <i> {\\an8} &amp; 出發"), GuideCue(2000, 3000, "明天 見"))


def test_content_outweighs_tags_and_traditional_comes_first(with_tracks):
    chinese = {"language": "chi"}
    guide, passed_over = track_guide(
        with_tracks(
            (ENGLISH, chinese), (SIMPLIFIED, chinese), (TRADITIONAL, {"language": "eng", "title": "甲"})
        )
    )
    assert (guide.number, guide.language, guide.title) == (3, "eng", "甲")
    assert [cue.text for cue in guide.cues] == TRADITIONAL
    assert [str(error).split("mkv, ")[1] for error in passed_over] == [
        "subtitle track 1: is not in Mandarin, so it is no guide"
    ]


def test_tags_decide_between_tracks_that_read_alike(with_tracks):
    tags = [{"language": "chi", "title": "導演講評"}, {"language": "yue"}, {}, {"language": "chi"}]
    assert track_guide(with_tracks(*((TRADITIONAL, each) for each in tags)))[0].number == 4


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"forced": True}, "forced"),
        ({"title": "中文 (Forced)"}, "forced"),
        ({"language": "nan"}, "own output"),
        ({"language": "zho", "title": "Jiboo Mandarin"}, "own output"),
    ],
)
def test_forced_tracks_and_our_own_are_no_guides(with_tracks, tags, cause):
    guide, (error,) = track_guide(with_tracks((TRADITIONAL, tags)))
    assert guide is None
    assert cause in str(error)


def test_a_sparse_track_is_no_guide(with_tracks):
    alone = track_guide(with_tracks((TRADITIONAL, {}), length_s=600))
    beside_a_full_one = track_guide(with_tracks((TRADITIONAL[:1], {}), (ENGLISH, {})))
    for guide, passed_over in (alone, beside_a_full_one):
        assert guide is None
        assert "too few cues" in str(passed_over[0])


def test_a_file_without_tracks_is_not_read(with_tracks, monkeypatch):
    monkeypatch.delattr("jiboo.subtitle_tracks._events")
    assert track_guide(with_tracks()) == (None, [])
