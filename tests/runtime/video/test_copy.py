"""What muxing and burn-in both promise."""

import os
import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from jiboo import burn, mux
from jiboo.errors import JibooError, MediaError
from jiboo.video import VideoError
from jiboo.video.program import FFmpeg

posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell and its file names")


@pytest.fixture(params=["mux", "burn"])
def maker(request):
    check, write = {"mux": (mux.check, mux.mux), "burn": (burn.check, burn.burn)}[request.param]
    return SimpleNamespace(check=check, write=write)


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    """The temporary folder, with all that a filter's argument would need escaped, as on Windows."""
    folder = tmp_path_factory.mktemp("scratch") / ("It's [a], b;" if os.name == "nt" else "C:\\It's [a], b;")
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    """Makes a shell script the only ffmpeg."""

    def install(script):
        folder = tmp_path_factory.mktemp("bin")
        if script:
            (folder / "ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
            (folder / "ffmpeg").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))
        monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)

    return install


@posix
def test_an_awkward_name_works(maker, plain, document, played, tmp_path, monkeypatch, scratch):
    monkeypatch.chdir(tmp_path)
    source = type(tmp_path)(shutil.copy(plain, '-第1集 [台語], it\'s: "100%" %d.mp4'))
    shares = []
    video = maker.write(
        source, document(), maker.check(source, source.with_suffix("")), progress=shares.append
    )
    assert video.path.name.startswith(f"{source.stem}.nan-zh.") and len(played(video).ink()) == 30
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1) and len(set(shares)) > 2
    assert len(list(tmp_path.iterdir())) == 2 and not list(scratch.iterdir())


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_our_own_output_is_skipped_or_replaced(maker, plain, document, tmp_path, suffix):
    destination = tmp_path / f"out{suffix}"
    assert maker.write(plain, document(), destination).written
    first = destination.read_bytes()
    assert not maker.write(plain, document(), destination).written
    assert maker.write(plain, document("食飽未"), destination).written
    assert destination.read_bytes() != first
    played = subprocess.run(
        ["ffmpeg", "-v", "error", "-i", destination, "-f", "null", "-"], capture_output=True
    )
    assert (played.returncode, played.stderr) == (0, b"")


def test_other_files_are_never_replaced(maker, ffmpeg, plain, document, tmp_path):
    ours = maker.write(plain, document(), maker.check(plain, tmp_path / "a")).path
    trimmed = ffmpeg("-map 0 -c copy -t 2", tmp_path / "trimmed.mp4", ours).read_bytes()
    retagged = ours.read_bytes().replace(b"Lavf", b"Mine")
    for content in (b"", b"notes", plain.read_bytes(), trimmed, retagged):
        ours.write_bytes(content)
        with pytest.raises(VideoError, match="was not written by Jiboo"):
            maker.check(plain, tmp_path / "a")
        with pytest.raises(VideoError, match="was not written by Jiboo"):
            maker.write(plain, document(), ours)
        assert ours.read_bytes() == content


def test_a_file_that_appears_meanwhile_is_kept(maker, plain, document, tmp_path):
    destination = tmp_path / "out.mp4"
    with pytest.raises(VideoError, match="was not written by Jiboo"):
        maker.write(plain, document(), destination, progress=lambda _: destination.write_text("mine"))
    assert list(tmp_path.iterdir()) == [destination] and destination.read_text() == "mine"


def test_the_source_is_no_destination_even_if_we_wrote_it(maker, plain, document, tmp_path):
    ours = maker.write(plain, document(), tmp_path / "out.mp4").path
    with pytest.raises(VideoError, match="is the source itself"):
        maker.write(ours, document(), ours)


def test_an_interruption_leaves_only_the_earlier_output(maker, plain, document, tmp_path, scratch):
    def interrupt(share):
        if share:
            raise KeyboardInterrupt

    earlier = maker.write(plain, document(), tmp_path / "out.mp4").path
    content = earlier.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        maker.write(plain, document("食飽未"), earlier, progress=interrupt)
    assert list(tmp_path.iterdir()) == [earlier] and earlier.read_bytes() == content
    assert not list(scratch.iterdir())


@posix
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("echo '[error] Error writing trailer: No space left on device' >&2", r"\(No space left on device\)"),
        ("printf '[warning] a\\n[x @ 0x1] [error] b\\n[fatal] c\\n' >&2; exit 1", r"\(b; c\)"),
        ("kill -9 $$", "signal 9"),
    ],
)
def test_a_failing_ffmpeg_gives_one_line_and_no_file(
    plain, document, tmp_path, stand_in, scratch, fault, cause
):
    stand_in(f'"{shutil.which("ffmpeg")}" "$@"\ncase "$*" in *.tmp) {fault};; esac')
    with pytest.raises(VideoError, match=f"out.mp4: was not written.*{cause}") as raised:
        mux.mux(plain, document(), tmp_path / "out.mp4")
    assert "\n" not in str(raised.value)
    assert not list(tmp_path.iterdir()) and not list(scratch.iterdir())


@posix
def test_a_full_disk_is_not_taken_for_a_track_that_does_not_fit(plain, tmp_path, stand_in):
    fault = "echo No space left on device >&2; exit 1"
    stand_in(f'case "$*" in *0:1*trial) {fault};; esac\n"{shutil.which("ffmpeg")}" "$@"')
    with pytest.raises(VideoError, match="No space left on device"):
        mux.check(plain, tmp_path / "out")


@pytest.mark.parametrize(("name", "options"), [("a.mp4", "-movflags faststart"), ("a.mkv", "")])
def test_a_truncated_source_gives_no_short_video(maker, film, document, tmp_path, name, options):
    source = film(tmp_path / name, options, seconds=10)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    with pytest.raises(JibooError, match="is truncated"):
        maker.write(source, document(), maker.check(source, tmp_path / "out"))
    assert list(tmp_path.iterdir()) == [source]


def test_sound_alone_is_refused(maker, ffmpeg, plain, tmp_path):
    cover = ffmpeg("-vframes 1", tmp_path / "cover.png", plain)
    song = ffmpeg("-map 0:a -map 1 -c copy -disposition:v attached_pic", tmp_path / "a.m4a", plain, cover)
    for source in (song, ffmpeg("", tmp_path / "a.wav", plain)):
        with pytest.raises(VideoError, match=f"{source.name}: has no picture"):
            maker.check(source, tmp_path / "out")


def test_no_cues_give_no_video(maker, plain, document, tmp_path):
    assert maker.write(plain, document(times=[]), tmp_path / "out.mp4") is None
    assert not list(tmp_path.iterdir())


def test_a_playlist_opens_no_other_file(maker, plain, document, tmp_path):
    source = type(tmp_path)(shutil.copy(plain, tmp_path / "a.mp4"))
    shutil.copy(plain, tmp_path / "other.mp4")
    playlist = "ffconcat version 1.0\nfile other.mp4\n"
    with pytest.raises(VideoError, match="ffmpeg failed"):  # swapped after it was checked
        maker.write(source, document(), tmp_path / "out.mp4", progress=lambda _: source.write_text(playlist))
    with pytest.raises(MediaError, match="not a video"):
        maker.check(source, tmp_path / "out")
    assert not (tmp_path / "out.mp4").exists()


@posix
@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (None, "there is none"),
        ("exit 127", "does not work"),
        ("echo libavformat 58. 76.100", "is too old"),
        ("echo --enable-libx264 libavformat 61. 7.100", "built without libass"),
    ],
)
def test_an_unfit_ffmpeg_is_named_with_the_remedy(plain, tmp_path, stand_in, script, fault):
    stand_in(script)
    with pytest.raises(VideoError, match=f"{fault}.*pip install imageio-ffmpeg"):
        burn.check(plain, tmp_path / "out")


@posix
def test_the_packaged_ffmpeg_stands_in_for_an_unfit_one(ffmpeg, stand_in, monkeypatch):
    real = shutil.which("ffmpeg")
    stand_in("echo libavformat 61. 7.100")
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", SimpleNamespace(get_ffmpeg_exe=lambda: real))
    assert str(FFmpeg.find(["libass"]).path) == real != str(FFmpeg.find().path)
