import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.cue import Cue
from jiboo.document import Document, Entry, Origin, Source
from jiboo.errors import OutputError
from jiboo.recogniser import Character
from jiboo.timecode import Timecode

START = Timecode.parse("00:59:50;00", Fraction(30000, 1001))
SOURCE = Source("../\udcb3第1集.mp4", "ab", 10, 20, 30, "30000/1001", 1, 2, START, (0.8, 0.9), (40, 80))
CUE = Cue(1000, 2400, "愛", "Ài", "想", 0.93, (Character("愛", 1000, 1200, 0.5),), True, ("reading_speed",))
DOCUMENT = Document((Entry(1, CUE),), SOURCE, Origin("starter", "cd"), None, {"profile": {}}, {"srt": "ef"})


@pytest.fixture(scope="module")
def reopen(tmp_path_factory):
    path = tmp_path_factory.mktemp("document") / "a.jiboo.json"

    def through_a_file(content):
        path.write_bytes(content)
        return Document.open(path)

    return through_a_file


def test_the_stored_fields():
    stored = json.loads(DOCUMENT.to_bytes())
    assert (stored["version"], stored["pack"], stored["guide"]) == (
        1,
        {"name": "starter", "sha256": "cd"},
        None,
    )
    assert stored["cues"] == [
        {"id": 1, "start_ms": 1000, "end_ms": 2400, "text": "愛", "roman": "Ài", "translation": "想"}
        | {"confidence": 0.93, "from_guide": True, "edited": False, "needs_review": True}
        | {"broken_rules": ["reading_speed"]}
        | {"characters": [{"text": "愛", "start_ms": 1000, "end_ms": 1200, "confidence": 0.5}]}
    ]


@given(st.lists(st.tuples(st.integers(0, 10**8), st.text(), st.text(), st.integers(0, 1000)), max_size=5))
def test_a_document_reads_back_equal_and_unedited(reopen, drawn):
    cues = [
        Cue(ms, ms + 900, text, "", other, n / 1000, CUE.characters, False) for ms, text, other, n in drawn
    ]
    document = Document(tuple(Entry(n, cue) for n, cue in enumerate(cues, 1)), SOURCE)
    assert reopen(document.to_bytes()) == document


def test_reformatting_is_no_edit_but_any_other_change_is(reopen):
    stored = json.loads(DOCUMENT.to_bytes())
    assert not reopen(json.dumps(stored, indent=4, sort_keys=True).encode("utf-8-sig")).edited
    for change in ({"cues": []}, {"note": "checked"}):
        edited = reopen(json.dumps(stored | change).encode())
        assert edited.edited and reopen(edited.to_bytes()).edited


def test_times_and_text_are_enough(reopen):
    document = reopen(b'{"version": 1, "cues": [{"start_ms": 1, "end_ms": 2, "text": "a"}]}')
    assert document.entries == (Entry(1, Cue(1, 2, "a", "", "", 1.0, (), False)),)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"version": 2}', "format version 2, from a newer release"),
        ('{"version": 1,\n"cues": [,]}', "line 2"),
        ("[]", '"version"'),
        ('{"version": 1, "cues": [{"start_ms": "1"}]}', 'cue 1: "start_ms"'),
        ('{"version": 1, "cues": [{"start_ms": 5, "end_ms": 2, "text": ""}]}', "cue 1: it runs from 5 to 2"),
        ('{"version": 1, "cues": [], "source": {}}', '"path"'),
    ],
)
def test_a_document_that_cannot_be_read_is_named(reopen, content, cause):
    with pytest.raises(OutputError, match=rf"a\.jiboo\.json: .*{cause}"):
        reopen(content.encode())


def test_verbatim_text_and_added_fields_are_kept_and_a_copied_cue_gets_its_own_id(reopen):
    cue = {"id": 7, "start_ms": 1, "end_ms": 2, "text": "我", "verbatim_text": "我我", "speaker": "阿明"}
    stored = json.loads(reopen(json.dumps({"version": 1, "note": 1, "cues": [cue, cue]}).encode()).to_bytes())
    assert stored["note"] == 1 and cue.items() <= stored["cues"][0].items() and stored["cues"][1]["id"] == 8
