import os
import socket
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from jiboo.errors import MediaError
from jiboo.feeds import parse
from jiboo.media import Media


def beeps(rate=16_000):
    """Twelve seconds, with a tone from 1 s and from 9 s."""
    time = np.arange(12 * rate) / rate
    return np.sin(2 * np.pi * 440 * time) * ((time % 8 >= 1) & (time % 8 < 1.5)) / 2


def decode(path):
    return np.concatenate(list(Media.open(path).audio()))


def onsets(path):
    loud = np.flatnonzero(np.abs(decode(path)) > 0.2)
    return pytest.approx((loud[np.diff(loud, prepend=-16_000) > 8000] / 16_000).tolist(), abs=0.06)


def failure(path):
    with pytest.raises(MediaError) as caught:
        decode(path)
    assert str(caught.value).startswith(f"{path}: ") and "\n" not in str(caught.value)
    return str(caught.value).removeprefix(f"{path}: ")


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s16le", 8000),
        ("a.flac", "flac", 44_100),
        ("a.m4a", "aac", 48_000),
        ("a.mp3", "mp3", 22_050),
    ],
)
def test_audio_files_come_out_at_16_khz(tmp_path, write_media, name, codec, rate):
    path = write_media(tmp_path / name, beeps(rate), codec, rate=rate)
    media = Media.open(path)
    assert (media.duration_ms, media.frame_rate) == (pytest.approx(12_000, abs=100), None)
    assert {(block.dtype.name, block.ndim) for block in media.audio()} == {("float32", 1)}
    assert onsets(path) == [1, 9]


@pytest.mark.parametrize(
    ("name", "codec", "how", "expected"),
    [
        ("plain.mp4", "aac", {}, [1, 9]),
        ("late.mkv", "mp2", {"retime": lambda s: s + 4}, [5, 13]),
        ("late.ts", "mp2", {"retime": lambda s: s + 4, "offset_s": 3600}, [5, 13]),
        ("early.mkv", "mp2", {"retime": lambda s: s - 3, "offset_s": 10}, [6]),
        ("dropout.ts", "mp2", {"retime": lambda s: None if 3 < s < 8 else s}, [1, 9]),
        ("wrap.ts", "mp2", {"offset_s": 2**33 / 90_000 - 5}, [1, 9]),
    ],
)
def test_audio_is_placed_on_the_pictures_clock(tmp_path, write_media, name, codec, how, expected):
    path = write_media(tmp_path / name, beeps(48_000), codec, rate=48_000, picture_s=16, **how)
    assert onsets(path) == expected


def test_joined_recordings_follow_the_picture_through_a_change_of_format(tmp_path, write_media):
    first = write_media(tmp_path / "1.ts", beeps(48_000), "ac3", rate=48_000, picture_s=15)
    stereo = [beeps(32_000)] * 2
    second = write_media(tmp_path / "2.ts", stereo, "ac3", "stereo", 32_000, picture_s=12)
    (joined := tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert onsets(joined) == [1, 9, 16, 24]


def test_an_absurd_jump_is_refused(tmp_path, write_media):
    path = write_media(tmp_path / "a.mka", beeps(), retime=lambda s: s + 36_000 * (s > 4))
    assert "jump by 10.0 hours" in failure(path)


def test_damaged_packets_move_nothing(tmp_path, write_media):
    path = write_media(tmp_path / "a.mkv", beeps(48_000), "mp2", rate=48_000, picture_s=12)
    content = path.read_bytes()
    third = len(content) // 3
    path.write_bytes(content[:third] + content[third:].replace(b"\xff\xfd", b"\0\0", 60))
    assert onsets(path) == [1, 9]


@pytest.mark.parametrize(
    ("layout", "gains"),
    [("stereo", [1, -1]), ("stereo", [0, 1]), ("5.1", [0, 0, 1, 0, 0, 0]), ("7.1", [1, 1, 0, 0, 0, 0, 0, 0])],
)
def test_sound_survives_whichever_channels_hold_it(tmp_path, write_media, layout, gains):
    path = write_media(tmp_path / "a.wav", np.outer(gains, beeps()), layout=layout)
    assert np.abs(decode(path)) == pytest.approx(np.abs(beeps()), abs=0.06)


@pytest.mark.parametrize(
    ("stated", "exact"),
    [(Fraction(25), 25), (Fraction(30_000, 1001), "30000/1001"), (Fraction(2997, 100), "30000/1001")],
)
def test_the_frame_rate_is_an_exact_fraction(tmp_path, write_media, stated, exact):
    path = write_media(tmp_path / "a.mov", beeps(), picture_s=2, frame_rate=stated)
    rate = Media.open(path).frame_rate
    assert type(rate) is Fraction and rate == Fraction(exact)


def test_a_variable_frame_rate_is_no_rate_but_keeps_its_timecode(tmp_path, write_media, ffmpeg):
    steady = write_media(tmp_path / "a.mov", beeps(), picture_s=8)
    thinned = "-vf select=lt(t\\,2)+not(mod(n\\,5)) -fps_mode vfr -timecode 01:00:00:00"
    media = Media.open(ffmpeg(thinned, tmp_path / "b.mov", steady))
    assert (media.has_picture, media.frame_rate, str(media.timecode)) == (True, None, "01:00:00:00")


@pytest.mark.parametrize(("named", "cause"), [("2", "no audio track 2; it has 1"), ("right", "no channel 2")])
def test_a_track_that_is_not_there_is_refused(tmp_path, write_media, named, cause):
    with pytest.raises(MediaError, match=cause):
        Media.open(write_media(tmp_path / "a.wav", beeps())).using(parse(named))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such names")
@pytest.mark.parametrize(
    "name", ["-第1集 [台語], it's: 100%.wav", "pipe:1.wav", "concat:a|b.wav", "%03d.wav"]
)
def test_a_name_is_only_a_name(tmp_path, write_media, monkeypatch, name):
    write_media(tmp_path / "plain.wav", beeps()).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert onsets((tmp_path / name).relative_to(tmp_path)) == [1, 9]


def test_a_title_in_big5_is_no_obstacle(tmp_path, write_media):
    path = write_media(tmp_path / "a.wav", beeps(), metadata={"title": "ABCD"})
    path.write_bytes(path.read_bytes().replace(b"ABCD", "台語".encode("big5"), 1))
    assert onsets(path) == [1, 9]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "aac", {}),
        ("a.mov", "pcm_s16le", {"movflags": "faststart"}),
        ("a.mkv", "mp2", {}),
        ("a.avi", "mp2", {}),
    ],
)
def test_a_truncated_file_is_not_passed_off_as_whole(tmp_path, write_media, name, codec, options):
    path = write_media(tmp_path / name, beeps(), codec, picture_s=15, options=options)
    assert len(decode(path)) == pytest.approx(12 * 16_000, rel=0.02)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in failure(path)


def test_files_without_sound_say_why(tmp_path, write_media):
    assert failure(write_media(tmp_path / "a.mp4", None, picture_s=1)) == "has no audio track"
    assert "No such file" in failure(tmp_path / "missing.mp4") or os.name == "nt"
    (tmp_path / "empty.mp4").touch()
    assert failure(tmp_path / "empty.mp4") == "is empty"
    (tmp_path / "text.mp4").write_text("not a video")
    assert "not a video or audio file" in failure(tmp_path / "text.mp4")


def test_a_playlist_opens_no_other_file(tmp_path, write_media):
    write_media(tmp_path / "other.wav", beeps())
    (playlist := tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.wav\n")
    assert "not a video or audio file" in failure(playlist)


def test_a_playlist_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "a.m3u8"
        playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{address}\n#EXT-X-ENDLIST\n")
        assert "not a video or audio file" in failure(playlist)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_long_gap_is_filled_in_small_blocks(tmp_path, write_media):
    path = write_media(tmp_path / "a.mka", beeps(), retime=lambda s: s + 3000 * (s > 4))
    tracemalloc.start()
    samples = sum(map(len, Media.open(path).audio()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert samples / 16_000 == pytest.approx(3012, abs=0.1)
    assert peak < 5 * 2**20
