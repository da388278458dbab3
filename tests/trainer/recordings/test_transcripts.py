import pytest

from jiboo_trainer.recordings.segments import Segment
from jiboo_trainer.recordings.transcripts import Transcript

TURNS = [("訪員", "你食飽未？", "Lí tsia̍h-pá--buē?"), ("阿明", "食飽矣。", "Tsia̍h-pá--ah.")] * 2


@pytest.fixture
def read(tmp_path):
    def written(lines):
        (path := tmp_path / "talk.txt").write_text("\n".join(lines), "utf-8")
        return Transcript.read(path, tmp_path / "talk.wav")

    return written


def turns(transcript):
    rows = zip(transcript.speakers, transcript.script.lines, transcript.romans, strict=True)
    return [row for row in rows if row[1]]


@pytest.mark.parametrize(
    "label", ["{}:", "{} ： ", "{}：\n", "{}\t", "12\t{}\t", "3. {}: ", "[00:01:02] {}：", "1:02 {}:"]
)
def test_a_speaker_is_named_however_the_label_is_typed(read, label):
    transcript = read(f"{label.format(name)}{text}\n{roman}" for name, text, roman in TURNS)
    assert turns(transcript) == TURNS


def test_a_colon_inside_a_word_is_a_long_sound(read):
    lines = ["ka:ra mi", "ka:ra tu", "ka:ni"]
    assert [turn[:2] for turn in turns(read(lines))] == [("", line) for line in lines]


@pytest.mark.parametrize("layout", ["{}\n\n{}\n", "{}\n{}\n吃飽了"])
def test_the_romanisation_is_found_past_blank_lines_and_above_mandarin(read, layout):
    found = turns(read(layout.format(text, roman) for _, text, roman in TURNS))
    assert [(text, roman) for _, text, roman in found if roman] == [turn[1:] for turn in TURNS]


def test_remarks_are_not_listened_for_and_stay_with_their_words(read):
    transcript = read(["(音樂) 你食飽未？ （大家攏笑） 食飽[咳]矣。(x)", "Lí tsia̍h-pá--buē? Tsia̍h-pá--ah."])
    assert transcript.script.lines[0].split() == ["你食飽未？", "食飽矣。"]
    entries = transcript.entries([1, 1], [Segment(0, 900, "你食飽未？"), Segment(2000, 2900, "食飽矣。")])
    assert [entry.cue.text for entry in entries] == ["(音樂) 你食飽未？ （大家攏笑）", "食飽[咳]矣。(x)"]
    assert [entry.cue.roman for entry in entries] == [roman for _, _, roman in TURNS[:2]]
