import hashlib
import os
from pathlib import Path

import numpy as np
import pytest

import jiboo

VIDEO = Path("ep1.wav")
SRT = Path("ep1.nan-zh.srt")
VTT = Path("ep1.nan-zh.vtt")
JSON = Path("ep1.jiboo.json")


def test_a_first_run_writes_every_format_and_records_its_inputs(run, text, write_guide):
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


def test_a_second_run_touches_nothing(run, fake_pipeline, files):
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
def test_any_changed_input_redoes_the_file_in_place(
    run, make_video, make_pack, fake_pipeline, change, text, write_guide
):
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


def test_a_scripts_wording_outlives_runs_that_name_no_script(run, fake_pipeline, files):
    Path("script.txt").write_text("𪜶愛睏\n", "utf-8")
    run(script="script.txt")
    before = files()
    fake_pipeline.text = "新的"
    assert run(".").status == "skipped"
    assert run().json == Path("ep1.v2.jiboo.json") and before.items() <= files().items()


def test_a_named_guides_result_outlives_runs_that_find_no_guide(run, files):
    Path("elsewhere.srt").write_text("1\n00:00:00,100 --> 00:00:01,000\n他們很想睡覺了\n", "utf-8")
    run(guide="elsewhere.srt")
    before = files()
    assert run(".").status == "skipped"
    assert run().json == Path("ep1.v2.jiboo.json") and before.items() <= files().items()


def test_a_plain_run_leaves_the_lines_that_were_chosen_earlier(run, text):
    run(roman="tailo")
    assert run().status == "skipped" and "In ài-khùn" in text(SRT)
    assert run(lines=["hokkien", "mandarin"]).status == "rendered" and "In ài-khùn" not in text(SRT)


def test_a_subtitler_keeps_its_models_until_its_glossary_is_edited(run, make_video, fake_pipeline):
    Path("names.txt").write_text("阿明\n", "utf-8")
    subtitler = jiboo.Subtitler(model=run.pack, glossary="names.txt")
    for source in (VIDEO, make_video(Path("more", "ep2.wav"))):
        subtitler.run(*subtitler.plan(source))
    assert len(fake_pipeline.made) == 1
    Path("names.txt").write_text("阿華\n", "utf-8")
    assert subtitler.run(*subtitler.plan(VIDEO)).status == "subtitled"
    assert [term.text for term in fake_pipeline.made[1].glossary.terms] == ["阿華"]


def test_a_change_of_rendering_costs_no_recognition(run, fake_pipeline, text):
    run()
    assert run(roman="tailo").status == "rendered"
    assert "𪜶愛睏\nIn ài-khùn\n他們想睡\n" in text(SRT)
    assert len(run(split=True, formats=["ass"]).written) == 2
    assert fake_pipeline.runs == 1


def test_a_new_or_deleted_format_costs_no_recognition(run, fake_pipeline, files, write_guide):
    assert run(formats=["srt"]).written == (SRT, JSON)
    assert run().written == (VTT,)
    before = files()
    SRT.unlink()
    assert run().status == "rendered"
    assert (files(), fake_pipeline.runs) == (before, 1)
    write_guide()
    assert run().written == (SRT, VTT, JSON)


def test_silence_leaves_only_the_json(run, write_media, files):
    run()
    write_media(VIDEO, np.zeros(8000))
    assert (run().cues, sorted(files())) == (0, ["ep1.jiboo.json", "ep1.wav"])
    assert run().status == "skipped"
