import shutil
from pathlib import Path

import numpy as np
import pytest

from jiboo.cli import main
from jiboo.document import Document
from jiboo.editing import Session
from jiboo.media import Media
from jiboo.pack import MANIFEST, Component, Pack
from jiboo.pipeline import Pipeline
from jiboo.recogniser import Character, Span, Word
from jiboo.timecode import timestamp
from jiboo.toolkit import Toolkits
from jiboo_trainer.corpora import Faults, Utterance, read_corpus
from jiboo_trainer.corpora.splits import by_speaker
from jiboo_trainer.recordings import ears, preparing


@pytest.fixture(scope="module")
def talk(sentences, write_media, tmp_path_factory):
    return write_media(tmp_path_factory.mktemp("talk") / "talk.wav", sentences[0])


@pytest.fixture(scope="module")
def toolkits():
    return Toolkits()


@pytest.fixture
def corpus(talk, tmp_path, monkeypatch, capsys, toolkits):
    """Runs the command in a folder with tapes/talk.wav, and returns what it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ears, "Toolkits", lambda: toolkits)
    Path("tapes").mkdir()
    shutil.copy(talk, "tapes")

    def run(words, status=0):
        capsys.readouterr()
        assert main(["corpus", *words.split()]) == status
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def rows(sentences):
    return sentences[1]


JSON, EAF = Path("tapes/talk.jiboo.json"), Path("tapes/talk.jiboo.eaf")


def cues():
    return Document.open(JSON).cues


def assert_on_time(rows):
    for cue, row in zip(cues(), rows, strict=True):
        assert abs(cue.start_ms - row["start_ms"]) <= 300 and abs(cue.end_ms - row["end_ms"]) <= 300


def write_srt(rows, texts, late_ms=0):
    times = ((timestamp(row["start_ms"] + late_ms), timestamp(row["end_ms"] + late_ms + 500)) for row in rows)
    blocks = (f"1\n{start} --> {end}\n{text}\n\n" for (start, end), text in zip(times, texts, strict=True))
    Path("tapes/talk.srt").write_text("".join(blocks), "utf-8")


def test_a_transcript_becomes_a_training_set_with_its_speakers_apart(corpus, rows):
    lines = [f"{'ABC'[at % 3]}: {row['text']}" for at, row in enumerate(rows)]
    Path("tapes/talk.txt").write_text("\r\n".join(lines), "utf-16")
    assert "6 segments; 6 transcribed" in corpus("prepare tapes")
    assert [cue.text for cue in cues()] == [row["text"] for row in rows]
    assert_on_time(rows)
    assert 'TIER_ID="aligned-words@C"' in EAF.read_text("utf-8")
    before = JSON.read_bytes()
    assert "wrote" not in corpus("prepare tapes") and JSON.read_bytes() == before

    shutil.copytree("tapes", "copies")
    assert "train.tsv: 2 clips" in corpus("export tapes copies --out set")
    exported = read_corpus(Path(), "set", "text", "roman")
    assert sorted(each.text for each in exported) == sorted(row["text"] for row in rows)
    parts = {(each.speaker, each.part) for each in exported}
    assert sorted(part for _, part in parts) == ["dev", "test", "train"]
    assert Path("set/train.tsv").read_text("utf-8").count("\ttones from the dictionary\t") == 2
    assert "holds other files" in corpus("export tapes --out tapes", 2)


def test_a_transcripts_own_tones_stay_and_are_not_called_the_dictionarys(corpus, rows):
    first, second, *rest = rows[:4]
    lines = [first["text"] + second["text"], f"{first['roman']} {second['roman']}", rest[0]["roman"]]
    Path("tapes/talk.txt").write_text("\n".join([*lines, rest[1]["text"], rest[1]["roman"]]), "utf-8")
    assert "4 segments" in corpus("prepare tapes")
    assert [cue.text for cue in cues()] == [first["text"], second["text"], rest[0]["roman"], rest[1]["text"]]
    assert [cue.roman for cue in cues()] == [row["roman"] for row in rows[:4]]
    assert "dictionary" not in EAF.read_text("utf-8")


def test_a_remark_stays_in_the_record_and_out_of_the_labels(corpus, rows):
    lines = [f"{name}：{row['text']}" for name, row in zip("AAAAAB", rows, strict=True)]
    lines[0] = f"{lines[0][:4]}（笑）{lines[0][4:]}"
    Path("tapes/talk.txt").write_text("\n".join(lines), "utf-8")
    corpus("prepare tapes")
    assert cues()[0].text == lines[0][2:] and "（<" not in EAF.read_text("utf-8")
    assert "tshiò" not in cues()[0].roman and ">笑<" not in EAF.read_text("utf-8")
    first, *_, last = read_corpus(Path(), "tapes", "text")
    assert ("笑" in first.text, first.roman, last.speaker, last.text) == (False, "", "B", rows[5]["text"])


def test_late_subtitles_are_cut_to_the_speech_and_a_wrong_one_is_listed(corpus, rows):
    texts = [row["text"] for row in rows]
    texts[2] = "阮兜後壁彼欉龍眼樹今年生甲滿滿是"
    write_srt(rows, texts, late_ms=1500)
    assert "1 that do not sound like their text" in corpus("prepare tapes")
    assert [abs(cue.start_ms - row["start_ms"]) <= 300 for cue, row in zip(cues(), rows, strict=True)] == [
        True
    ] * 6
    assert "5 of 6 segments" in corpus("export tapes --out set")
    assert Path("set/left-out.txt").read_text("utf-8").endswith(f"{texts[2]}\n")
    assert len(list(Path("set/clips").iterdir())) == 5
    with Session.open(JSON) as session:
        session.edit(3, text=rows[2]["text"], roman=rows[2]["roman"])
    assert "6 of 6 segments" in corpus("export tapes --out set") and not Path("set/left-out.txt").exists()
    assert read_corpus(Path(), "tapes", "text")[2].text == rows[2]["text"]


def test_another_recordings_transcript_is_left_out_and_listed(corpus):
    Path("tapes/talk.txt").write_text("阮兜後壁彼欉龍眼樹今年生甲滿滿是\n" * 4, "utf-8")
    assert "0 segments" in corpus("prepare tapes")
    assert "script of another recording" in corpus("export tapes --out set", 1)


def test_a_language_without_a_pack_is_typed_in_the_editor_or_in_elan(corpus, rows):
    assert "6 to be typed" in corpus("prepare tapes --language ngh --speaker Ann")
    assert_on_time(rows)
    with Session.open("tapes/talk.wav") as session:
        assert session.languages.spoken.code == "ngh"
        session.edit(1, text="ǁʼuin ko")
    EAF.write_text(
        EAF.read_text("utf-8").replace(
            "<ANNOTATION_VALUE/>", "<ANNOTATION_VALUE>ǃa\u0301</ANNOTATION_VALUE>", 1
        ),
        "utf-8",
    )
    faults = Faults()
    assert not read_corpus(Path(), "tapes", "text", faults=faults) and "lacks the edits" in str(*faults)
    assert "2 transcribed; 4 to be typed" in corpus("prepare tapes")
    assert [cue.text for cue in cues()][:3] == ["ǁʼuin ko", "ǃa\u0301", ""]
    assert "no model could compare" in corpus("export tapes --out set")
    assert [(each.speaker, each.text) for each in read_corpus(Path(), "set")] == [
        ("Ann", "ǁʼuin ko"),
        ("Ann", "ǃá"),
    ]


def test_no_rerun_loses_an_edit_and_no_draft_is_exported(corpus, rows, monkeypatch):
    corpus("prepare tapes --model none --language nan")
    with Session.open(JSON) as session:
        session.edit(1, text="我拍的", roman="Guá phah--ê")
        session.delete([2])
        session.name_speaker([3], "Bob")
    listened = preparing.Preparation._aligned

    def edited_meanwhile(*arguments):
        Session.open(JSON).edit(4, text="這馬拍的", roman="Tsit-má phah--ê")
        return listened(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(preparing.Preparation, "_aligned", edited_meanwhile)
        assert "2 transcribed; 3 drafted" in corpus("prepare tapes --model starter")
    assert EAF.read_text("utf-8").count("model draft, not reviewed") == 3
    assert "2 of 5 segments" in corpus("export tapes --out set --model none")
    assert "3 of 5 cues as unchecked" in Path("set/left-out.txt").read_text("utf-8")

    write_srt(rows, [row["text"] for row in rows])
    assert "3 of the transcript's segments give way" in corpus("prepare tapes --model none")
    said = [(entry.speaker, entry.cue.text) for entry in Document.open(JSON).entries]
    assert said == [
        ("", "我拍的"),
        ("Bob", rows[2]["text"]),
        ("", "這馬拍的"),
        *(("", r["text"]) for r in rows[4:]),
    ]


def test_a_draft_is_not_replaced_by_subtitles_nor_they_by_it(corpus, rows):
    assert "drafted, to be corrected" in corpus("prepare tapes/talk.wav")
    assert all(min(abs(cue.start_ms - row["start_ms"]) for cue in cues()) <= 300 for row in rows)
    before = JSON.read_bytes(), EAF.read_bytes()
    assert main(["subtitle", "tapes/talk.wav", "--format", "eaf,textgrid"]) == 0
    assert (JSON.read_bytes(), EAF.read_bytes()) == before and Path("tapes/talk.v2.jiboo.TextGrid").exists()


@pytest.mark.parametrize("is_cut_already", [False, True])
def test_drafts_share_windows_and_mandarin_in_them_is_no_hokkien(corpus, monkeypatch, is_cut_already):
    class Gathered(Span):
        pass

    def gathered(_, spans):
        return (Gathered(span.start_ms, span.samples) for span in list(spans))

    def words(_, span):
        assert isinstance(span, Gathered)
        middle = (span.start_ms + span.end_ms) // 2
        return (Word((Character("們", middle - 300, middle + 300, 0.9),), "", True, language="zh"),)

    monkeypatch.setattr(Pipeline, "gathered", gathered)
    monkeypatch.setattr(Pipeline, "words", words)
    if is_cut_already:
        corpus("prepare tapes --model none --language nan")
    corpus("prepare tapes --model starter")
    assert {(cue.text, cue.roman, cue.spoken_language) for cue in cues()} == {("們", "", "zh")}


def test_a_letter_pack_times_plain_text_and_finds_a_wrong_line(corpus, rows, sentences, monkeypatch):
    lines = ["ǃaa ke siho.", "ǀoba ku hina.", "Ha ǃuin ke.", "Si ǀoe kaba?", "hu ǃobe sini", "ke ǀasi nuho"]
    alphabet, (samples, _) = ["", " ", *"ǃǀaeiousknhb"], sentences
    best = np.zeros(len(samples) // 320, int)
    for line, row in zip(lines, rows, strict=True):
        units = [alphabet.index(letter) for letter in line.lower().strip(".?")]
        best[np.linspace(row["start_ms"] + 40, row["end_ms"] - 100, len(units)).astype(int) // 20] = units
    emissions = np.log(np.eye(len(alphabet), dtype="f4")[best] * 0.9 + 0.007)
    whole = np.concatenate(list(Media.open(Path("tapes/talk.wav")).audio())).tobytes()

    def listen(_, part):
        return emissions[whole.index(part.tobytes()) // 4 // 320 :][: len(part) // 320]

    monkeypatch.setattr("jiboo.letters.recogniser.AcousticModel", lambda *_: None)
    monkeypatch.setattr("jiboo.letters.recogniser.LetterRecogniser.listen", listen)
    (folder := Path("pack")).mkdir()
    detector = Path(shutil.copy(Pack.open().path("speech_detector"), folder)).name
    components = {
        "speech_detector": Component.of(folder, detector, "silero-onnx", "MIT"),
        "recogniser": Component.of(
            folder, detector, "letters-onnx", "MIT", {"alphabet": alphabet, "step_ms": 20}
        ),
    }
    (folder / MANIFEST).write_text(Pack(folder, "clicks", "ngh", components).manifest(), "utf-8")

    Path("tapes/talk.txt").write_text("\n".join(lines), "utf-8")
    assert "waits until a --model" in corpus("prepare tapes")
    assert "6 segments; 6 transcribed" in corpus("prepare tapes --model pack")
    assert [cue.text for cue in cues()] == lines and "<ANNOTATION_VALUE>ǃuin<" in EAF.read_text("utf-8")
    assert_on_time(rows)
    with Session.open(JSON) as session:
        session.edit(session.entries[1].id, text="nuku besi ohe")
    assert "needs a --model such as clicks" in corpus("export tapes --out set", 2)
    assert "5 of 6 segments" in corpus("export tapes --out set --model pack")
    with Session.open(JSON) as session:
        session.review([session.entries[1].id])
    assert "6 of 6 segments" in corpus("export tapes --out set --model pack")


def test_praat_files_are_a_corpus_as_they_are(data, tmp_path):
    for name in ("bobby.wav", "bobby_words.TextGrid", "mary.wav", "mary.TextGrid"):
        shutil.copyfile(data / "formats/annotations" / name, tmp_path / name)
    found = read_corpus(tmp_path, ".", "text")
    assert [each.text for each in found] == ["BOBBY RIPPED THE LEDGER", "mary", "rolled", "the", "barrel"]
    assert (found[0].audio.name, found[0].start_ms, found[0].end_ms) == ("bobby.wav", 65, 1117)
    assert (
        read_corpus(tmp_path, "mary.TextGrid", "text")
        == read_corpus(tmp_path, "mary.wav", "text")
        == found[1:]
    )


def test_of_a_recordings_textgrids_the_one_with_sentences_is_taken(corpus, data):
    for name in ("bobby.wav", "bobby_phones_elan.TextGrid", "bobby_words.TextGrid"):
        shutil.copyfile(data / "formats/annotations" / name, name)
    shutil.rmtree("tapes")
    assert [each.text for each in read_corpus(Path(), ".", "text")] == ["BOBBY RIPPED THE LEDGER"]
    assert "bobby_phones_elan.TextGrid: is not used" in corpus("prepare .")
    assert "1 of 1 segments" in corpus("export . --out set")


def test_elan_files_are_a_corpus_and_overlapping_speech_is_not_exported(corpus, data):
    name = "doreco_nngg1234_NE080825-01_A"
    shutil.copyfile(data / f"formats/annotations/{name}.eaf", f"tapes/{name}.eaf")
    assert "its recording is missing" in corpus(f"prepare tapes/{name}.eaf", 1)
    Path("tapes/talk.wav").rename(f"tapes/{name}.wav")  # not its own, which is not published with it
    found = read_corpus(Path(), "tapes", "text", faults=Faults(), tolerance=1)
    assert {each.speaker for each in found} == {"E", "ER"} and "ǁʼuin ko ke xa si ..." in [
        e.text for e in found
    ]
    assert not any(each.translation for each in found)
    with Session.open(f"tapes/{name}.eaf") as session:
        asking, answering = session.entries[3:5]
        session.shift([answering.id], asking.cue.start_ms - answering.cue.start_ms)
    corpus("export tapes --out set")
    assert "overlaps other speech" in Path("set/left-out.txt").read_text("utf-8")


def test_unnamed_speech_stays_with_everyone_in_its_recording():
    def said(episode, speaker):
        return [
            Utterance(Path(episode), 1000 * n, 1000 * n + 900, "a", speaker=speaker, episode=episode)
            for n in range(9)
        ]

    every = [*said("1", "Ann"), *said("1", "Bob"), *said("1", ""), *said("2", "ANN")]
    every += [each for number in range(3, 8) for each in said(str(number), f"S{number}")]
    parted, notes = by_speaker(every, 0.1, 0.1)
    assert len({each.part for each in parted[:36]}) == 1 and {each.part for each in parted} == {
        "train",
        "dev",
        "test",
    }
    assert notes == ["1 of the recordings do not name their speakers, who may be in two parts"]
    alone, notes = by_speaker(said("1", "Ann"), 0.1, 0)
    assert {each.part for each in alone} == {"train"} and notes == [
        "There are too few speakers to keep any apart for dev"
    ]


def test_edits_in_a_conversion_stop_the_export_with_advice_that_works(corpus, rows):
    Path("tapes/talk.txt").write_text("\n".join(row["text"] for row in rows), "utf-8")
    corpus("prepare tapes --format eaf --format textgrid")
    grid = EAF.with_suffix(".TextGrid")
    for path, row in (EAF, rows[0]), (grid, rows[1]):
        path.write_text(path.read_text("utf-8").replace(row["text"], f"{row['text']}喔"), "utf-8")
        said = corpus("export tapes --out set --model none", status=int(path == grid))
    assert "move that conversion away, and make them in the eaf file" in said
    grid.unlink()
    assert "6 of 6 segments" in corpus("export tapes --out set --model none")


def test_a_drafts_romanisation_is_no_label_for_text_that_was_corrected_in_elan(corpus):
    corpus("prepare tapes")
    draft = cues()[0]

    def exported(old, new):
        EAF.write_text(EAF.read_text("utf-8").replace(f">{old}<", f">{new}<"), "utf-8")
        corpus("export tapes --out set --model none")
        (only,) = read_corpus(Path(), "set/train.tsv", "text")
        return only.text, only.roman

    text = f"𪜶{draft.text[1:]}"
    assert exported(draft.text, text) == (text, "")
    stale = cues()[0].roman
    assert stale.startswith("𪜶 ") and exported(text, f"{text}。") == (f"{text}。", "")
    assert exported(stale, f"In{stale[1:]}") == (f"{text}。", f"In{stale[1:]}")
