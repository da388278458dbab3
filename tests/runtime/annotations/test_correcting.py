import shutil
from contextlib import suppress
from difflib import unified_diff

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from jiboo.annotations import documents, files
from jiboo.annotations.importing import entries_of
from jiboo.annotations.voices import voices_of
from jiboo.annotations.writing import written
from jiboo.editing import Session
from jiboo.editing.cutting import offsets
from jiboo.editing.errors import EditError


def saved(session, kind="eaf"):
    return written(session.document, kind).content


@pytest.fixture
def session(story):
    return Session.open(story, autosave=False)


def test_a_corrected_word_is_all_that_differs_in_a_real_file(real, tmp_path):
    path = shutil.copyfile(real / "doreco_nngg1234_NF091001-01_A.eaf", tmp_path / "story.eaf")
    before = path.read_bytes()
    with Session.open(path) as session:
        session.edit(session.entries[2].id, text="ha sa\u0301a, <ha>")
    after = (tmp_path / "story.jiboo.eaf").read_text("utf-8").splitlines()
    assert [line for line in unified_diff(before.decode().splitlines(), after, n=0) if "<" in line] == [
        "-\t\t\t\t<ANNOTATION_VALUE>ha saa, ha</ANNOTATION_VALUE>",
        "+\t\t\t\t<ANNOTATION_VALUE>ha sa\u0301a, &lt;ha&gt;</ANNOTATION_VALUE>",
    ]
    assert path.read_bytes() == before


def test_new_text_is_no_longer_the_vocabularys_entry(session, story):
    session.edit(3, text="oo")
    old, new = b' CVE_REF="v"><ANNOTATION_VALUE>ee ee', b"><ANNOTATION_VALUE>oo"
    assert saved(session) == story.read_bytes().replace(old, new)


def test_moving_an_edge_leaves_others_on_its_slot_and_shortens_a_pause(session, story, sound_tiers):
    session.nudge(1, "start", 10)
    session.nudge(1, "end", 20)
    session.nudge(2, "end", 70)
    sound_tiers(saved(session))
    tiers = files.parse(saved(session), "").file.tiers
    times = {tier.name: [(each.start_ms, each.end_ms) for each in tier.annotations] for tier in tiers}
    assert times["ref@Ann"] == [(1100, 2700), (2700, 3000), (3000, 5100), (6000, 7000)]
    assert (times["gesture"], times["tx@Bob"]) == ([(1000, 4400)], [(3600, 5000)])
    assert b'<TIME_SLOT TIME_SLOT_ID="ts2" />' in saved(session)


def test_a_split_takes_each_words_dependents_along(session):
    session.split(2, 3)
    *_, mb = (tiers := files.parse(saved(session), "").file.tiers)[:6]
    first, second = tiers[0].annotations[2:4]
    assert [each.text for each in first.family()] == ["002", "ǁu", "ǁu", "it", "ǁu"]
    assert {each.text for each in second.family()} == {"", "ʼke", "rains", "n", "ʼk", "-e"}
    assert len(mb.annotations) == 4


def test_a_merge_keeps_both_turns_dependents_and_links(session, sound_tiers):
    session.merge([1])
    texts = sound_tiers(saved(session))
    assert texts["ref@Ann"] == ["001 002", "003"]
    assert (len(texts["wd@Ann"]), texts["ps@Ann"], texts["mb@Ann"]) == (
        5,
        ["v", "n"],
        ["ǁu", "ʼk", "-e", "hasi"],
    )
    assert b'REF1="a5" REF2="a22"' in saved(session)


def test_a_deletion_takes_its_own_dependents_and_links_only(session, sound_tiers):
    session.delete([2])
    texts = sound_tiers(saved(session))
    assert (texts["ps@Ann"], texts["mb@Ann"], texts["tx@Bob"]) == (["v"], ["hasi"], ["ee ee"])
    assert b"CROSS_REF_LINK" not in saved(session) and b'REFS="a5"' in saved(session)


def test_another_speaker_gets_tiers_like_the_firsts(session, sound_tiers):
    session.name_speaker([2], "Cas")
    texts = sound_tiers(saved(session))
    assert {name: its for name, its in texts.items() if "Cas" in name} == {
        **{"ref@Cas": ["002"], "tx@Cas": ["ǁu ʼke"], "ft@Cas": ["it rains"]},
        **{"wd@Cas": ["ǁu", "ʼke"], "ps@Cas": ["n"], "mb@Cas": ["ǁu", "ʼk", "-e"]},
    }


def test_a_textgrid_keeps_its_digits_blanks_points_and_encoding(samples, tmp_path):
    text = "\ufeff" + samples["long.TextGrid"]
    (path := tmp_path / "talk.TextGrid").write_bytes(text.encode("utf-16-be"))
    session = Session.open(path, autosave=False)
    session.nudge(1, "end", 3)
    session.edit(2, text='"ǁ"')
    expected = text.replace("= 1.5 ", "= 1.53 ").replace("ee\nxmin = 3", '""ǁ""')
    assert saved(session, "textgrid") == expected.encode("utf-16-be")


def test_the_other_format_gets_every_tier(session, samples, tmp_path, sound_tiers, schema):
    session.edit(3, text="oo")
    assert sound_tiers(saved(session, "textgrid")) == sound_tiers(saved(session))
    (path := tmp_path / "talk.TextGrid").write_text(samples["short.TextGrid"], "utf-8")
    converted = written(documents.read(path)[0], "eaf").content
    schema.assertValid(etree.fromstring(converted))
    assert sound_tiers(converted) == sound_tiers(path.read_bytes())


STEPS = st.tuples(
    st.sampled_from(
        ["edit", "translate", "start", "end", "shift", "split", "merge", "insert", "delete", "name"]
    ),
    st.integers(0, 9),
    st.integers(-90, 90),
)


def take(session, step, index, amount):
    entry = session.entries[index % len(session.entries)]
    match step:
        case "edit":
            session.edit(entry.id, text=f'ǂa\u0300 <{amount}> & "so"')
        case "translate":
            session.edit(entry.id, translation=f"gloss {amount}")
        case "start" | "end":
            session.nudge(entry.id, step, amount)
        case "shift":
            session.shift([entry.id], 30 * amount)
        case "split" if cuts := offsets(entry.cue.text):
            session.split(entry.id, cuts[amount % len(cuts)])
        case "merge":
            session.merge([entry.id])
        case "insert":
            number = session.insert(entry.id)
            session.name_speaker([number], entry.speaker)
            session.edit(number, text="new words")
        case "delete" if len(session.entries) > 1:
            session.delete([entry.id])
        case "name":
            session.name_speaker([entry.id], ["Ann", "Bob", "Cas"][amount % 3])


@pytest.mark.parametrize("name", ["story.eaf", "long.TextGrid", "short.TextGrid"])
@settings(max_examples=30)
@given(steps=st.lists(STEPS, min_size=1, max_size=6))
def test_any_edits_give_a_sound_file_that_says_what_the_cues_do(
    samples, tmp_path_factory, sound_tiers, schema, name, steps
):
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(samples[name].encode())
    session, kind = Session.open(path, autosave=False), path.suffix[1:].lower()
    for step in steps:
        with suppress(EditError):
            take(session, *step)
    made = written(session.document, kind)
    before, after = sound_tiers(path.read_bytes()), sound_tiers(made.content)
    read = [entry for _, entry in entries_of(voices_of(files.parse(made.content, "").file, made.tiers), 0)]

    def said(entries):
        return sorted(
            (e.cue.start_ms, e.cue.end_ms, e.speaker, e.cue.text, e.cue.translation) for e in entries
        )

    assert said(read) == said(session.entries)
    assert before.keys() <= after.keys()
    assert all(after[tier] == before[tier] for tier in before.keys() & {"gesture", "tones"})
    if kind == "eaf":
        schema.assertValid(etree.fromstring(made.content))
        if all(step != "delete" for step, *_ in steps):
            for base in ("wd", "ps", "mb"):
                kept = [text for tier, texts in after.items() if tier.startswith(base) for text in texts]
                assert sorted(kept) == sorted(before[f"{base}@Ann"])
