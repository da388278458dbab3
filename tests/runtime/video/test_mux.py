import av
import pytest

from jiboo import mux
from jiboo.rendering import Rendering
from jiboo.subtitle_tracks import track_guide
from jiboo.video import is_output

BOTH = "𪜶愛睏\n他們想睡"
H264 = "-c:v libx264 -g 5"


def muxed(source, document, **how):
    return mux.mux(source, document, mux.check(source, source.with_name("out")), **how)


@pytest.mark.parametrize(
    ("name", "options", "suffix"),
    [
        ("a.mp4", "", ".mp4"),
        ("a.mov", "", ".mov"),
        ("a.mkv", "", ".mkv"),
        ("a.webm", "-c:v libvpx", ".webm"),
        ("a.avi", "", ".mkv"),
        ("a.flv", "-ar 44100", ".mkv"),
        ("a.mpg", "-r 25 -bf 2", ".mkv"),
        ("a.mxf", "-r 25", ".mov"),
        ("camera.mp4", "-c:a pcm_s16be -f mov", None),
    ],
)
def test_streams_are_copied_and_tracks_are_tagged(film, document, played, tmp_path, name, options, suffix):
    source = film(tmp_path / name, options)
    before = source.read_bytes()
    video = muxed(source, document())
    result = played(video)
    assert video.path.suffix == suffix if suffix else video.path.suffix in (".mp4", ".mov")
    assert is_output(video.path) and not is_output(source) and not video.notes
    assert result.tags("language") == ["nan", "nan", "zho"]
    assert [result.cues(number)[0][2] for number in range(3)] == [BOTH, "𪜶愛睏", "他們想睡"]
    assert result.cues()[0][:2] == pytest.approx((1000, 2000), abs=10)
    assert result.sound() == played(source).sound()
    assert len(result.ink()) == len(played(source).ink())
    assert track_guide(video.path)[0] is None
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "before", "options"),
    [
        ("late-audio.mkv", "-itsoffset 4", ""),
        ("late-audio.ts", "-itsoffset 4", f"{H264} -output_ts_offset 3600"),
        ("late-picture.ts", "", f"{H264} -vf setpts=PTS+2/TB -fps_mode passthrough"),
        ("late-picture.mkv", "", "-vf setpts=PTS+2/TB -fps_mode passthrough"),
        ("late-picture.mp4", "", "-vf setpts=PTS+2/TB -fps_mode passthrough"),
        ("clock-wrap.ts", "", f"{H264} -output_ts_offset 95433"),
        ("lost-audio.ts", "", f"{H264} -af aselect=not(between(t\\,3\\,16))"),
        (
            "lost-both.ts",
            "",
            f"{H264} -af aselect=not(between(t\\,3\\,16)) -vf select=not(between(t\\,3\\,16)) -fps_mode vfr",
        ),
    ],
)
def test_cues_and_sound_stay_on_the_pictures_clock(film, document, played, tmp_path, name, before, options):
    source = film(tmp_path / name, options, size="32x32", seconds=20, before=before)
    result = played(muxed(source, document(times=[(1000, 2000), (18_000, 19_000)])))
    assert [start for start, _, _ in result.cues()] == pytest.approx([1000, 18_000], abs=10)
    for kind in ("video", "audio"):
        assert max(result.packets(kind))[0] == pytest.approx(max(played(source).packets(kind))[0], abs=10)


def test_joined_recordings_play_straight_on(film, document, played, tmp_path):
    part = film(tmp_path / "part.ts", H264, seconds=4).read_bytes()
    (source := tmp_path / "joined.ts").write_bytes(part * 2)
    result = played(muxed(source, document(times=[(6000, 7000)])))
    assert result.cues()[0][0] == pytest.approx(6000, abs=10)
    assert max(result.packets("video"))[0] == pytest.approx(7900, abs=120)


@pytest.mark.parametrize("leap_s", [5, 600])
def test_a_damaged_timestamp_moves_nothing_after_it(film, document, played, tmp_path, leap_s):
    source = film(tmp_path / "a.ts", f"{H264} -pes_payload_size 0", seconds=4)
    content = bytearray(source.read_bytes())
    at = (
        content.index(b"\0\0\1\xc0", len(content) // 2) + 10
    )  # a sound packet's time, above its lowest 15 bits
    ticks = (int.from_bytes(content[at : at + 2]) >> 1) + leap_s * 90_000 // 2**15
    content[at : at + 2] = (ticks << 1 | 1).to_bytes(2)
    source.write_bytes(content)
    result = played(muxed(source, document(times=[(3000, 3500)])))
    assert result.cues()[0][0] == pytest.approx(3000, abs=10)
    assert max(result.packets("video"))[0] == pytest.approx(3900, abs=100)


def test_an_hour_without_a_cue_fits_mp4(ffmpeg, document, played, tmp_path):
    source = ffmpeg("-f lavfi -i color=s=16x16:r=1/10:d=5000", tmp_path / "long.mp4")
    times = [(1000, 2000), (4_900_000, 4_901_000)]
    assert [cue[:2] for cue in played(muxed(source, document(times=times))).cues()] == times


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_markup_stays_text(film, document, played, tmp_path, suffix):
    text = r"<i>a</i> {\b1}b {c} \N &amp; 1<2 <小心> --> }{"
    video = muxed(film(tmp_path / f"a{suffix}"), document(text), rendering=Rendering(lines=("hokkien",)))
    assert played(video).cues()[0][2].replace("\u2060", "").replace("\n", " ") == text


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "mov_text"), (".mkv", "srt")])
def test_tracks_chapters_tags_and_art_are_kept(ffmpeg, plain, document, played, tmp_path, suffix, codec):
    (old := tmp_path / "old.srt").write_text("1\n00:00:00,500 --> 00:00:01,000\nHello\n")
    (chapters := tmp_path / "chapters").write_text(
        ";FFMETADATA1\ntitle=Show\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=2000\ntitle=Opening\n"
    )
    cover = ffmpeg("-vframes 1", tmp_path / "cover.png", plain)
    extras = (
        "-map 3 -disposition:v:1 attached_pic"
        if suffix == ".mp4"
        else "-attach cover.png -metadata:s:t:0 mimetype=image/png "
        "-attach old.srt -metadata:s:t:1 mimetype=font/ttf"
    )
    options = f"-map 0 -map 1 -map_metadata 2 -c copy -c:s {codec} -metadata:s:s language=eng {extras}"
    source = ffmpeg(f"{options} -disposition:s default", tmp_path / f"a{suffix}", plain, old, chapters, cover)
    video = muxed(source, document())
    result = played(video)
    assert not video.notes and result.tags("language") == ["eng", "nan", "nan", "zho"]
    assert result.cues(0)[0][2] == "Hello" and result.cues(1)[0][2] == BOTH
    with result.open() as container:
        streams = container.streams
        assert container.metadata["title"] == "Show"
        assert [chapter["metadata"]["title"] for chapter in container.chapters()] == ["Opening"]
        assert [bool(s.disposition & av.stream.Disposition.default) for s in streams.subtitles] == [
            1,
            0,
            0,
            0,
        ]
        assert streams.video[1].disposition & av.stream.Disposition.attached_pic
        assert bytes(next(container.demux(streams.video[1]))) == cover.read_bytes()
        assert len(streams.attachments) == (suffix == ".mkv")


@pytest.mark.parametrize("name", ["a.mov", "a.mp4", "a.mxf"])
def test_drop_frame_timecode_is_kept(film, document, played, tmp_path, name):
    video = muxed(film(tmp_path / name, "-timecode 00:59:50;00", rate="30000/1001"), document())
    with played(video).open() as container:
        assert [stream.metadata["timecode"] for stream in container.streams.data] == ["00:59:50;00"]
    assert not video.notes


def test_rotation_is_kept(turned, plain, document, played, tmp_path):
    with played(muxed(turned(plain, tmp_path / "a.mp4"), document())).open() as container:
        assert next(container.decode(video=0)).rotation == 90


def test_sound_that_fits_no_container_is_converted_without_loss(film, document, played, tmp_path):
    source = film(tmp_path / "a.ts", "-r 25 -c:a s302m -ac 2 -strict experimental")
    video = muxed(source, document())
    (note,) = video.notes
    assert "s302m" in note and "converted to pcm_s24le" in note
    with played(video).open() as container:
        assert sum(frame.samples for frame in container.decode(audio=0)) == 3 * 48_000


def test_muxing_our_own_output_replaces_our_tracks(film, document, played, tmp_path):
    first = muxed(film(tmp_path / "a.mp4"), document())
    second = played(mux.mux(first.path, document("食飽未"), tmp_path / "again.mp4"))
    assert [second.cues(number)[0][2] for number in range(len(second.tags("language")))] == [
        "食飽未\n他們想睡",
        "食飽未",
        "他們想睡",
    ]


def test_tracks_follow_the_rendering_and_the_picture(film, document, played, tmp_path):
    source = film(tmp_path / "a.mkv")
    result = played(muxed(source, document(), rendering=Rendering(split=True, roman="poj")))
    assert result.tags("title") == ["Jiboo 台語", "Jiboo POJ", "Jiboo 華語"]
    with played(muxed(source, document(region=(0.8, 0.9)))).open() as container:
        shown = [s for s in container.streams.subtitles if s.disposition & av.stream.Disposition.default]
        assert [stream.metadata["title"] for stream in shown] == ["Jiboo 台語"]
