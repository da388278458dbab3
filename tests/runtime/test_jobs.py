import errno
import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import jiboo
from jiboo.delivery import documents
from jiboo.errors import PackError, UsageError

SRT, VTT, JSON = Path("ep1.nan-zh.srt"), Path("ep1.nan-zh.vtt"), Path("ep1.jiboo.json")
VIDEO = Path("ep1.wav")


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, fake_pipeline, make_pack, make_video):
    monkeypatch.chdir(tmp_path)
    make_video(VIDEO)
    pack = make_pack()

    def run_one(source=VIDEO, **options):
        (result,) = jiboo.subtitle(source, **{"model": pack} | options)
        return result

    run_one.pack = pack
    return run_one


def files():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def text(path):
    return Path(path).read_text("utf-8")


def edit(path, old="愛睏", new="真忝"):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def write_guide(name="ep1.zh.srt", line="他們很想睡覺"):
    Path(name).write_text(f"1\n00:00:00,100 --> 00:00:01,000\n{line}\n", "utf-8")


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_a_first_run_writes_every_format_and_records_its_inputs(run):
    write_guide()
    result = run()
    assert (result.status, result.written, result.guide) == (
        "subtitled",
        (SRT, VTT, JSON),
        Path("ep1.zh.srt"),
    )
    assert (result.cues, result.needs_review) == (1, 1)
    assert "𪜶愛睏\n他們很想睡覺\n" in text(SRT)
    document = jiboo.Document.open(JSON)
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest() for path in (VIDEO, result.guide, SRT)]
    assert [document.source.sha256, document.guide.sha256, document.outputs["nan-zh.srt"]["sha256"]] == hashes
    assert (document.source.duration_ms, document.pack.name) == (1000, "fake")


def test_a_second_run_touches_nothing(run, fake_pipeline):
    run()
    before = files()
    assert run().status == "skipped"
    os.utime(VIDEO, (0, 0))
    assert run(VIDEO.absolute()).status == "skipped"
    assert (files(), fake_pipeline.runs) == (before, 1)


def test_results_stay_valid_when_moved_and_renamed_with_their_source(run):
    run()
    Path("moved").mkdir()
    for path in (VIDEO, SRT, VTT, JSON):
        path.rename(Path("moved", path.name.replace("ep1", "ep01")))
    assert run("moved").status == "skipped"


@pytest.mark.parametrize("change", ["source", "pack", "new guide", "edited guide", "no guide", "track"])
def test_any_changed_input_redoes_the_file_in_place(run, make_video, make_pack, fake_pipeline, change):
    if change != "new guide":
        write_guide()
    run()
    options = {"pack": {"model": make_pack("other")}, "no guide": {"guide": "none"}}.get(change, {})
    if change == "source":
        os.utime(make_video(VIDEO, pitch=2), (0, 0))
    elif change == "track":
        options = {"track": "left"}
    elif change.endswith(" guide"):
        write_guide(line="他們很累")
    fake_pipeline.text = "新的"
    assert run(formats=["srt"], **options).written == (SRT, VTT, JSON)
    assert "新的" in text(SRT) and "新的" in text(VTT)
    assert run(**options).status == "skipped"


@pytest.mark.parametrize(
    ("option", "first", "second"),
    [
        ("glossary", "阿明\n", "阿明\n阿華\n"),
        ("script", "𪜶愛睏\n", "𪜶足愛睏\n"),
        ("profile", "line_characters = 15\n", "line_characters = 14\n"),
    ],
)
def test_a_file_of_settings_counts_by_its_content(run, option, first, second):
    statuses = [run().status]
    for name, content in [("a", first), ("b", first), ("b", second)]:
        Path(name).write_text(content, "utf-8")
        statuses.append(run(**{option: name}).status)
    assert [*statuses, run().status] == ["subtitled", "subtitled", "skipped", "subtitled", "subtitled"]


def test_a_scripts_wording_outlives_runs_that_name_no_script(run, fake_pipeline):
    Path("script.txt").write_text("𪜶愛睏\n", "utf-8")
    run(script="script.txt")
    before = files()
    fake_pipeline.text = "新的"
    assert run(".").status == "skipped"
    assert run().json == Path("ep1.v2.jiboo.json") and before.items() <= files().items()


def test_a_named_guides_result_outlives_runs_that_find_no_guide(run):
    Path("elsewhere.srt").write_text("1\n00:00:00,100 --> 00:00:01,000\n他們很想睡覺了\n", "utf-8")
    run(guide="elsewhere.srt")
    before = files()
    assert run(".").status == "skipped"
    assert run().json == Path("ep1.v2.jiboo.json") and before.items() <= files().items()


def test_a_plain_run_leaves_the_lines_that_were_chosen_earlier(run):
    run(roman="tailo")
    assert run().status == "skipped" and "In ài-khùn" in text(SRT)
    assert run(lines=["hokkien", "mandarin"]).status == "rendered" and "In ài-khùn" not in text(SRT)


def test_an_empty_name_is_not_the_current_folder(run):
    with pytest.raises(jiboo.JibooError, match="name is empty"):
        run("")


def test_a_subtitler_keeps_its_models_until_its_glossary_is_edited(run, make_video, fake_pipeline):
    Path("names.txt").write_text("阿明\n", "utf-8")
    subtitler = jiboo.Subtitler(model=run.pack, glossary="names.txt")
    for source in (VIDEO, make_video(Path("more", "ep2.wav"))):
        subtitler.run(*subtitler.plan(source))
    assert len(fake_pipeline.made) == 1
    Path("names.txt").write_text("阿華\n", "utf-8")
    assert subtitler.run(*subtitler.plan(VIDEO)).status == "subtitled"
    assert [term.text for term in fake_pipeline.made[1].glossary.terms] == ["阿華"]


def test_a_change_of_rendering_costs_no_recognition(run, fake_pipeline):
    run()
    assert run(roman="tailo").status == "rendered"
    assert "𪜶愛睏\nIn ài-khùn\n他們想睡\n" in text(SRT)
    assert len(run(split=True, formats=["ass"]).written) == 2
    assert fake_pipeline.runs == 1


def test_a_new_format_has_the_corrections_made_to_the_srt(run):
    run()
    edit(SRT, "想睡", "很累")
    assert run(formats=["txt"]).notes == (f"took in the edits to {SRT}",)
    assert "他們很累" in text("ep1.nan-zh.txt") and "他們很累" in text(SRT)


def test_a_new_line_reaches_an_edited_srt_and_its_corrections_reach_the_rest(run):
    run()
    edit(SRT, "想睡", "很累")
    run(lines=["mandarin", "hokkien"])
    assert all(text(path).index("他們很累") < text(path).index("愛睏") for path in (SRT, VTT))


@pytest.mark.parametrize("name", ["ep1.wav", "*.wav"])
@pytest.mark.parametrize("folder", [Path(), Path("subs")])
def test_render_finds_every_version_of_a_video_wherever_its_project_put_them(run, name, folder):
    Path("jiboo.toml").write_text(f'out = "{folder}"')
    run()
    edit(folder / SRT)
    write_guide()
    run()
    found = [path.resolve() for path in documents([name, "ep1.nan-zh.mux.mp4"])]
    assert found == [(folder / json).resolve() for json in (JSON, "ep1.v2.jiboo.json")]


def test_render_does_not_take_one_videos_second_version_for_another_video(run, make_video):
    run()
    edit(SRT)
    write_guide()
    run()
    other = make_video(Path("ep1.v2.wav"), pitch=2)
    assert [run(other).json] == documents([str(other)]) == [Path("ep1.v2.v2.jiboo.json")]


def test_a_new_or_deleted_format_costs_no_recognition(run, fake_pipeline):
    assert run(formats=["srt"]).written == (SRT, JSON)
    assert run().written == (VTT,)
    before = files()
    SRT.unlink()
    assert run().status == "rendered"
    assert (files(), fake_pipeline.runs) == (before, 1)
    write_guide()
    assert run().written == (SRT, VTT, JSON)


@pytest.mark.parametrize("edited", [SRT, VTT, JSON])
def test_an_edit_outlives_every_later_run(run, fake_pipeline, edited):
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


def test_an_edit_made_during_recognition_is_kept(run, fake_pipeline):
    run()
    write_guide()
    fake_pipeline.during = lambda: edit(SRT)
    assert run().kept == (SRT,)
    assert "真忝" in text(SRT)


def test_edits_to_the_json_reach_the_unedited_formats(run, fake_pipeline):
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


def test_a_file_that_only_has_our_name_is_kept(run):
    SRT.write_text("somebody's work")
    assert run().kept == (SRT,)
    assert text(SRT) == "somebody's work" and "愛睏" in text("ep1.v2.nan-zh.srt")
    assert run().status == "skipped"


def test_a_run_that_died_before_its_json_is_finished_in_place(run):
    run()
    before = files()
    JSON.unlink()
    assert run().status == "subtitled"
    assert files() == before


@pytest.mark.parametrize("content", ['{"version": 2}', '{"version": 1, "cues": [}'])
def test_a_json_that_cannot_be_read_is_not_replaced(run, content):
    JSON.write_text(content)
    assert str(run().error).startswith("ep1.jiboo.json: ")
    assert text(JSON) == content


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


def test_one_guide_cannot_serve_several_videos(run, make_video):
    write_guide("any.srt")
    assert run(guide="any.srt").guide == Path("any.srt")
    make_video(Path("ep2.wav"))
    with pytest.raises(UsageError, match="2 videos"):
        run(".", guide="any.srt")
    Path("script.txt").write_text("𪜶愛睏", "utf-8")
    with pytest.raises(UsageError, match="one script cannot serve 2 videos"):
        run(".", script="script.txt")


def test_silence_leaves_only_the_json(run, write_media):
    run()
    write_media(VIDEO, np.zeros(8000))
    assert (run().cues, sorted(files())) == (0, ["ep1.jiboo.json", "ep1.wav"])
    assert run().status == "skipped"


@pytest.mark.parametrize("fault", ["model", "disk", "interrupt", "still copying"])
def test_a_fault_leaves_the_earlier_result_whole(run, fake_pipeline, monkeypatch, fault):
    run()
    write_guide()
    before = files()
    with monkeypatch.context() as patch:
        fake_pipeline.during = {
            "model": raising(RuntimeError("bad\ntensor")),
            "disk": lambda: patch.setattr(os, "fsync", full_after_one_file()),
            "interrupt": lambda: patch.setattr(os, "fsync", raising(KeyboardInterrupt)),
            "still copying": lambda: os.utime(VIDEO, (0, 0)),
        }[fault]
        if fault == "interrupt":
            with pytest.raises(KeyboardInterrupt):
                run()
        else:
            cause = {
                "model": "RuntimeError: bad tensor",
                "disk": "No space",
                "still copying": "changed while",
            }
            assert cause[fault] in str(run().error)
    assert files() == before
    fake_pipeline.during = None
    assert run().written == (SRT, VTT, JSON)


def full_after_one_file():
    synced = []

    def fsync(descriptor):
        if synced:
            raise OSError(errno.ENOSPC, "No space left on device")
        synced.append(descriptor)

    return fsync


def test_an_output_that_another_program_holds_is_found_before_recognition(run, fake_pipeline, monkeypatch):
    run()
    write_guide()
    before, open_file = files(), Path.open

    def as_on_windows(path, mode="r", *args, **kwargs):
        if path == VTT and "+" in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(path, mode, *args, **kwargs)

    monkeypatch.setattr(Path, "open", as_on_windows)
    assert (
        str(run().error)
        == f"{VTT}: cannot be written (Permission denied); close any program that has it open"
    )
    assert (files(), fake_pipeline.runs) == (before, 1)


def test_a_lock_taken_at_the_last_moment_is_an_error(run, monkeypatch):
    monkeypatch.setattr(Path, "replace", raising(PermissionError(errno.EACCES, "Access is denied")))
    assert f"{SRT}: cannot be written (Access is denied)" in str(run().error)
    assert list(files()) == ["ep1.wav"]


def test_other_obstacles_are_found_before_recognition(run, fake_pipeline):
    Path("file").touch()
    assert "file: cannot be written" in str(run(out="file").error)
    SRT.mkdir()
    assert f"{SRT}: cannot be written" in str(run().error)
    SRT.rmdir()
    run()
    write_guide()
    SRT.chmod(0o444)
    assert "read-only" in str(run().error)
    assert fake_pipeline.runs == 1


def test_a_bad_pack_ends_the_batch(run, fake_pipeline):
    fake_pipeline.during = raising(PackError("no translator"))
    with pytest.raises(PackError):
        run()


def test_progress_runs_from_nothing_to_the_whole_and_carries_the_cues(run, write_media):
    write_media(VIDEO, np.full(160_000, 0.1))
    reports = []
    run(on_progress=reports.append)
    done = [report.done_ms for report in reports]
    assert done == sorted(done) and (done[0], done[-1]) == (0, 10_000) and len(set(done)) > 3
    assert {report.total_ms for report in reports} == {10_000}
    assert [report.cue.text for report in reports if report.cue] == ["𪜶愛睏"]


def test_the_callback_cancels_by_raising(run):
    def cancel(progress):
        if progress.done_ms:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run(on_progress=cancel)
    assert list(files()) == ["ep1.wav"]


def test_cues_can_be_streamed_without_writing(run):
    write_guide()
    assert [cue.translation for cue in jiboo.Subtitler(model=run.pack).cues(VIDEO)] == ["他們很想睡覺"]
    assert sorted(files()) == ["ep1.wav", "ep1.zh.srt"]
