"""The real aligner on real speech, with a writer that says what the test tells it to."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.glossary import Glossary, Term
from jiboo.hokkien import HAN
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline
from jiboo.recogniser import GuideCue, Span
from jiboo.whisper.interpreting import Interpreted
from jiboo.whisper.recogniser import WhisperRecogniser
from jiboo.whisper.writer import Writing

SAID = "聽你的腔口敢若是臺南人"


class Told:
    longest_ms, padded, takes_guide, score = 30_000, True, True, -0.2

    def __init__(self):
        self.text, self.guides = "", []

    def write(self, samples, guide):
        self.guides.append(guide)
        return Writing(self.text, self.score)


def make(language="nan", glossary=None):
    starter = Pack.open()
    components = starter.components | {"aligner": starter.component("recogniser")}
    pack = replace(starter, language=language, components=components)
    recogniser = WhisperRecogniser(Told(), pack, glossary)
    listen, heard = recogniser.aligner.model.listen, {}
    recogniser.aligner.model.listen = lambda samples: (
        heard.get(len(samples)) or heard.setdefault(len(samples), listen(samples))
    )
    return recogniser


@pytest.fixture(scope="module")
def hokkien():
    return make()


@pytest.fixture(scope="module")
def mandarin():
    return make("zh")


@pytest.fixture(scope="module")
def span(read_aloud):
    samples, (row,) = read_aloud(slice(30, 31))
    assert "".join(HAN.findall(row["text"])) == SAID
    return Span(60_000, samples[28_000:-12_000])


def hear(recogniser, span, text, guide=()):
    recogniser.writer.text, recogniser.writer.guides = text, []
    return recogniser.recognise([span], [guide])[0].words


def line(words):
    return "".join(word.text for word in words)


def characters(words):
    return [character for word in words for character in word.characters]


def test_text_gets_the_times_words_and_readings_of_its_speech(hokkien, span):
    words = hear(hokkien, span, "聽你的腔口，敢若是臺南人。")
    own = characters(hokkien.aligner.recognise([span], [()])[0].words)
    assert line(words) == SAID
    assert [word.roman for word in words[:4]] == ["thiann", "lí", "ê", "khiunn-kháu"]
    assert all(abs(a.start_ms - b.start_ms) <= 80 for a, b in zip(characters(words), own, strict=True))


def test_a_wrong_character_stays_with_less_confidence(hokkien, span):
    found = characters(hear(hokkien, span, SAID.replace("口", "山")))
    assert min(found, key=lambda character: character.confidence).text == "山"


@pytest.mark.parametrize("stand_in", ["Tai Nan", "35%", "龘龘"])
def test_what_has_no_reading_takes_the_time_of_what_was_said(hokkien, span, stand_in):
    right = characters(hear(hokkien, span, SAID))
    words = hear(hokkien, span, SAID.replace("臺南", stand_in))
    found = characters(words)
    assert line(words) == SAID.replace("臺南", stand_in)
    assert abs(found[8].start_ms - right[8].start_ms) <= 80
    assert abs(found[-1].start_ms - right[-1].start_ms) <= 80


@pytest.mark.parametrize(
    "written", [SAID * 2, SAID + "臺南人" * 20, SAID + "。字幕由Amara.org社區提供", f"(音樂){SAID}\ufffd"]
)
def test_inventions_go(hokkien, span, written):
    assert line(hear(hokkien, span, written)) == SAID


def test_true_repetition_stays(hokkien, span):
    assert line(hear(hokkien, Span(0, np.tile(span.samples, 2)), SAID * 5)) == SAID * 2


def test_speech_that_a_loop_hid_is_restored(hokkien, span):
    found = line(hear(hokkien, span, "聽你的腔口" + "好啦" * 30))
    assert found.startswith("聽你的腔口") and found.endswith("臺南人") and "好啦" not in found


@pytest.mark.parametrize("loop", ["GD-1-2-1," + "GD-1-2," * 9 + "G", "ha" * 30, "1" * 40])
def test_a_loop_within_one_word_is_cut_too(hokkien, span, loop):
    found = line(hear(hokkien, span, "聽你的腔口" + loop))
    assert found.startswith("聽你的腔口") and found.endswith("臺南人") and loop[:2] not in found


def test_nothing_is_written_over_music_or_silence(hokkien, music):
    for samples in music[0][:48_000], np.zeros(16_000, np.float32):
        assert hear(hokkien, Span(0, samples), "今仔日天氣真好") == ()


def test_a_term_that_was_heard_is_spelt_as_the_glossary_has_it(span):
    recogniser = make(glossary=Glossary((Term.of("台楠郎", "Tâi-lâm-lâng"),)))
    words = hear(recogniser, span, SAID)
    assert (line(words), words[-1].roman) == ("聽你的腔口敢若是台楠郎", "Tâi-lâm-lâng")


def test_the_writer_reads_the_guide_of_its_stretch(hokkien, span):
    hear(hokkien, span, SAID, [GuideCue(50_000, 52_000, "別句"), GuideCue(60_000, span.end_ms, "聽你的口音")])
    assert hokkien.writer.guides == ["聽你的口音"]


@given(text=st.text("聽你的腔口人，。 (a1%é\ufffd龘", max_size=40) | st.text(max_size=12))
def test_any_text_gives_characters_in_order(hokkien, span, text):
    found = characters(hear(hokkien, span, text))
    times = [ms for character in found for ms in (character.start_ms, character.end_ms)]
    assert found and all(a <= b for a, b in pairwise([span.start_ms, *times, span.end_ms + 40]))
    assert all(0 <= character.confidence <= 1 and "\ufffd" not in character.text for character in found)


def cues(recogniser, span, text, guide=()):
    recogniser.writer.text, recogniser.writer.guides = text, []
    pipeline = Pipeline(Pack.open())
    pipeline.recogniser = recogniser
    return list(pipeline.cues([span.samples], guide))


@pytest.mark.parametrize("invented", ["", "谢谢观看", "台南人" * 20])
def test_a_mandarin_model_gives_the_mandarin_line_and_guides_the_hokkien(mandarin, span, invented):
    (cue,) = cues(mandarin, span, "听你的口音好像是台南人" + invented)
    assert (cue.translation, cue.from_guide) == ("聽你的口音好像是台南人", False)
    guide = [GuideCue(cue.characters[0].start_ms, cue.characters[-1].end_ms, cue.translation)]
    guided, alone = mandarin.aligner.recognise([Span(0, span.samples)] * 2, [guide, ()])
    assert cue.text == line(guided.words) != line(alone.words)


def test_mandarin_that_the_model_doubts_is_marked_for_review(mandarin, span, monkeypatch):
    assert not cues(mandarin, span, "聽你的口音好像是台南人")[0].needs_review
    monkeypatch.setattr(Told, "score", -0.9)
    assert cues(mandarin, span, "聽你的口音好像是台南人")[0].needs_review


def test_a_real_guide_wins_and_saves_the_work(mandarin, span):
    (cue,) = cues(mandarin, span, "不是這句", [GuideCue(0, 4000, "聽口音你像臺南人")])
    assert (cue.translation, cue.from_guide, mandarin.writer.guides) == ("聽口音你像臺南人", True, [])


def test_mandarin_far_longer_than_the_speech_gives_way_to_the_translation(mandarin, span):
    (cue,) = cues(mandarin, span, "今天我們要為大家介紹一道非常簡單又好吃的家常料理希望各位都會喜歡")
    assert "料理" not in cue.translation and "南人" in cue.translation


def test_a_speech_translator_serves_any_recogniser_and_gives_way_to_a_guide(hokkien, span):
    translator = Told()
    translator.text, hokkien.writer.text = "听你的口音好像是台南人", SAID
    both = Interpreted(hokkien, translator)
    (heard,) = both.recognise([span], [()])
    assert line(heard.words) == SAID and hokkien.writer.guides[-1] == "聽你的口音好像是台南人"
    assert {word.mandarin.text for word in heard.words} == {"聽你的口音好像是台南人"}
    (heard,) = both.recognise([span], [[GuideCue(span.start_ms, span.end_ms, "你是台南人吧")]])
    assert len(translator.guides) == 1 and not any(word.mandarin for word in heard.words)
