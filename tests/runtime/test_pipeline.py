import csv
import threading
from itertools import cycle, islice, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from jiboo.media import Media
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline
from jiboo.recogniser import GuideCue, Hypothesis
from jiboo.scoring import character_error_rate, letters

SILENCE = np.zeros(16_000, np.float32)


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Pack.open())


@pytest.fixture(scope="module")
def sentences(data):
    """Rows of the dev table, each with its speech trimmed to what is within 28 dB of the loudest."""
    with (data / "sentences/dev.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[5::14]
    for row in rows:
        clip = np.concatenate(list(Media.open(data / "sentences" / row["audio"]).audio()))
        frames = clip[: len(clip) // 160 * 160].reshape(-1, 160)
        first, *_, last = np.flatnonzero(frames.std(axis=1) > 0.04 * frames.std(axis=1).max())
        row["speech"] = frames[first : last + 1].ravel()
    return rows


def programme(sentences, pause_ms):
    """Blocks of audio, and a guide whose times are those of the speech."""
    blocks, guide, now = [], [], 0
    for row in sentences:
        blocks += [SILENCE[: 16 * pause_ms], row["speech"]]
        start_ms = now + pause_ms
        now = start_ms + len(row["speech"]) // 16
        guide.append(GuideCue(start_ms, now, row["translation"]))
    return [*blocks, SILENCE], guide


def joined(cues, field):
    return letters("".join(getattr(cue, field) for cue in cues))


def error_rate(sentences, cues):
    return character_error_rate([("".join(row["text"] for row in sentences), joined(cues, "text"))])


def with_recogniser(recognise):
    pipeline = Pipeline(Pack.open())
    pipeline.recogniser = SimpleNamespace(takes_guide=True, recognise=recognise)
    return pipeline


def workers():
    return [thread for thread in threading.enumerate() if thread.name.startswith("jiboo_")]


def test_each_sentence_starts_a_bilingual_cue_on_time(pipeline, sentences):
    audio, truth = programme(sentences, 600)
    cues = list(pipeline.cues(audio))
    errors = [min(abs(cue.start_ms - said.start_ms) for cue in cues) for said in truth]
    assert np.median(errors) <= 80 and np.percentile(errors, 90) <= 300
    assert all(cue.text and cue.roman and cue.translation and not cue.from_guide for cue in cues)
    assert error_rate(sentences, cues) < 30


def test_a_late_guide_is_the_mandarin_line_and_times_follow_the_speech(pipeline, sentences):
    audio, truth = programme(sentences, 600)
    cues = list(pipeline.cues(audio, [GuideCue(c.start_ms + 300, c.end_ms + 500, c.text) for c in truth]))
    assert all(cue.from_guide and cue.text for cue in cues)
    for said in truth:
        own = [cue for cue in cues if said.start_ms - 200 <= cue.start_ms < said.end_ms]
        assert joined(own, "translation") == letters(said.text)


def test_a_minute_without_a_pause_keeps_its_syllables(pipeline, sentences):
    audio, truth = programme(sentences, 0)
    cues, spaced = list(pipeline.cues(audio)), list(pipeline.cues(programme(sentences, 600)[0]))
    assert truth[-1].end_ms > 60_000
    assert len(joined(cues, "text")) == pytest.approx(len(joined(spaced, "text")), rel=0.02)
    assert error_rate(sentences, cues) < error_rate(sentences, spaced) + 8
    assert all(cue.end_ms < following.start_ms for cue, following in pairwise(cues))
    assert not any("line_length" in cue.broken_rules for cue in cues)


def test_music_gives_no_cues_even_with_a_guide(pipeline, data):
    music = islice(Media.open(min((data / "music/train").glob("*.opus"))).audio(), 60)
    assert list(pipeline.cues(music, [GuideCue(1000, 3000, "你好")])) == []


def test_silence_loads_neither_recogniser_nor_translator():
    pipeline = Pipeline(Pack.open())
    assert list(pipeline.cues([SILENCE] * 5)) == list(pipeline.cues([])) == []
    assert not {"recogniser", "translator"} & vars(pipeline).keys()


def test_each_span_gets_only_its_own_guide_cues(sentences):
    given = {}

    def recognise(spans, guides):
        given[spans[0].start_ms] = guides[0]
        return [Hypothesis(())]

    audio, guide = programme(sentences[:3], 1000)
    list(with_recogniser(recognise).cues(audio, guide))
    assert [given[ms] for ms in sorted(given)] == [[cue] for cue in guide]


def test_a_failing_recogniser_or_source_raises_and_leaves_no_thread(pipeline, sentences):
    audio, _ = programme(sentences[:3], 1000)

    def fail(*_):
        raise MemoryError

    def source():
        yield from audio
        fail()

    for cues in with_recogniser(fail).cues(audio), pipeline.cues(source()):
        with pytest.raises(MemoryError):
            list(cues)
        assert not workers()


def test_an_endless_source_gives_cues_and_closing_stops_the_workers(pipeline, sentences):
    cues = pipeline.cues(cycle(programme(sentences[:3], 1000)[0]))
    assert all(cue.text for cue in islice(cues, 5)) and workers()
    cues.close()
    assert not workers()
