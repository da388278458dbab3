import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jiboo
from jiboo.cli import main
from jiboo.cue import Cue
from jiboo.document import Document, Entry, Origin
from jiboo.parting import Line
from jiboo.recogniser import Character
from jiboo.revision import revised
from jiboo.timecode import timestamp
from jiboo_trainer.corpora import Faults, read_audio, read_corpus
from jiboo_trainer.corpora.pairing import paired
from jiboo_trainer.errors import TrainingError

SAID = [
    (1000, 2000, "按呢好", "這樣好"),
    (2500, 4000, "伊毋知影代誌", "他不知道事情"),
    (5000, 6500, "阮欲轉去", "我們要回去"),
]
HOKKIEN, MANDARIN = ([(*cue[:2], cue[at]) for cue in SAID] for at in (2, 3))


def srt(path, cues, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    blocks = (f"{timestamp(a, ',')} --> {timestamp(b, ',')}\n" + "\n".join(lines) for a, b, *lines in cues)
    path.write_text("".join(f"{n}\n{block}\n\n" for n, block in enumerate(blocks, 1)), encoding)
    return path


def read(folder, pattern=".", faults=None):
    found = read_corpus(folder, pattern, "text", faults=faults)
    return [(each.start_ms, each.end_ms, each.text, each.translation) for each in found]


@pytest.fixture
def episode(tmp_path, write_media):
    return write_media(tmp_path / "ep1.wav", np.sin(np.arange(7 * 16_000) / 10) / 4)


@pytest.mark.parametrize("pattern", [".", "*", "ep1.wav"])
@pytest.mark.parametrize(
    "files",
    [
        {"ep1.nan.srt": HOKKIEN, "ep1.zh-TW.srt": MANDARIN},
        {"ep1.srt": HOKKIEN, "Subs/EP1 (華語).srt": MANDARIN},
        {"ep1.nan-TW.srt": HOKKIEN, "ep1.srt": MANDARIN},
        {"ep1.srt": SAID},
        {"ep1.srt": [(a, b, mandarin, hokkien) for a, b, hokkien, mandarin in SAID]},
        {"ep1.srt": HOKKIEN + MANDARIN},
    ],
)
def test_every_arrangement_of_subtitles_gives_the_same(tmp_path, episode, files, pattern):
    for name, cues in files.items():
        srt(tmp_path / name, cues, "utf-16")
    assert read(tmp_path, pattern) == SAID


def test_tracks_are_read_on_the_pictures_clock(tmp_path, write_media, ffmpeg):
    samples = np.zeros(7 * 16_000)
    samples[40_000:64_000] = 0.5
    video = write_media(tmp_path / "in" / "a.mkv", samples, picture_s=7)
    tracks = srt(tmp_path / "in" / "b.srt", MANDARIN), srt(tmp_path / "in" / "c.srt", HOKKIEN)
    ffmpeg("-map 0 -map 1 -map 2 -c copy -output_ts_offset 3", tmp_path / "out" / "ep.mkv", video, *tracks)
    assert read(tmp_path, "out") == SAID
    assert [round(float(clip.mean()), 2) for clip in read_audio(read_corpus(tmp_path, "out"))] == [0, 0.5, 0]


def test_subtitles_may_count_from_the_timecode(tmp_path, write_media):
    write_media(tmp_path / "a.mov", np.zeros(7 * 16_000), picture_s=7, metadata={"timecode": "10:00:00:00"})
    srt(tmp_path / "a.srt", [(a + 36_000_000, b + 36_000_000, *lines) for a, b, *lines in SAID])
    assert read(tmp_path) == SAID


def test_ass_styles_names_and_signs(tmp_path, episode):
    events = [(*cue[:2], "A", "阿明", cue[2]) for cue in SAID] + [
        (a + 90, b, "B", "", m) for a, b, m in MANDARIN
    ]
    events.append((1000, 4000, "A", "", r"{\pos(9,9)}三年後"))
    (tmp_path / "ep1.ass").write_text(
        "[V4+ Styles]\nFormat: Name, Alignment, MarginV\nStyle: A,2,60\nStyle: B,2,10\n[Events]\n"
        + "".join(
            f"Dialogue: 0,{timestamp(a)},{timestamp(b)},{s},{n},0,0,0,,{t}\n" for a, b, s, n, t in events
        ),
        "utf-8",
    )
    assert read(tmp_path) == SAID
    assert {each.speaker for each in read_corpus(tmp_path, ".")} == {"阿明"}


def test_only_what_is_spoken_is_kept(tmp_path, episode):
    cues = [
        (0, 900, "（電話聲）"),
        (1000, 2000, "阿明：<i>按呢好</i> [笑]"),
        (2000, 2400, "♪ 天烏烏 ♪"),
        (2500, 4000, "- 阿明：伊毋知", "- 我講：OK"),
        (5000, 6500, "阿明：阮欲轉去，", "好無"),
        (6500, 7000, "字幕製作：某人"),
    ]
    srt(tmp_path / "ep1.nan.srt", cues)
    assert [cue[2] for cue in read(tmp_path)] == ["按呢好", "伊毋知 我講：OK", "阮欲轉去，好無"]


def test_a_bilingual_cue_may_have_more_lines_or_fewer(tmp_path, episode):
    extra = [(7000, 9000, "阮欲去", "食飯", "我們要去吃飯"), (9000, 9500, "你好"), (9500, 9900, "歹勢")]
    srt(tmp_path / "ep1.srt", [*((*cue[:3], "Án-ne hó", cue[3]) for cue in SAID), *extra])
    assert read(tmp_path) == [*SAID, (7000, 9000, "阮欲去 食飯", "我們要去吃飯"), (9500, 9900, "歹勢", "")]
    assert read_corpus(tmp_path, ".")[0].roman == "Án-ne hó"


def test_cues_that_are_not_one_to_one_are_joined(tmp_path, episode):
    srt(tmp_path / "ep1.nan.srt", [*HOKKIEN, (6500, 7000, "好")])
    srt(
        tmp_path / "ep1.zh.srt",
        [(900, 4100, "這樣好，他不知道"), (5000, 5600, "我們"), (5600, 6600, "要回去")],
    )
    srt(tmp_path / "ep1.es.srt", [(5000, 6500, "Volvemos")])
    assert read(tmp_path) == [
        (1000, 4000, "按呢好 伊毋知影代誌", "這樣好，他不知道"),
        (5000, 6500, "阮欲轉去", "我們 要回去"),
        (6500, 7000, "好", ""),
    ]
    assert read_corpus(tmp_path, ".")[1].translations["es"] == "Volvemos"


spans = st.lists(st.tuples(st.integers(0, 60_000), st.integers(1, 9000)), max_size=20, unique=True).map(
    lambda spans: [Line(start, start + length, ()) for start, length in sorted(spans)]
)


@given(spans, spans)
def test_pairing_uses_each_cue_once_at_most_and_loses_no_hokkien(hokkien, mandarin):
    runs = list(paired({"nan": hokkien, "zh": mandarin}, "nan"))
    assert sorted(cue for run in runs for cue in run["nan"]) == hokkien
    used = [(cue, run["nan"]) for run in runs for cue in run.get("zh", ())]
    assert len(used) == len({cue for cue, _ in used})
    assert all(any(c.start_ms < cue.end_ms and cue.start_ms < c.end_ms for c in its) for cue, its in used)


def test_real_dialogue_is_told_apart_and_mandarin_out_of_step_is_named(tmp_path, episode, data):
    with (data / "sentences" / "dev.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[:60]

    def timed(*fields, late=0):
        return [(4000 * n, 4000 * n + 3500, *map(row.get, fields)) for n, row in enumerate(rows, late)]

    srt(tmp_path / "ep1.srt", timed("translation", "text"))
    assert read(tmp_path) == timed("text", "translation")
    wrapped = [(a, b, text[: len(text) // 2], text[len(text) // 2 :]) for a, b, text in timed("text")]
    srt(tmp_path / "ep1.srt", wrapped)
    assert not any(cue[3] for cue in read(tmp_path))
    srt(tmp_path / "ep1.zh.srt", timed("translation"))
    assert all(cue[3] for cue in read(tmp_path))
    srt(tmp_path / "ep1.zh.srt", timed("translation", late=1))
    with pytest.raises(TrainingError, match=r"ep1\.zh\.srt: is not in step with ep1\.srt"):
        read(tmp_path)


def test_each_bad_episode_and_cue_is_named(tmp_path, episode, make_video):
    srt(tmp_path / "ep1.srt", [*SAID, (6900, 6800, "阮欲去", "我們要去")])
    make_video(tmp_path / "ep2.wav"), srt(tmp_path / "ep2.srt", MANDARIN)
    (tmp_path / "ep3.mp4").write_bytes(b"no video")
    make_video(tmp_path / "ep4.wav"), (tmp_path / "ep4.nan.srt").write_text("not subtitles")
    assert read(tmp_path, faults=(faults := Faults())) == SAID
    causes = ["06.900: does not end", "no Hokkien subtitles, such as ep2.nan.srt", "damaged", "is not an SRT"]
    assert all(cause in str(fault) for cause, fault in zip(causes, faults, strict=True))


def test_the_hokkien_channel_is_heard_and_not_the_dub(tmp_path, write_media, sentences, data):
    samples, rows = sentences
    dub = np.concatenate(list(read_audio(read_corpus(data, "languages/zh-TW.tsv")[:8])))
    write_media(tmp_path / "ep.wav", np.stack([np.resize(dub, len(samples)), samples]), layout="stereo")
    srt(tmp_path / "ep.nan.srt", [(row["start_ms"], row["end_ms"], row["text"]) for row in rows])
    heard = next(read_audio(read_corpus(tmp_path, ".", "text")))
    assert np.allclose(heard, samples[16 * rows[0]["start_ms"] : 16 * rows[0]["end_ms"]], atol=1e-3)


def recognised():
    def cue(start_ms, end_ms, text, translation):
        heard = tuple(Character(each, start_ms, end_ms, 0.9) for each in text)
        return Cue(start_ms, end_ms, text, "", translation, 0.9, heard, start_ms > 1000)

    return Document(tuple(Entry(n, cue(*each)) for n, each in enumerate(SAID)), pack=Origin("starter", "0"))


def test_only_cues_whose_hokkien_was_changed_count_as_checked(tmp_path, episode):
    changes = [([0], [{"text": "按呢真好"}]), ([1], [{"start_ms": 2400}]), ([2], [{"translation": "回家"}])]
    (tmp_path / "ep1.jiboo.json").write_bytes(revised(recognised(), changes).to_bytes())
    assert read(tmp_path, faults=(faults := Faults())) == [(1000, 2000, "按呢真好", "")]
    assert "leaving out 2 of 3 cues as unchecked" in faults.notes[0]


def test_a_person_may_retype_or_vouch_in_the_json(tmp_path, episode):
    path, fields = tmp_path / "ep1.jiboo.json", json.loads(recognised().to_bytes())
    fields["cues"][1]["text"] = "伊毋知"
    path.write_text(json.dumps(fields))
    assert read(tmp_path, path.name) == [(2500, 4000, "伊毋知", "他不知道事情")]
    fields["cues"][1]["reviewed"] = False
    path.write_text(json.dumps(fields | {"reviewed": True}))
    assert read(tmp_path) == [SAID[0], SAID[2]]


def test_our_own_output_is_not_trained_on_until_it_is_corrected(tmp_path, episode, make_pack, fake_pipeline):
    list(jiboo.subtitle([episode], model=make_pack()))
    with pytest.raises(TrainingError, match="nobody has checked"):
        read(tmp_path)
    ours = tmp_path / "ep1.nan-zh.srt"
    ours.write_text(ours.read_text("utf-8").replace("愛睏", "欲睏"), "utf-8")
    with pytest.raises(TrainingError, match="run `jiboo render` first"):
        read(tmp_path)
    assert main(["render", str(tmp_path / "ep1.jiboo.json")]) == 0
    assert read(tmp_path) == [(100, 1000, "𪜶欲睏", "")]
