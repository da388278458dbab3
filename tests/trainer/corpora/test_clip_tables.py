import json

import pytest

from jiboo_trainer.corpora import Faults, Utterance, read_corpus, split
from jiboo_trainer.errors import TrainingError


@pytest.fixture
def write(tmp_path):
    """Rows are checked without opening their audio."""

    def write(name, text="", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding, "replace"))
        return tmp_path / name

    return write


def test_a_windows_spreadsheet_gives_every_field(tmp_path, write):
    audio = write("clips/ep1.wav")
    header = "Audio;Text;華語;Translation ES;translation_notes;Speaker;Start;End\r\n"
    write(
        "t.csv",
        header + 'Clips\\EP1.WAV;"按呢好;來去食飯";這樣好，去吃飯;Vale;x;阿明;1,500;0:04,250\r\n',
        "cp950",
    )
    translations, episode = {"zh": "這樣好，去吃飯", "es": "Vale"}, "clips/ep1"
    assert read_corpus(tmp_path, "t.csv", "text") == [
        Utterance(audio, 1500, 4250, "按呢好;來去食飯", "", translations, "阿明", episode)
    ]


def test_what_big5_lost_is_not_learnt(tmp_path, write):
    write("a.wav"), write("b.wav")
    write("t.csv", "audio,text\na.wav,𪜶愛睏就去睏\nb.wav,你今仔日欲去佗位食飯?\n", "cp950")
    with pytest.raises(TrainingError, match=r"(?s)line 2: has \? in place.*1 of 2 rows"):
        read_corpus(tmp_path, "t.csv", "text")


def test_each_bad_row_is_named(tmp_path, write):
    write("a.wav")
    rows = {
        "gone.wav\t好": "no audio file 'gone.wav'",
        "\t好": "names no audio file",
        "a.wav\t。\t1\t2": "its text is empty",
        "./a.wav\t好": f"repeats {tmp_path / 't.tsv'}, line 2",
        "a.wav\t毋好": "gives other text",
        "a.wav\t好\t3\t2": "does not end after it starts",
        "a.wav\t好\t1,250\t9": "its start is '1,250'",
        "a.wav\t好\t4": "has a start or an end, but not both",
        f"a.wav\t{'好' * 40}\t5\t6": "its text is too long for its audio: 40 syllables in 1.0 s",
        "a.wav\t好\t7\t8\t9": "more cells",
    }
    write("t.tsv", "\n".join(["audio\ttext\tstart\tend", "a.wav\t好", *rows]))
    faults = Faults()
    assert len(read_corpus(tmp_path, "t.tsv", "text", faults=faults)) == 1
    for line, (fault, cause) in enumerate(zip(faults, rows.values(), strict=True), 3):
        assert fault.place.endswith(f"line {line}") and fault.cause.startswith(cause)


@pytest.mark.parametrize("tolerance", [0.02, 0.5])
def test_few_bad_rows_are_left_out_and_many_are_refused(tmp_path, write, tolerance):
    for number in range(70):
        write(f"{number}.wav")
    write("t.tsv", "audio\ttext\n" + "".join(f"{number}.wav\t好\n" for number in range(100)))
    faults, said, listing = Faults(), [], tmp_path / "run" / "bad.txt"
    assert len(read_corpus(tmp_path, "t.tsv", "text", faults=faults, tolerance=tolerance)) == 70
    if tolerance < 0.3:
        with pytest.raises(TrainingError, match=r"(?s)and 10 more; all are in.*30 of 100 rows are bad"):
            faults.settle(said.append, listing)
    else:
        faults.settle(said.append, listing), faults.settle(said.append, listing)
        assert len(said) == 22 and "leaving out 30 of 100" in said[-1]
    assert len(listing.read_text("utf-8").splitlines()) == 30


def test_a_row_without_romanisation_is_counted_and_is_not_bad(tmp_path, write):
    write("a.wav"), write("b.wav"), write("t.tsv", "audio\ttext\troman\na.wav\t好\thó\nb.wav\t去\t\n")
    assert len(read_corpus(tmp_path, "t.tsv", "roman", faults=(faults := Faults()))) == 1
    assert not list(faults) and "1 of 2 rows, which have no `roman`" in faults.notes[0]


def test_a_common_voice_release_keeps_its_own_splits(tmp_path, write):
    rows = [
        ("ann", "食飯（tsia̍h-pn̄g | chia̍h-pn̄g）"),
        ("bo", '"我沒咧驚 (guá bô leh kiann)'),
        ("cai", "愛睏"),
        ("dan", "一（tsi̍t），兩（nn̄g）"),
        ("bo", "dev's speaker"),
        ("dan", "愛睏（ài-khùn）"),
        ("dan", "Lí hó"),
    ]
    lines = [f"{who}\t{n}.mp3\t{sentence}\t2\tnan-tw\n" for n, (who, sentence) in enumerate(rows)]
    for name, own in {"train": lines[:1], "dev": lines[1:2], "test": lines[2:3], "validated": lines}.items():
        write(f"cv/nan-tw/{name}.tsv", "client_id\tpath\tsentence\tup_votes\tlocale\n" + "".join(own))
    for number in range(len(rows)):
        write(f"cv/nan-tw/clips/{number}.mp3")
    found = read_corpus(tmp_path, "cv", "text")
    assert [(each.part, each.speaker, each.text, each.roman) for each in found] == [
        ("train", "ann", "食飯", "tsia̍h-pn̄g/chia̍h-pn̄g"),
        ("dev", "bo", '"我沒咧驚', "guá bô leh kiann"),
        ("test", "cai", "愛睏", ""),
        ("train", "dan", "一，兩", "tsi̍t nn̄g"),
    ]
    assert split(found)[:2] == ([found[0], found[3]], [found[1]])
    assert [each.part for each in read_corpus(tmp_path, "cv/nan-tw/test.tsv", "text")] == [""]


def test_an_audiofolder_as_csv_and_as_json_lines(tmp_path, write):
    first, second = write("set/train/a.wav"), write("set/validation/x/b.wav")
    write("set/train/metadata.csv", 'file_name,transcription,start,end\na.wav,"好,\n去",600,602\n')
    row = {"file_name": "x/b.wav", "sentence": "去", "speaker_id": 7, "translation": {"zh": "走", "en": "Go"}}
    write("set/validation/metadata.jsonl", json.dumps(row) + '\n\n{"file_name": \n')
    assert read_corpus(tmp_path, "set", "text", faults=(faults := Faults())) == [
        Utterance(first, text="好, 去", part="train"),
        Utterance(second, text="去", translations={"zh": "走", "en": "Go"}, speaker="7", part="dev"),
    ]
    assert [fault.place[-6:] for fault in faults] == ["line 3"]


@pytest.mark.parametrize(
    ("name", "pattern", "cause"),
    [("a.xlsx", "a.xlsx", "save it as CSV"), ("a.srt", "*.srt", "name its video"), ("d/x", "d", "holds no")],
)
def test_what_is_no_corpus_is_refused(tmp_path, write, name, pattern, cause):
    write(name)
    with pytest.raises(TrainingError, match=cause):
        read_corpus(tmp_path, pattern, "text")
