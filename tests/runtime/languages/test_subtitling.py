import json
import random
from pathlib import Path
from xml.etree import ElementTree

import av
import pytest
from ttconv.imsc.reader import to_model
from ttconv.style_properties import DirectionType, StyleProperties

import jiboo
from jiboo.cli import main
from jiboo.delivery import render
from jiboo.direction import END, LEFT_TO_RIGHT, RIGHT_TO_LEFT
from jiboo.document import Document
from jiboo.editing import EditError, Session
from jiboo.errors import OutputError
from jiboo.inspection import Inspector
from jiboo.languages import Language
from jiboo.lines import columns
from jiboo.live.captioner import Captioner
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline
from jiboo.reading import SubtitleFile
from jiboo.subtitle_tracks import track_guide
from jiboo.video import is_output

DHIVEHI = "މިއަދު މޫސުން ވަރަށް ރަނގަޅު", "އަހަރެން މާދަމާ މާލެ ދާނަން"
ENGLISH = "The weather is very good today.", "I leave for Malé tomorrow."
CLICKS = "ǃxóõ ǂʼáa ǂʼáa ǁkxʼóo n!ai ǀqhàã ʘʼàa"
THAI = "วันนี้อากาศดีมาก_เราไปเดินเล่นกันที่สวนสาธารณะใกล้บ้านของคุณยายแล้วค่อยกลับมากินข้าว"


def subtitled(talk, **options):
    (result,) = jiboo.subtitle(talk.media, model=talk.pack, **options)
    assert not result.error
    return result


def names(result):
    return {path.name for path in result.written}


def shown(name):
    return [cue.lines for cue in SubtitleFile.open(Path(name)).cues]


def change(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), "utf-8")


def test_a_language_alone_has_one_line_its_own_names_and_no_hokkien(talk):
    dhivehi = talk("dv", *DHIVEHI)
    result = subtitled(dhivehi, formats="srt,vtt,ass,imsc,txt,csv")
    assert names(result) == {f"ep.dv.{end}" for end in ("srt", "vtt", "ass", "ttml", "txt", "csv")} | {
        "ep.jiboo.json"
    }
    cues = Document.open(result.json).cues
    assert [(cue.text, cue.roman, cue.translation) for cue in cues] == [(text, "", "") for text in DHIVEHI]
    assert [each.text for each in cues[0].characters] == DHIVEHI[0].split() and not result.needs_review
    for path in result.written:
        assert not any(
            word in path.read_text("utf-8").lower() for word in ("hokkien", "mandarin", "nan-", "iansui")
        )
    assert shown("ep.dv.ttml") == shown("ep.dv.ass") == shown("ep.dv.vtt") == [(text,) for text in DHIVEHI]
    assert subtitled(dhivehi).status == "skipped"
    assert not Inspector().check(Path("ep.dv.srt")).violations


def test_doubled_words_clicks_and_tones_stay_and_a_long_cue_takes_two_lines(talk):
    result = subtitled(talk("nmn", f"{CLICKS} {CLICKS}"))
    ((upper, lower),) = shown("ep.nmn.srt")
    assert f"{upper} {lower}" == Document.open(result.json).cues[0].text == f"{CLICKS} {CLICKS}"
    assert max(columns(upper), columns(lower)) <= 42


def test_thai_has_a_space_only_at_a_pause_and_breaks_only_between_words(talk):
    subtitled(talk("th", THAI))
    lines = [line for cue in shown("ep.th.srt") for line in cue]
    assert "_".join("".join(lines).split()) in (THAI, THAI.replace("_", "")) and len(lines) > 1
    starts = ("วัน", "เรา", "ที่", "สวน", "สาธารณะ", "ใกล้", "บ้าน", "ของ", "คุณ", "แล้ว")
    assert all(line.startswith(starts) and columns(line) <= 35 for line in lines)


def test_hakka_keeps_its_romanisation_and_its_repetitions(talk):
    hakka = talk("hak", "𠊎𠊎愛去_食飯好好")
    assert names(subtitled(hakka, lines="text,roman,translation", formats="srt")) == {
        "ep.hak.srt",
        "ep.jiboo.json",
    }
    assert shown("ep.hak.srt") == [("𠊎𠊎愛去，食飯好好", "Ngài ngài oi hi, sṳ̍t fan hó hó")]
    assert not Inspector().check(Path("ep.hak.srt")).violations
    change("ep.hak.srt", "sṳ̍t fan", "sṳ̍t-fan")
    assert render(Path("ep.hak.srt")).document.cues[0].roman == "Ngài ngài oi hi, sṳ̍t-fan hó hó"


@pytest.mark.parametrize(
    ("name", "lines", "tag"),
    [
        ("ep.en.srt", ENGLISH, "en"),
        ("ep.English.srt", ENGLISH, "en"),
        ("ep_pt-BR.srt", ("O tempo está ótimo, não está ?", "« Vou amanhã. »"), "pt"),
        ("ep.srt", ENGLISH, "und"),
        ("ep.srt", ("今天天气很好。", "我明天去马累"), "zh"),
    ],
)
def test_a_guide_in_any_language_is_the_second_line_in_its_own_words(talk, name, lines, tag):
    dhivehi = talk("dv", *DHIVEHI)
    for other in ("ep.forced.srt", "ep.old.srt"):
        dhivehi.guide(Path(other), ("no", "no"))
    dhivehi.guide(Path(name), lines)
    subtitled(dhivehi)
    assert shown(f"ep.dv-{tag}.srt") == list(zip(DHIVEHI, lines, strict=True))
    assert Inspector().check(Path(f"ep.dv-{tag}.srt")).bilingual
    assert subtitled(dhivehi).status == "skipped"


def test_naming_a_guides_language_renames_the_files(talk):
    dhivehi = talk("dv", *DHIVEHI)
    guide = dhivehi.guide(Path("ep.srt"), ENGLISH)
    subtitled(dhivehi)
    guide.rename("ep.en.srt")
    subtitled(dhivehi, split=False)
    assert sorted(path.name for path in Path().glob("*.srt")) == ["ep.dv-en.srt", "ep.en.srt"]


def test_a_late_guide_is_moved_by_its_rhythm_and_another_episodes_is_passed_over(talk):
    chance = random.Random(0)
    sentences = [" ".join(["ǂʼáa"] * chance.randint(3, 8)) for _ in range(24)]
    clicks = talk("nmn", *sentences, pauses_ms=[chance.randint(1100, 3000) for _ in sentences])
    lines = [f"Line {number}" for number in range(24)]
    clicks.guide(Path("ep.en.srt"), lines, late_ms=7000)
    assert "earlier" in subtitled(clicks).retimed
    assert shown("ep.nmn-en.srt") == list(zip(sentences, lines, strict=True))
    clicks.times = [(3100 * number, 3100 * number + 1700) for number in range(24)]
    clicks.guide(Path("ep.en.srt"), lines)
    assert "does not keep time" in str(subtitled(clicks).passed_over[0])
    assert subtitled(clicks, guide="ep.en.srt").guide


@pytest.mark.parametrize(("code", "sentences"), [("dv", DHIVEHI), ("nmn", (CLICKS, CLICKS[5:]))])
def test_our_own_output_is_no_guide_however_it_was_renamed_or_edited(talk, code, sentences):
    spoken = talk(code, *sentences)
    spoken.guide(Path("notes.en.srt"), ENGLISH)
    subtitled(spoken, guide="notes.en.srt", out="first")
    Path(f"first/ep.{code}-en.srt").rename("ep.srt")
    change("ep.srt", "today", "now")
    result = subtitled(spoken)
    assert not result.guide and "so it is no guide" in str(result.passed_over[0])


def test_someone_elses_file_of_our_name_is_kept_and_the_result_is_found_again(talk):
    dhivehi = talk("dv", *DHIVEHI)
    theirs = dhivehi.guide(Path("ep.dv.srt"), DHIVEHI).read_bytes()
    result = subtitled(dhivehi)
    assert "ep.v2.dv.srt" in names(result) and not result.guide and Path("ep.dv.srt").read_bytes() == theirs
    assert Session.open(dhivehi.media).json.name == "ep.v2.jiboo.json"


def test_each_line_has_its_own_direction_and_edits_gather_no_marks(talk):
    dhivehi = talk("dv", *DHIVEHI)
    dhivehi.guide(Path("ep.en.srt"), ENGLISH)
    subtitled(dhivehi, formats="srt,vtt,ass,imsc")
    for name, word in ("srt", "2024!"), ("vtt", "OK?"), ("ass", "ވަރަށް."):
        last = Document.open("ep.jiboo.json").cues[0].text
        change(f"ep.dv-en.{name}", last, f"{last} {word}")
        assert main(["render", f"ep.dv-en.{name}"]) == 0
    cue = Document.open("ep.jiboo.json").cues[0]
    assert (cue.text, cue.translation) == (f"{DHIVEHI[0]} 2024! OK? ވަރަށް.", ENGLISH[0])
    assert "stale_roman" not in cue.broken_rules
    for name in ("srt", "vtt", "ass"):
        text = Path(f"ep.dv-en.{name}").read_text("utf-8")
        assert f"{RIGHT_TO_LEFT}{cue.text}{END}" in text and f"{LEFT_TO_RIGHT}{ENGLISH[0]}{END}" in text
        assert text.count(END) == 4
    body = to_model(ElementTree.parse("ep.dv-en.ttml")).get_body()
    upper, _, lower = body.first_child().first_child()
    ways = [(span.get_lang(), span.get_style(StyleProperties.Direction)) for span in (upper, lower)]
    assert ways == [("dv", DirectionType.rtl), ("en", DirectionType.ltr)]


def test_check_measures_an_alphabet_in_letters_and_repairs_keep_the_direction(tmp_path):
    long, fitting = " ".join(DHIVEHI * 2), "It’s forty-two letters long, isn’t it… No?"
    arabic, english = tmp_path / "a.srt", tmp_path / "b.srt"
    arabic.write_text(f"1\n00:00:01,000 --> 00:00:06,000\n{RIGHT_TO_LEFT}{long}{END}\n", "utf-8")
    english.write_text(f"1\n00:00:01,000 --> 00:00:06,000\n{fitting}\n", "utf-8")
    assert not Inspector().check(english).violations
    assert "characters; the most is 42" in Inspector().check(arabic).violations[0].message
    assert not Inspector().fix(arabic).violations
    half = f"{RIGHT_TO_LEFT}{' '.join(DHIVEHI)}{END}"
    assert arabic.read_text("utf-8").splitlines()[2:4] == [half, half]


def test_tracks_are_labelled_and_are_no_guide_but_a_translation_is(talk, ffmpeg):
    dhivehi = talk("dv", *DHIVEHI, name="ep.mkv")
    guide = dhivehi.guide(Path("words.srt"), ENGLISH).absolute()
    dhivehi.media = ffmpeg(
        "-c copy -metadata:s:s:0 language=eng", Path("tracks.mkv").absolute(), dhivehi.media, guide
    )
    assert {"tracks.dv-en.srt", "tracks.dv.mux.mkv"} < names(subtitled(dhivehi, mux=True))
    with av.open("tracks.dv.mux.mkv") as video:
        tracks = [(each.language, each.metadata.get("title")) for each in video.streams.subtitles]
    assert tracks[1:] == [
        ("div", "Jiboo Dhivehi + English"),
        ("div", "Jiboo Dhivehi"),
        ("eng", "Jiboo English"),
    ]
    assert track_guide(Path("tracks.dv.mux.mkv"), Language("dv", "Dhivehi"))[0].number == 1
    assert is_output(Path("tracks.dv.mux.mkv")) and not is_output(dhivehi.media.rename("Feel.the.Burn.mkv"))


def test_burning_without_a_font_for_the_script_says_which_to_install(talk, monkeypatch):
    monkeypatch.setattr("jiboo.video.fonts.folders", list)
    monkeypatch.setattr("jiboo.picture.burned_in.locate_subtitles", lambda _: None)
    dhivehi = talk("dv", *DHIVEHI, name="ep.mkv")
    (result,) = jiboo.subtitle(dhivehi.media, model=dhivehi.pack, burn=True)
    assert "Noto Sans Thaana" in str(result.error) and "ep.dv.srt" in names(result)


def test_live_cues_have_every_word_once(talk):
    sentences = " ".join([CLICKS] * 3), CLICKS
    clicks = talk("nmn", *sentences)
    captioner, cues = Captioner(Pipeline(Pack.open(clicks.pack))), []
    captioner.warm_up()
    for at in range(0, len(clicks.samples), 3200):
        cues += captioner.hear(clicks.samples[at : at + 3200]) + captioner.look()
    assert " ".join(cue.text for cue in cues) == " ".join(sentences)
    assert all(columns(cue.text) <= 42 and not (cue.roman or cue.translation) for cue in cues)


@pytest.mark.parametrize(
    ("code", "sentence", "at"),
    [("dv", DHIVEHI[0], 14), ("nmn", CLICKS, 5), ("th", "วันนี้อากาศดีมาก", 6), ("hak", "𠊎愛去食飯", 3)],
)
def test_splitting_and_merging_again_gives_the_same_line(talk, code, sentence, at):
    with Session.open(subtitled(talk(code, sentence)).json) as session:
        (before,) = session.document.cues
        session.split(1, at)
        assert [cue.text for cue in session.document.cues] == [sentence[:at].strip(), sentence[at:]]
        session.merge([1])
        (after,) = session.document.cues
    assert (after.text, after.roman, after.characters) == (sentence, before.roman, before.characters)
    assert "stale_roman" not in after.broken_rules


def test_the_editor_listens_again_only_with_a_model_for_the_language(talk):
    dhivehi = talk("dv", *DHIVEHI)
    with Session.open(subtitled(dhivehi).json) as session:
        session.edit(1, text="ނޫން")
        with pytest.raises(EditError, match="model for this language"):
            session.recognise(1)
        with pytest.raises(EditError, match="only for Hokkien"):
            session.translate([1])
        Path("jiboo.toml").write_text('model = "dv-pack"')
        assert session.recognise(1) and session.entry(1).cue.text == DHIVEHI[0]


def test_a_foreign_file_is_edited_in_its_own_language(talk):
    talk("dv", *DHIVEHI).guide(Path("other.srt"), DHIVEHI)
    with Session.open("other.srt") as session:
        session.edit(1, text="ނޫން")
    assert shown("other.edited.dv.srt") == [("ނޫން",), (DHIVEHI[1],)]


def test_a_script_is_refused_before_listening(talk, capsys):
    Path("script.txt").write_text("食飯", "utf-8")
    assert main(["subtitle", "ep.wav", "--model", str(talk("dv", *DHIVEHI).pack), "--script", "script.txt"])
    assert "this model is for Dhivehi" in capsys.readouterr().err


@pytest.mark.parametrize(
    "spoken", [{"code": "../x", "name": ""}, {"code": "dv"}, "dv", {"code": "dv", "name": 1}]
)
def test_damaged_languages_are_refused(spoken):
    stored = json.dumps({"version": 1, "cues": [], "languages": {"spoken": spoken}})
    with pytest.raises(OutputError, match="is damaged"):
        Document.parse(stored.encode(), "a.jiboo.json")
