from dataclasses import replace

import pytest

from jiboo.cue import Cue
from jiboo.delivery import render
from jiboo.document import Document, Entry
from jiboo.outputs import OutputSet
from jiboo.rendering import Rendering

NAMES = ["Speaker 1", "Lim, A-bîng", "Speaker 1"]


@pytest.fixture
def files(tmp_path):
    cues = (Cue(3000 * n, 3000 * n + 2000, text, "", "好", 0.9, (), False) for n, text in enumerate("甲乙丙"))
    entries = (Entry(n + 1, cue, added={"speaker": NAMES[n]}) for n, cue in enumerate(cues))
    return OutputSet(tmp_path, "a").write(Document(tuple(entries)), Rendering(formats=("vtt", "ass")))


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def speakers(json):
    return [entry.speaker for entry in Document.open(json).entries]


@pytest.mark.parametrize("at", [0, 1])
def test_a_name_given_in_one_file_reaches_the_others(files, at):
    edit(files[at], "Speaker 1", "阿花")
    edit(files[at], "丙", "丁")
    made = render(files[-1])
    assert speakers(files[-1]) == ["阿花", NAMES[1], "阿花"] and made.written == (files[1 - at],)
    assert files[1 - at].read_text("utf-8").count("阿花") == 2 and not render(files[-1]).written


def test_a_file_that_lost_its_names_takes_none_away(files):
    edit(files[0], "<v Speaker 1>", "")
    assert not render(files[-1]).written and speakers(files[-1]) == NAMES


@pytest.mark.parametrize("is_rendered", [False, True])
def test_a_name_given_in_the_json_reaches_a_file_that_someone_styled(files, is_rendered):
    vtt, _, json = files
    edit(vtt, "乙", "<i>乙</i>")
    if is_rendered:
        render(json)
    document = Document.open(json)
    renamed = replace(document.entries[0], added={"speaker": "阿花"})
    json.write_bytes(replace(document, entries=(renamed, *document.entries[1:])).to_bytes())
    (backup,) = render(json).backups
    assert "<v 阿花>" in vtt.read_text("utf-8") and "<i>" in backup.read_text("utf-8")
    assert speakers(json) == ["阿花", *NAMES[1:]]
