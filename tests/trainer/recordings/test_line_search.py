import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from jiboo_trainer.recordings import line_search

STEP_MS, UNITS = 40, 20


def spoken(line, random):
    """Three steps for each letter, of which one in five is misheard."""
    best = np.zeros(10 + 3 * len(line), int)
    best[5:-5:3] = np.where(random.random(len(line)) < 0.2, random.integers(1, UNITS, len(line)), line)
    return np.where(np.eye(UNITS)[best], np.log(0.9), np.log(0.1 / UNITS)).astype(np.float32)


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_lines_are_found_across_blocks_past_unwritten_speech_and_unsaid_text(seed):
    random, spans, lines, expected, at_ms = np.random.default_rng(seed), [], [], [], 0
    for number in range(44):
        line = random.integers(1, UNITS, random.integers(20, 40)).tolist()
        is_said, is_written = number % 10 != 3, number % 10 != 7
        lines += [line] * is_written
        expected += [(at_ms + 200, at_ms + 200 + 120 * len(line)) if is_said else None] * is_written
        if is_said:
            spans.append((at_ms, spoken(line, random)))
            at_ms += STEP_MS * len(spans[-1][1]) + 500
    assert sum(len(scores) for _, scores in spans) * STEP_MS > line_search.BLOCK_MS + line_search.LOOKAHEAD_MS
    placed = line_search.place(spans, lines, STEP_MS)
    assert [times is None for times in placed] == [times is None for times in expected]
    assert np.abs(np.subtract(list(filter(None, placed)), list(filter(None, expected)))).max() <= 300


@given(st.text("ab ,.!ǃ", max_size=600))
def test_a_line_is_parted_without_losing_a_sign(line):
    parts = list(line_search.parts(line))
    assert "".join(parts).replace(" ", "") == line.replace(" ", "")


def test_a_paragraph_is_parted_at_sentences_but_not_at_clicks():
    assert list(line_search.parts("na n! ai. ke? si")) == ["na n! ai.", "ke?", "si"]
    assert max(map(len, line_search.parts("word, " * 100))) <= line_search.LONGEST_PART
