import json
import shutil
from pathlib import Path

import pytest

import jiboo
from jiboo.delivery import documents
from jiboo.errors import UsageError

VIDEO = Path("ep1.wav")
SRT = Path("ep1.nan-zh.srt")
VTT = Path("ep1.nan-zh.vtt")
JSON = Path("ep1.jiboo.json")


def test_an_empty_name_is_not_the_current_folder(run):
    with pytest.raises(jiboo.JibooError, match="name is empty"):
        run("")


def test_a_new_format_has_the_corrections_made_to_the_srt(run, text, edit):
    run()
    edit(SRT, "想睡", "很累")
    assert run(formats=["txt"]).notes == (f"took in the edits to {SRT}",)
    assert "他們很累" in text("ep1.nan-zh.txt") and "他們很累" in text(SRT)


def test_a_new_line_reaches_an_edited_srt_and_its_corrections_reach_the_rest(run, text, edit):
    run()
    edit(SRT, "想睡", "很累")
    run(lines=["mandarin", "hokkien"])
    assert all(text(path).index("他們很累") < text(path).index("愛睏") for path in (SRT, VTT))


@pytest.mark.parametrize("name", ["ep1.wav", "*.wav"])
@pytest.mark.parametrize("folder", [Path(), Path("subs")])
def test_render_finds_every_version_of_a_video_wherever_its_project_put_them(
    run, name, folder, edit, write_guide
):
    Path("jiboo.toml").write_text(f'out = "{folder}"')
    run()
    edit(folder / SRT)
    write_guide()
    run()
    found = [path.resolve() for path in documents([name, "ep1.nan-zh.mux.mp4"])]
    assert found == [(folder / json).resolve() for json in (JSON, "ep1.v2.jiboo.json")]


def test_render_does_not_take_one_videos_second_version_for_another_video(run, make_video, edit, write_guide):
    run()
    edit(SRT)
    write_guide()
    run()
    other = make_video(Path("ep1.v2.wav"), pitch=2)
    assert [run(other).json] == documents([str(other)]) == [Path("ep1.v2.v2.jiboo.json")]


@pytest.mark.parametrize("edited", [SRT, VTT, JSON])
def test_an_edit_outlives_every_later_run(run, fake_pipeline, edited, files, text, edit, write_guide):
    run()
    edit(edited)
    run()
    before = files()
    assert "真忝" in text(edited)
    for line in ("他們很想睡覺", "他們很累"):
        write_guide(line=line)
        result = run()
        assert (result.kept, result.json) == ((edited,), Path("ep1.v2.jiboo.json"))
        assert line in text("ep1.v2.nan-zh.srt")
    assert run().status == "skipped"
    assert before.items() <= files().items()


def test_an_edit_made_during_recognition_is_kept(run, fake_pipeline, text, edit, write_guide):
    run()
    write_guide()
    fake_pipeline.during = lambda: edit(SRT)
    assert run().kept == (SRT,)
    assert "真忝" in text(SRT)


def test_edits_to_the_json_reach_the_unedited_formats(run, fake_pipeline, text, edit):
    run()
    edit(VTT, new="另外")
    edit(JSON, '"id": 1', '"id": 1, "note": "mine"')
    for old, new in [("愛睏", "真忝"), ("真忝", "足忝")]:
        edit(JSON, old, new)
        result = run()
        assert (result.written, result.kept) == ((SRT,), (VTT,))
        assert new in text(SRT) and "另外" in text(VTT)
    assert json.loads(text(JSON))["cues"][0]["note"] == "mine"
    assert fake_pipeline.runs == 1


def test_a_file_that_only_has_our_name_is_kept(run, text):
    SRT.write_text("somebody's work")
    assert run().kept == (SRT,)
    assert text(SRT) == "somebody's work" and "愛睏" in text("ep1.v2.nan-zh.srt")
    assert run().status == "skipped"


def test_files_with_one_stem_keep_their_own_names(run, make_video):
    twin = make_video(Path("ep1.mka"), pitch=2)
    assert [run(path).json.name for path in (VIDEO, twin)] == ["ep1.wav.jiboo.json", "ep1.mka.jiboo.json"]
    twin.unlink()
    assert (run().status, run().json.name) == ("skipped", "ep1.wav.jiboo.json")


def test_a_twin_that_arrives_later_displaces_nothing(run, make_video):
    run()
    assert run(make_video(Path("ep1.mka"), pitch=2)).json.name == "ep1.mka.jiboo.json"
    assert (run().status, run().json) == ("skipped", JSON)


def test_separate_runs_into_one_folder_do_not_replace_each_other(run, make_video):
    sources = [make_video(Path(season, "ep1.wav"), pitch) for pitch, season in enumerate("ab", 1)]
    assert [run(source, out="o").json.name for source in sources] == ["ep1.jiboo.json", "ep1.v2.jiboo.json"]
    assert [run(source, out="o").status for source in sources] == ["skipped", "skipped"]


def test_our_own_output_is_no_guide_under_any_name(run, fake_pipeline):
    fake_pipeline.text = "天氣"  # nothing in the text gives it away
    run()
    shutil.copy(SRT, "ep1.srt")
    shutil.copy(VTT, "ep1.zh.vtt")
    assert run().status == "skipped"
    result = run(profile="children")
    assert (result.status, result.guide, len(result.passed_over)) == ("subtitled", None, 2)
    assert "own output" in str(run(guide=SRT).error)


def test_one_guide_cannot_serve_several_videos(run, make_video, write_guide):
    write_guide("any.srt")
    assert run(guide="any.srt").guide == Path("any.srt")
    make_video(Path("ep2.wav"))
    with pytest.raises(UsageError, match="2 videos"):
        run(".", guide="any.srt")
    Path("script.txt").write_text("𪜶愛睏", "utf-8")
    with pytest.raises(UsageError, match="one script cannot serve 2 videos"):
        run(".", script="script.txt")
