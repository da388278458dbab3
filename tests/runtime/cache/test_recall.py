"""Spans, cut by hand, through the starter pack."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from jiboo.cache import database
from jiboo.cache.recall import Recall
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline
from jiboo.recogniser import GuideCue, Hypothesis, Span


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Pack.open())


@pytest.fixture
def hear(pipeline, cache):
    """Each call is a new recording. `hear.heard` has the lengths that reached separation and the model."""

    def clean(samples):
        hear.heard.append(len(samples))
        return samples

    def hear(*spans, guide=(), **changes):
        hear.heard, hear.count = [], hear.count + 1
        recall = Recall(pipeline.ears()._replace(clean=clean, **changes), hear.count, lambda _: False)
        return list(recall.words(((span, guide) for span in spans), lambda _, words: words()))

    hear.count = 0
    return hear


def text(words):
    return "".join(word.text for word in words)


def starts(words):
    return np.array([character.start_ms for word in words for character in word.characters])


def test_new_speech_and_an_exact_copy_get_what_they_would_without_a_cache(hear, pipeline, clips):
    for start_ms, work in ((0, 1), (7001, 0)):
        span = Span(start_ms, clips[0])
        assert hear(span) == [pipeline.recogniser.recognise([span], [()])[0].words]
        assert len(hear.heard) == work


def test_a_recurrence_that_is_cut_otherwise_keeps_its_times(hear, clips, recoded):
    (first,) = hear(Span(1000, clips[1]))
    again = recoded(np.pad(clips[1], (999, 0)) * 0.7, "libopus")[: len(clips[1])]
    (second,) = hear(Span(50_000, again))
    assert not hear.heard and text(second) == text(first)
    assert np.abs(starts(second) - starts(first) - 49_062).max() <= 1


def test_a_recurrence_inside_a_file_does_not_depend_on_the_threads(hear, clips):
    found = hear(*(Span(9000 * n, np.pad(clips[n % 2], (37 * n, 0))) for n in range(30)))
    assert len(hear.heard) == 2 and [text(words) for words in found] == [*map(text, found[:2])] * 15


def test_spans_may_be_joined_or_divided(hear, clips):
    apart = hear(Span(0, clips[0]), Span(9000, clips[1]), Span(20_000, np.concatenate(clips[2:4])))
    joined, *divided = hear(
        Span(0, np.concatenate(clips[:2])), Span(20_000, clips[2]), Span(30_000, clips[3])
    )
    assert not hear.heard and text(joined) == text(apart[0] + apart[1])
    assert all(divided) and text(divided[0] + divided[1]) == text(apart[2])


def test_only_the_new_part_of_a_span_is_recognised(hear, pipeline, clips):
    short, *longer = sorted(clips, key=len)
    (first,) = hear(Span(0, longer[-1]))
    (second,) = hear(Span(0, np.concatenate([longer[-1], short])))
    assert hear.heard == [pytest.approx(len(short), abs=16)]
    assert text(second) == text(first) + text(pipeline.words(Span(0, short)))


@pytest.mark.parametrize(
    "change", ["word after", "word before", "word after a pause", "word less", "syllable"]
)
def test_a_nearly_identical_sentence_gets_its_own_text(hear, pipeline, clips, change):
    clip, word = max(clips, key=len), clips[0][3200:8000]
    (first,) = hear(Span(0, clip))
    third = first[0].start_ms * 16 + 6400
    changed = {
        "word after": [clip[:-3200], word, clip[-3200:]],
        "word before": [clip[:3200], word, clip[3200:]],
        "word after a pause": [clip, word],
        "word less": [clip[: first[-1].characters[-1].start_ms * 16], clip[-3200:]],
        "syllable": [clip[:third], word, clip[third + len(word) :]],
    }[change]
    span = Span(0, np.concatenate(changed))
    assert text(hear(span)[0]) == text(pipeline.words(span)) != text(first)


def test_the_same_music_under_other_speech_is_not_the_same(hear, clips, music):
    bed = music[0][100_000:200_000] * np.float32(clips[0].std() / music[0].std())
    hear(*(Span(9000 * n, bed + np.pad(clip, (0, 100_000))[:100_000]) for n, clip in enumerate(clips[:3])))
    assert hear.heard == [100_000] * 3


def test_another_guide_or_glossary_costs_only_the_decoding(hear, pipeline, clips, monkeypatch):
    span, guide = Span(0, clips[0]), [GuideCue(100, 2000, "你要去哪裡")]
    (plain,) = hear(span)
    assert hear(span, guide=guide) == [pipeline.recogniser.recognise([span], [guide])[0].words] != [plain]
    assert not hear.heard
    monkeypatch.setattr(pipeline.recogniser.decoder, "decode", lambda *_: Hypothesis(()))
    assert hear(span) == [plain] and hear(span, decoding="another glossary") == [()] and not hear.heard


def test_another_model_or_separator_listens_for_itself(hear, clips):
    hear(Span(0, clips[0]))
    hear(Span(0, clips[0]), hearing="another")
    assert hear.heard


class Writer:
    """As a Whisper, a PGCA or a letter model is to the cache: words, with no emissions to decode again."""

    takes_guide = True

    def __init__(self, words):
        self.words = words

    def recognise(self, spans, guides):
        return [Hypothesis(self.words)]


def test_any_other_recogniser_is_spared_while_the_guide_says_the_same(hear, pipeline, clips):
    line = GuideCue(200, 1500, "你好")
    writer = Writer(tuple(replace(word, mandarin=line) for word in pipeline.words(Span(0, clips[0]))))
    hear(Span(0, clips[0]), guide=[line], recogniser=writer)
    again = Span(5000, clips[0] / 2)
    (words,) = hear(again, guide=[GuideCue(5100, 6700, "你好")], recogniser=writer)
    assert not hear.heard and words[0].mandarin == GuideCue(5200, 6500, "你好")
    for guide in ([GuideCue(5200, 6500, "再見")], [GuideCue(5900, 6500, "你好")], []):
        hear(again, guide=guide, recogniser=writer)
        assert hear.heard


def test_a_line_that_a_model_wrote_is_not_given_to_half_its_speech(hear, pipeline, clips):
    both, line = Span(0, np.concatenate(clips[:2])), GuideCue(0, 9000, "兩句")
    writer = Writer(tuple(replace(word, mandarin=line) for word in pipeline.words(both)))
    hear(both, recogniser=writer)
    hear(Span(0, clips[0]), recogniser=writer)
    assert hear.heard == [len(clips[0])]


def test_a_damaged_entry_is_recognised_again(hear, clips, cache):
    first = hear(Span(0, clips[0]))
    path = cache / database.FILE_NAME
    path.write_bytes(path.read_bytes().replace(rb"\u", rb"\v", 1))
    assert hear(Span(0, clips[0])) == first and hear.heard


def test_a_full_cache_only_costs_the_work(hear, clips, cache, monkeypatch):
    monkeypatch.setattr("jiboo.cache.location.limit_bytes", lambda: 1)
    first, second = hear(Span(0, clips[0]), Span(0, clips[0]))
    with closing(database.Database(cache, 1)) as opened:
        assert first == second and len(hear.heard) == 2 and not opened.usage().spans


def test_a_model_that_fails_leaves_nothing_waiting(hear, clips):
    class Failing(Writer):
        def recognise(self, spans, guides):
            raise MemoryError

    with pytest.raises(MemoryError):
        hear(Span(0, clips[0]), Span(9000, clips[0]), recogniser=Failing(()))
