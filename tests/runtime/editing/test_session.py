import shutil
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jiboo
from jiboo.document import Document, Origin
from jiboo.editing import EditError, Session, cutting
from jiboo.editing.exporting import export
from jiboo.editing.finding import matches
from jiboo.editing.syllables import places, word_around
from jiboo.glossary import Glossary, GlossaryError
from jiboo.rendering import Rendering
from jiboo.settings import project_settings
from jiboo.timing import judged

WORDS = st.text("𪜶我欲去食飯，OK 3[]\\\n", max_size=8)
OPERATIONS = {
    "text": lambda s, ids, n, words: s.edit(ids[0], text=words),
    "roman": lambda s, ids, n, words: s.edit(ids[0], roman=words),
    "translation": lambda s, ids, n, words: s.edit(ids[0], translation=words),
    "split": lambda s, ids, n, words: s.split(ids[0], abs(n) % 7),
    "merge": lambda s, ids, n, words: s.merge(ids),
    "insert": lambda s, ids, n, words: s.insert(ids[0], before=n < 0),
    "delete": lambda s, ids, n, words: s.delete(ids),
    "nudge": lambda s, ids, n, words: s.nudge(ids[0], ("start", "end", "both")[n % 3], n),
    "shift": lambda s, ids, n, words: s.shift(ids, 77 * n),
    "replace": lambda s, ids, n, words: s.replace("去", words),
    "spell": lambda s, ids, n, words: s.spell(ids),
    "speaker": lambda s, ids, n, words: s.name_speaker(ids, words),
    "review": lambda s, ids, n, words: s.review(ids, n > 0),
    "undo": lambda s, ids, n, words: s.undo(),
    "redo": lambda s, ids, n, words: s.redo(),
}
STEPS = st.tuples(
    st.sampled_from(list(OPERATIONS)), st.integers(0, 9), st.integers(1, 3), st.integers(-90, 90), WORDS
)


@given(st.lists(STEPS, min_size=1, max_size=12))
def test_any_edits_stay_ordered_are_saved_and_can_be_undone(
    open_session, write_result, tmp_path_factory, steps
):
    json = write_result(tmp_path_factory.mktemp("edits"))
    session, stored = open_session(json), json.read_bytes()
    start = session.entries
    for name, at, count, number, words in steps:
        before = session.entries
        try:
            OPERATIONS[name](
                session, [entry.id for entry in before[at % len(before) :][:count]], number, words
            )
        except EditError:
            assert session.entries is before
        if not session.entries:
            session.insert()
        cues = [entry.cue for entry in session.entries]
        assert [cue.start_ms for cue in cues] == sorted(cue.start_ms for cue in cues)
        assert all(0 <= cue.start_ms < cue.end_ms and not cue.start_ms % 40 + cue.end_ms % 40 for cue in cues)
        for cue, following in zip(cues, [*cues[1:], None], strict=True):
            assert set(cue.broken_rules) == set(judged(cue, following, session.rules))
        assert Document.open(json).entries == session.entries
    end, undone = session.entries, 0
    with suppress(EditError):
        while session.undo():
            undone += 1
    assert (session.entries, json.read_bytes()) == (start, stored)
    for _ in range(undone):
        session.redo()
    assert Document.open(json).entries == session.entries == end


@pytest.mark.parametrize(
    ("number", "text", "roman"),
    [
        (2, "阿明真𠢕讀冊", "A-bîng tsin gâu tha̍k-tsheh"),
        (1, "𪜶欲去銀行", "In beh khì gîn-hâng"),
        (1, "我欲去食飯", "Guá beh khì tsia̍h-pn̄g"),
        (1, "好，𪜶欲去食飯", "Hó, in beh khì tsia̍h-pn̄g"),
        (1, "𪜶去食飯", "In khì tsia̍h-pn̄g"),
    ],
)
def test_the_tailo_follows_the_hokkien(session, number, text, roman):
    session.edit(number, text=text)
    cue = session.entry(number).cue
    assert (cue.roman, cue.confidence, cue.broken_rules, cue.from_guide) == (roman, 1, (), True)


def test_a_reading_that_the_user_gave_stays(session):
    session.edit(1, roman="In bueh khì tsia̍h-pn̄g")
    session.edit(1, text="𪜶欲去食雞", readings={"雞": "kue"})
    assert session.entry(1).cue.roman == "In bueh khì tsia̍h kue"


def test_mandarin_follows_only_while_it_is_the_models(session):
    session.edit(1, translation="")
    session.translate([1])
    session.edit(1, text="𪜶欲去睏")
    assert "睡" in session.entry(1).cue.translation
    session.edit(1, translation="自己寫的")
    session.edit(1, text="𪜶欲去食飯")
    assert (session.entry(1).cue.translation, session.entry(1).added) == ("自己寫的", {})


def test_a_split_keeps_both_languages_in_step_and_a_merge_joins_them(session):
    whole = session.entry(3).cue
    first, second = (session.entry(number).cue for number in (session.split(3, 5) and 3, 7))
    assert (first.text, first.roman, first.translation) == ("天氣真好", "Thinn-khì tsin hó", "天氣很好")
    assert (second.text, second.roman, second.translation) == (
        "咱來去散步",
        "Lán lâi-khì sàn-pōo",
        "我們去散步",
    )
    assert (second.start_ms, second.start_ms - first.end_ms) == (whole.characters[4].start_ms, 80)
    assert "unchecked_split" in second.broken_rules
    session.review([7])
    assert "unchecked_split" not in session.entry(7).cue.broken_rules
    session.merge([3])
    joined = session.entry(3)
    assert (joined.cue.characters, joined.cue.end_ms, joined.reviewed) == (
        whole.characters,
        whole.end_ms,
        False,
    )
    session.merge([1, 2])
    assert session.entry(1).cue.text == "𪜶欲去食飯，阿明真猴讀冊"
    assert session.entry(1).cue.roman == "In beh khì tsia̍h-pn̄g, a-bîng tsin kâu tha̍k-tsheh"
    assert session.entry(1).cue.translation == "他們要去吃飯，阿明很會讀書"


def test_the_doubt_goes_with_the_half_that_has_it(session):
    new = session.split(2, 2, 2)
    assert [session.entry(number).cue.confidence for number in (2, new)] == [0.99, 0.645]


def test_cuts_are_guessed_between_words():
    assert cutting.likeliest_cut("明仔載落雨", "Bîn-á-tsài lo̍h-hōo") == 3
    assert cutting.matching_cut("伊講阿明轉去矣", 2, "他剛剛才說阿明回去了") == 5


def test_an_edge_pushes_its_neighbour_and_never_passes_its_own_other_edge(session):
    session.nudge(1, "end", 20)
    assert (session.entry(1).cue.end_ms, session.entry(2).cue.start_ms) == (4000, 4080)
    assert "shot_change_in" in session.entry(2).cue.broken_rules
    for edge, frames in (("start", 75), ("start", -26), ("end", 60)):
        with pytest.raises(EditError):
            session.nudge(1, edge, frames)


def test_a_far_shift_takes_the_doubtful_characters_along(session):
    session.shift([2], 60_010)
    cue = session.entries[-1].cue
    assert (cue.start_ms, cue.characters[0].start_ms) == (64_000, 64_000)
    assert [place.character.text for place in places(cue) if place.is_doubtful] == ["猴", "讀"]


def test_review_goes_round_the_doubtful_cues_and_characters(session):
    assert [session.next_doubtful(at) for at in (0, 1, 4)] == [1, 4, 1]
    assert session.next_doubtful(1, backwards=True) == 4
    assert [session.next_doubtful_character(*at) for at in ((0, 0), (1, 3), (1, 4))] == [
        (1, 3),
        (1, 4),
        (3, 3),
    ]
    session.review([2, 4, 5])
    assert session.next_doubtful(0) is session.next_doubtful_character(0, 0) is None


def test_replacing_is_literal_and_vouches_for_nothing_else(session):
    assert session.replace("阿明", "阿\\1", ["translation"]) == 2
    assert session.replace("阿明", "阿美", ["text"]) == 2
    assert session.replace("tsia", "x") == 0  # the a of tsia̍h has a tone mark
    cue = session.entry(2).cue
    assert (cue.text, cue.translation, cue.needs_review) == ("阿美真猴讀冊", "阿\\1很會讀書", True)
    assert cue.roman.lower().replace(" ", "-").startswith("a-bí-tsin")


def test_finding_ignores_tones_hyphens_and_case(session):
    assert [matches(session.entries, query) for query in ("TSIAH PNG", "阿明", "[red]", " ")] == [
        [0],
        [1, 5],
        [3],
        [],
    ]
    assert word_around(session.entry(2).cue, 1) == ("阿明", "A-bîng")


def test_training_trusts_what_was_reviewed_or_typed_and_nothing_else(
    open_session, write_result, tones, tmp_path
):
    from jiboo_trainer.corpora import read_corpus

    with open_session(write_result(tmp_path, video=shutil.copy(tones, tmp_path / "ep.mkv"))) as session:
        session.name_speaker([1, 3], "阿明")
        session.review([1])
        session.edit(2, text="阿明足𠢕寫字")
        session.translate([2])
        session.nudge(5, "end", 1)
        session.replace("轉去", "倒轉")
        session.split(3, 5)
    found = [(each.text, each.speaker, dict(each.translations)) for each in read_corpus(tmp_path, "ep.mkv")]
    assert found == [("𪜶欲去食飯", "阿明", {"zh": "他們要去吃飯"}), ("阿明足𠢕寫字", "", {})]


def test_a_first_name_makes_a_glossary_and_undoing_takes_it_away(json, tmp_path):
    session, before = Session.open(json), sorted(tmp_path.iterdir())
    session.add_term("林𠢕", "Lim5 Gau5", "林高")
    (term,) = Glossary.read(project_settings(tmp_path).glossary).terms
    assert (term.text, term.readings[0].roman, term.mandarin) == ("林𠢕", "Lîm Gâu", "林高")
    assert session.assistant.spelling().candidates("limgau")[0].text == "林𠢕"
    session.undo()
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("阿公\ta-kong\t爺爺\n", "utf-16"),
        ("劇組人名表\r\n華語;備註;台語;台羅\r\n爺爺;第一集就出場的人;阿公;a-kong", "cp950"),
        ("1,阿公,a-kong,爺爺\n", "utf-8"),
        ("阿公 a-kong 爺爺\n", "utf-8"),
    ],
)
def test_a_name_joins_a_glossary_in_its_own_layout(json, tmp_path, text, encoding):
    (glossary := tmp_path / "names.txt").write_bytes(text.encode(encoding))
    (tmp_path / "jiboo.toml").write_text('glossary = "names.txt"')
    session = Session.open(json)
    with pytest.raises(GlossaryError, match="one syllable for each"):
        session.add_term("林𠢕", "lîm")
    session.add_term("林𠢕", "Lîm Gâu", "林高")
    assert [(term.text, term.mandarin) for term in Glossary.read(glossary).terms] == [
        ("阿公", "爺爺"),
        ("林𠢕", "林高"),
    ]
    glossary.write_text("阿媽\n", "utf-8")
    with pytest.raises(EditError, match="changed since"):
        session.undo()
    assert glossary.read_text("utf-8") == "阿媽\n"


def test_export_writes_any_format_and_leaves_someone_elses_file(session, tmp_path):
    (theirs := tmp_path / "ep.nan-zh.ass").write_text("mine")
    session.edit(1, translation="改過了")
    made = export(session, Rendering(("ass", "imsc")))
    assert ([path.name for path in made.files], made.refused) == (["ep.nan-zh.ttml"], [theirs])
    assert all(
        "改過了" in (tmp_path / f"ep.nan-zh.{end}").read_text("utf-8") for end in ("ttml", "srt", "vtt")
    )
    session.undo()
    session.close()
    assert "改過了" not in (tmp_path / "ep.nan-zh.srt").read_text("utf-8")


def test_export_muxes_the_edits(open_session, write_result, tones, tmp_path, ffmpeg):
    session = open_session(write_result(tmp_path, video=shutil.copy(tones, tmp_path / "ep.mkv")))
    session.edit(1, translation="改過了")
    (video,) = export(session, Rendering(()), mux=True).files
    assert "改過了" in ffmpeg("-map 0:s:0", tmp_path / "back.srt", video).read_text("utf-8")


def test_real_speech_is_recognised_again_and_offers_what_was_said(
    open_session, sentences, subtitler, write_media, tmp_path
):
    samples, _ = sentences
    (job,) = subtitler.plan(write_media(tmp_path / "said.wav", samples[: 12 * 16_000]))
    with open_session(subtitler.run(job).json) as session:
        heard = session.entries[0]
        session.delete([heard.id])
        number = session.insert()
        session.shift([number], heard.cue.start_ms - session.entry(number).cue.start_ms)
        session.nudge(number, "end", (heard.cue.end_ms - session.entry(number).cue.end_ms) // 10)
        assert session.recognise(number)
        again = session.entry(number)
        assert (again.cue.text, again.cue.translation) == (heard.cue.text, heard.cue.translation)
        assert (again.added["reviewed"], session.recognise(number)) == (False, False)
        session.edit(number, text=f"貓{heard.cue.text[1:]}")
        offered = session.alternatives(number).at(0, most=9)
        assert heard.cue.text in [each.applied(session.entry(number).cue.text) for each in offered]


@pytest.mark.parametrize(
    ("recorded", "expected"), [({"separate": "on spectral"}, "on spectral"), ({}, "off")]
)
def test_a_cue_is_heard_again_through_the_separation_that_made_it(json, recorded, expected):
    document = replace(Document.open(json), pack=Origin("starter", ""))
    json.write_bytes(replace(document, settings=document.settings | recorded).to_bytes())
    json.with_name("jiboo.toml").write_text('separate = "auto"')
    assert Session.open(json).assistant.pipeline().separation.identity == expected


def test_edits_outlive_recognition_with_other_settings(
    open_session, fake_pipeline, make_pack, make_video, tmp_path
):
    video, pack = make_video(tmp_path / "ep.wav"), make_pack()
    (first,) = jiboo.subtitle(video, model=pack)
    session = open_session(video)
    session.review([1])
    session.edit(1, translation="改過了")
    (again,) = jiboo.subtitle(video, model=pack)
    assert (again.needs_review, "改過了" in (tmp_path / "ep.nan-zh.srt").read_text("utf-8")) == (0, True)
    (other,) = jiboo.subtitle(video, model=pack, profile="children")
    reopened = open_session(video)
    assert (reopened.json, reopened.entries) == (first.json, session.entries)
    assert reopened.notes == [f"{other.json}: is another version"]


def test_a_new_version_does_not_hide_edits_to_a_subtitle_file(
    open_session, fake_pipeline, make_pack, make_video, tmp_path
):
    video, pack, srt = make_video(tmp_path / "ep.wav"), make_pack(), tmp_path / "ep.nan-zh.srt"
    (first,) = jiboo.subtitle(video, model=pack, separate="off")
    was = Document.open(first.json).cues[0].translation
    srt.write_text(srt.read_text("utf-8").replace(was, "改過了", 1), "utf-8")
    (second,) = jiboo.subtitle(video, model=pack)
    assert jiboo.preview(video).json == first.json != second.json
    (session := open_session(video)).refresh()
    assert session.entries[0].cue.translation == "改過了"


def test_fields_that_are_not_ours_are_kept(open_session, json):
    document = Document.open(json)
    entries = (replace(document.entries[0], added={"note": [1]}), *document.entries[1:])
    json.write_bytes(replace(document, entries=entries, added={"client": "PTS"}).to_bytes())
    open_session(json).edit(1, text="好")
    saved = Document.open(json)
    assert (saved.added["client"], saved.entries[0].added, saved.replaced) == (
        "PTS",
        {"note": [1]},
        entries[:1],
    )
