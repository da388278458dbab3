import os
from pathlib import Path

import pytest

SRT, VTT = Path("ep1.nan-zh.srt"), Path("ep1.nan-zh.vtt")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("new", "it has no subtitles yet"),
        ("nothing", "nothing has changed"),
        ("source", "the source changed"),
        ("model", "the model changed"),
        ("guide", "the guide changed"),
        ("edit and guide", "the guide changed"),
        ("profile", "the profile changed"),
        ("deleted", "a file is missing, or behind the JSON"),
        ("edit and format", "a file is missing, or behind the JSON"),
    ],
)
def test_it_foretells_the_real_run_and_changes_nothing(
    run, make_video, make_pack, fake_pipeline, files, edit, write_guide, change, reason
):
    options = {"model": {"model": make_pack("other")}, "profile": {"profile": "children"}}.get(change, {})
    if change != "new":
        run()
    if change == "source":
        os.utime(make_video(Path("ep1.wav"), pitch=2), (0, 0))
    if "edit" in change:
        edit(SRT)
    if "guide" in change:
        write_guide()
    if "format" in change:
        options = {"formats": ["txt"]}
    if change == "deleted":
        VTT.unlink()
    os.utime(".", (0, 0))
    before = files(), fake_pipeline.runs, 0
    foreseen = run(dry_run=True, **options)
    assert (files(), fake_pipeline.runs, Path().stat().st_mtime) == before
    real = run(**options)
    for field in ("status", "reason", "written", "kept", "json", "guide"):
        assert getattr(foreseen, field) == getattr(real, field), field
    assert foreseen.reason == reason


def test_it_foretells_failures(run):
    Path("file").touch()
    assert "file: cannot be written" in str(run(dry_run=True, out="file").error)
    Path("bad.mp4").write_text("not a video")
    assert "damaged" in str(run("bad.mp4", dry_run=True).error)


def test_it_foretells_videos(run, write_media, ffmpeg, files):
    video = write_media(Path("ep2.mkv"), [0.1] * 16_000, picture_s=1)
    assert run(video, dry_run=True, mux=True).written[-1] == Path("ep2.nan-zh.mux.mkv")
    run(video)
    before = files()
    assert (run(video, dry_run=True, mux=True).written, files()) == ((Path("ep2.nan-zh.mux.mkv"),), before)
    assert run(video, mux=True).status == "rendered"
    assert run(video, dry_run=True, mux=True).status == "skipped"


def test_the_command_says_what_and_why(subtitle, run, make_video, capsys):
    run(out="subs")
    make_video(Path("more", "ep2.wav"))
    assert subtitle(".", "--out", "subs", "--format", "srt", "--dry-run") == 0
    assert capsys.readouterr().out.replace("\\", "/").splitlines() == [
        "ep1.wav: would be skipped, as nothing has changed",
        "more/ep2.wav: would be subtitled, as it has no subtitles yet",
        "  write  subs/more/ep2.nan-zh.srt",
        "  write  subs/more/ep2.jiboo.json",
        "2 files: 1 to skip, 1 to subtitle; nothing was written",
        "  media  0:00:01 to hear",
    ]
    assert not Path("subs", "more").exists()
