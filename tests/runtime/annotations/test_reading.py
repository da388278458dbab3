import pytest

from jiboo.annotations import documents, files
from jiboo.annotations.tiers import AnnotationError
from jiboo.annotations.writing import written


def turns(document):
    return [
        (e.speaker, e.cue.start_ms, e.cue.end_ms, e.cue.text, e.cue.translation) for e in document.entries
    ]


def test_turns_are_found_through_the_tiers_that_hold_their_times(story):
    document, notes = documents.read(story)
    assert turns(document) == [
        ("Ann", 1000, 2500, "ǃa\u0301i na na", "I, I go"),
        ("Ann", 3000, 4400, "ǁu ʼke", "it rains"),
        ("Bob", 3600, 5000, "ee ee", ""),
        ("Ann", 6000, 7000, "ha & si", ""),
    ]
    assert [each.start_ms for each in document.cues[0].characters] == [1000, 1500, 2000]
    assert notes == [f"{story}: its text is taken from tx@Ann, tx@Bob"]
    assert turns(documents.read(story, tiers=["ges*"])[0]) == [("", 1000, 4400, "points 'up'", "")]
    with pytest.raises(AnnotationError, match=r"has no tier notes with times; it has ref@Ann, tx@Ann"):
        documents.read(story, tiers=["notes"])


@pytest.mark.parametrize("name", ["long.TextGrid", "short.TextGrid"])
@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        ("", "utf-8", "\n"),
        ("\ufeff", "utf-8", "\r\n"),
        ("\ufeff", "utf-16-be", "\n"),
        ("\ufeff", "utf-16-le", "\r\n"),
    ],
)
def test_a_textgrid_in_any_form_reads_alike_and_keeps_its_bytes(
    samples, tmp_path, name, mark, encoding, newline
):
    content = (mark + samples[name].replace("\n", newline)).encode(encoding)
    (path := tmp_path / name).write_bytes(content)
    document, _ = documents.read(path)
    assert turns(document) == [
        ("Ann", 512, 1500, 'ǂo "hi" na', ""),
        ("Bob", 1200, 2400, "ee\nxmin = 3", ""),
        ("Ann", 3000, 4000, " ka ", ""),
    ]
    assert written(document, "textgrid").content == content


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("doreco_nngg1234_NE080825-01_A.eaf", 87, ("ER", "allright, jy kan nou praat,")),
        ("doreco_nngg1234_NF091001-01_A.eaf", 50, ("F", "****")),
        ("bobby_words.TextGrid", 1, ("", "BOBBY RIPPED THE LEDGER")),
        ("bobby_phones_elan.TextGrid", 13, ("", "B")),
        ("mary.TextGrid", 4, ("", "mary")),
    ],
)
def test_real_files_come_back_to_the_byte(real, name, count, first):
    document, _ = documents.read(real / name)
    assert (len(document.entries), (document.entries[0].speaker, document.cues[0].text)) == (count, first)
    assert written(document, name.rpartition(".")[2].lower()).content == (real / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("story.eaf", "<!-- saved by a script -->", '<!DOCTYPE a [<!ENTITY b "c">]>', "has a DOCTYPE"),
        ("story.eaf", "</ANNOTATION_DOCUMENT>", "", "is damaged XML"),
        ("story.eaf", "<HEADER>", "<HEADER>" + "<a>" * 99, "nested over 32 deep"),
        ("story.eaf", "ANNOTATION_DOCUMENT", "tt", "not an ELAN file"),
        ("story.eaf", '"7000"', '"7,0"', "the time '7,0'"),
        ("story.eaf", '"7000"', '"70"', "a4 on the tier 'ref@Ann' ends before it starts"),
        ("story.eaf", 'REF2="ts10"', 'REF2="ts99"', "ts99', which it lacks"),
        ("story.eaf", 'ID="a23"', 'ID="a22"', "two annotations with the id 'a22'"),
        ("story.eaf", 'ID="ref@Ann"', 'ID="ref@Ann" PARENT_REF="tx@Ann"', "depends on itself"),
        ("story.eaf", "<HEADER>", '<HEADER TIME_UNITS="PAL-frames">', "counts time in PAL-frames"),
        ("long.TextGrid", "size = 3", "size = 9999999999", "expected a number|ends too soon"),
        ("long.TextGrid", "size = 2", "size = 1", "more than its sizes say"),
        ("long.TextGrid", "0.51234", "0,51234", "line 17: expected a number, not 0,51234"),
        ("short.TextGrid", "1.5", "1e999", "expected a number"),
        ("short.TextGrid", '"TextGrid"', '"Pitch 1"', "not a TextGrid"),
        ("short.TextGrid", 'File type = "ooTextFile"', "ooBinaryFile", "Save as text file"),
        ("short.TextGrid", "ooTextFile", "", "neither an ELAN file nor a TextGrid"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(samples, name, old, new, cause):
    with pytest.raises(AnnotationError, match=f"^{name}: .*({cause})"):
        files.parse(samples[name].replace(old, new).encode(), name)


@pytest.mark.parametrize(
    ("link", "found"),
    [
        ("file:///C:/Field/take%201.wav", "texts/take 1.wav"),
        ("https://archive.invalid/TAKE 1.WAV", "texts/take 1.wav"),
        ("../media/far.wav", "media/far.wav"),
        ("..\\media\\far.wav", "media/far.wav"),
        ("file://{root}/media/far.wav", None),
        ("/{root}/media/far.wav", None),
        ("../media/notes.txt", None),
    ],
)
def test_a_media_link_leads_only_to_a_recording_nearby(samples, tmp_path, link, found):
    for name in ("texts/take 1.wav", "media/far.wav", "media/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    text = samples["story.eaf"].replace(
        "file:///C:/Field/take%201.wav", link.format(root=tmp_path.as_posix())
    )
    recording = files.recording_of(tmp_path / "texts/story.eaf", files.parse(text.encode(), "").file)
    assert (recording and recording.resolve()) == (found and tmp_path / found)


def test_a_recordings_offset_moves_the_cues_and_not_the_file(story, make_video):
    make_video(story.with_name("take 1.wav"))
    story.write_bytes(content := story.read_bytes().replace(b"MIME_TYPE", b'TIME_ORIGIN="250" MIME_TYPE'))
    document, _ = documents.read(story)
    assert (document.source.path, document.cues[0].start_ms) == ("take 1.wav", 1250)
    assert written(document, "eaf").content == content
