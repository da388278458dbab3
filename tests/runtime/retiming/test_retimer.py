import csv
import random
import tracemalloc
from bisect import bisect_left
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from jiboo.ctc import CtcRecogniser
from jiboo.errors import GuideError
from jiboo.media import Media
from jiboo.pack import Pack
from jiboo.recogniser import Character, GuideCue, Hypothesis, Word
from jiboo.retiming import Retimed, WrongGuideError, retime
from jiboo.retiming.fit import RATES
from jiboo.retiming.retimer import MOST_CUES
from jiboo.speech import WINDOW, SpeechDetector

HOUR = 3_600_000
ALPHABET = [chr(0x4E00 + number) for number in range(1500)]
FREQUENCIES = list(accumulate(1 / (rank + 5) for rank in range(len(ALPHABET))))
a_few = settings(max_examples=15, phases=[Phase.generate])  # a smaller seed is no simpler an episode
seeds = st.integers(0, 10**6)


def words(rng, count):
    return "".join(rng.choices(ALPHABET, cum_weights=FREQUENCIES, k=count))


def script(seed, count=120, start_ms=0):
    """Lines at the times at which they are spoken. Every script has the same pauses."""
    rng, pauses, lines, now = random.Random(seed), random.Random(0), [], start_ms
    for number in range(count):
        now += 9000 if number % 25 == 3 else pauses.randint(350, 1400)
        text = words(rng, rng.randint(4, 14))
        lines.append(GuideCue(now, now := now + len(text) * rng.randint(180, 260), text))
    return lines


def moved(lines, offset_ms, rate=1):
    return [
        GuideCue(round(line.start_ms / rate) + offset_ms, round(line.end_ms / rate) + offset_ms, line.text)
        for line in lines
    ]


def joined(*parts):
    lines = []
    for part in parts:
        lines += moved(part, (lines[-1].end_ms if lines else 0) + 800 - part[0].start_ms)
    return lines


def loosely(lines, seed):
    """With a lead, running on or abutting, and some lines left untitled."""
    rng, cues = random.Random(seed), []
    lead_ms = rng.randint(-120, 120)
    for line, following in pairwise([*lines, GuideCue(99 * HOUR, 99 * HOUR, "")]):
        start_ms = line.start_ms - lead_ms + rng.randint(-120, 120)
        if rng.random() > 0.1:
            cues.append(
                GuideCue(start_ms, min(line.end_ms + rng.randint(0, 900), following.start_ms), line.text)
            )
    return cues


class Video:
    """Stands in for the detector and for a recogniser that gets `accuracy` of the characters right."""

    def __init__(self, lines, accuracy=0.5, length_ms=None, noisy=False):
        rng = random.Random("mistakes")
        self.passes = self.heard_ms = 0
        self.speech = np.full((length_ms or lines[-1].end_ms + 2000) // 32, 0.01, np.float32)
        self.characters = []
        for line in lines:
            self.speech[line.start_ms // 32 + 1 : line.end_ms // 32 + 1] = 0.9
            times = np.linspace(line.start_ms, line.end_ms, len(line.text) + 1).astype(int).tolist()
            for text, (start_ms, end_ms) in zip(line.text, pairwise(times), strict=True):
                text = text if rng.random() < accuracy else words(rng, 1)
                self.characters.append(Character(text, start_ms, end_ms, 0.8))
        if noisy:
            self.speech = np.random.default_rng(0).uniform(0.6, 1, len(self.speech)).astype(np.float32)

    def listen(self):
        self.passes += 1
        for at in range(0, len(self.speech), 256):
            speech = self.speech[at : at + 256]
            yield np.zeros(len(speech) * WINDOW, np.float32), speech

    def recognise(self, spans, guides):
        (span,) = spans
        assert guides == [()]
        self.heard_ms += span.end_ms - span.start_ms
        first, last = (
            bisect_left(self.characters, ms, key=lambda character: character.start_ms)
            for ms in (span.start_ms, span.end_ms)
        )
        return [Hypothesis(tuple(Word((character,), "") for character in self.characters[first:last]))]

    def fit(self, guide):
        return retime(guide, "guide.srt", self.listen, self)


def share_right(retimed, lines):
    starts_ms = {cue.text: cue.start_ms for cue in retimed.cues}
    return np.mean([abs(starts_ms.get(line.text, -HOUR) - line.start_ms) <= 300 for line in lines])


@a_few
@given(seeds, st.sampled_from([0.2, 0.6]))
def test_a_guide_in_sync_keeps_its_times_after_one_pass(seed, accuracy):
    video, guide = Video(script(seed), accuracy), loosely(script(seed), seed)
    retimed = video.fit(guide)
    assert retimed == Retimed(tuple(guide))
    assert retimed.description == ""
    assert video.passes == 1
    assert video.heard_ms < (150_000 if accuracy < 0.5 else 40_000)


@a_few
@given(seeds, st.sampled_from([1, *RATES]), st.integers(400, 900_000) | st.sampled_from([HOUR, 10 * HOUR]))
def test_any_offset_and_frame_rate_are_undone(seed, rate, offset_ms):
    lines = script(seed, 220)
    retimed = Video(lines, 0.3).fit(moved(lines, offset_ms, rate))
    assert share_right(retimed, lines) == 1
    assert (retimed.rate, retimed.breaks, retimed.left_out) == (rate, 0, 0)
    assert [cue.text for cue in retimed.cues] == [line.text for line in lines]
    assert all(abs(cue.end_ms - line.end_ms) < 100 for cue, line in zip(retimed.cues, lines, strict=True))


@a_few
@given(
    seeds,
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=4),
    st.sampled_from([1, Fraction(25, 24), Fraction(960, 1001)]),
    st.sampled_from([0, 12_400, HOUR]),
)
def test_breaks_are_found_whichever_side_lacks_them(seed, breaks, rate, offset_ms):
    acts = [script(f"{seed} act {number}", 70) for number in range(len(breaks) + 1)]
    sides = [acts[:1], acts[:1]]
    for number, (counts, act) in enumerate(zip(breaks, acts[1:], strict=True)):
        for side, count in enumerate(counts):
            sides[side] += [script(f"{seed} {number} {side}", count), act] if count else [act]
    spoken, written = (joined(*side) for side in sides)
    retimed = Video(spoken).fit(moved(loosely(written, seed), offset_ms, rate))
    texts, titled = {line.text for line in spoken}, {cue.text for cue in loosely(written, seed)}
    assert share_right(retimed, [line for line in spoken if line.text in titled]) >= 0.95
    # Where the video has other speech in their place, a few of the cues that it lacks happen to keep time.
    assert sum(cue.text not in texts for cue in retimed.cues) <= sum(min(*counts, 6) + 1 for counts in breaks)
    assert len(retimed.cues) + retimed.left_out == len(titled)
    assert all(0 <= a.start_ms <= b.start_ms < b.end_ms for a, b in pairwise(retimed.cues))


def test_cues_for_a_missing_scene_are_left_out_and_counted():
    lines = script(1)
    spoken = joined(lines[:50], lines[70:])
    retimed = Video(spoken).fit(lines)
    assert [cue.text for cue in retimed.cues] == [line.text for line in spoken]
    assert share_right(retimed, spoken) == 1
    assert retimed.description.endswith("1 break; 20 cues left out, for parts that the video lacks")


def test_a_short_scene_between_two_breaks_is_found():
    lines = script(2)
    spoken = joined(lines[:50], script(3, 20), lines[50:57], script(4, 20), lines[57:])
    retimed = Video(spoken).fit(lines)
    assert share_right(retimed, [line for line in spoken if line.text in {cue.text for cue in lines}]) == 1
    assert retimed.breaks == 2


def test_an_excerpt_takes_its_part_of_the_guide():
    lines = script(1, 400)
    spoken = joined(lines[300:320])
    retimed = Video(spoken, length_ms=spoken[-1].end_ms + 200).fit(lines)
    assert share_right(retimed, spoken) == 1
    assert retimed.left_out == 380


def test_a_guide_may_cover_a_part_of_the_video():
    lines = script(1, 400)
    assert share_right(Video(lines).fit(joined(lines[300:340])), lines[300:340]) == 1


@pytest.mark.parametrize("offset_ms", [0, 5000])
def test_songs_and_signs_that_are_not_heard_stay(offset_ms):
    opening, first = script(1, 20), script(2, 60, 100_000)
    song = script(3, 25, first[-1].end_ms)
    second = script(4, 60, song[-1].end_ms)
    sign = GuideCue(first[5].start_ms, first[5].start_ms + 60_000, "（三年後）")
    guide = sorted([*opening, *first, *song, *second, sign], key=lambda cue: cue.start_ms)
    retimed = Video(first + second).fit(moved(guide, offset_ms))
    assert share_right(retimed, guide) == 1
    assert retimed.breaks == 0


def test_a_title_at_zero_does_not_hide_the_timecode():
    lines = script(1)
    retimed = Video(lines).fit([GuideCue(0, 320, "第一集"), *moved(lines, 10 * HOUR)])
    assert share_right(retimed, lines) == 1
    assert retimed.left_out == 1


def test_the_order_of_the_cues_does_not_matter():
    lines = script(1)
    assert share_right(Video(lines).fit(moved(lines, 3000)[::-1]), lines) == 1


def test_a_guide_stays_with_the_first_showing_of_a_repeat():
    lines = script(1, 60)
    repeats = [line for number in range(6) for line in moved(lines, number * 300_017)]
    assert Video(repeats).fit(lines) == Retimed(tuple(lines))


def test_words_place_a_guide_when_the_detector_hears_no_pauses():
    lines = script(1)
    assert Video(lines, 0.3, noisy=True).fit(lines) == Retimed(tuple(lines))
    assert share_right(Video(lines, 0.3, noisy=True).fit(moved(lines, 7300, 25 / 24)), lines) >= 0.95


def test_rhythm_places_a_guide_when_the_recogniser_writes_another_script():
    lines = script(1)
    video = Video(lines)
    video.characters = [replace(character, text="ދ") for character in video.characters]
    assert share_right(video.fit(moved(lines, 7300)), lines) == 1


@a_few
@given(seeds, st.integers(30, 150), st.sampled_from([0, HOUR]))
def test_another_episode_with_the_same_pauses_is_refused(seed, count, offset_ms):
    with pytest.raises(WrongGuideError, match=r"^guide\.srt: seems to be for another episode: "):
        Video(script(seed, count)).fit(moved(script(seed + 1, count), offset_ms))


def with_a_coincidence(lines, seed):
    """Another episode, a third of which keeps rough time with these lines and shares a few characters."""
    rng, other = random.Random(seed), script(seed + 1, 45)[15:]
    alike = [
        GuideCue(
            line.start_ms + rng.randint(-350, 350),
            line.end_ms + rng.randint(-350, 350),
            cue.text + line.text[len(line.text) // 2] * (number % 2),
        )
        for number, (line, cue) in enumerate(zip(lines[9:21], other[9:21], strict=True))
    ]
    return joined(other[:9], alike, other[21:])


@pytest.mark.parametrize("seed", [2, 5])
def test_a_stretch_that_matches_no_better_than_chance_does_not_move_another_episode(seed):
    lines = script(seed, 30)
    with pytest.raises(WrongGuideError, match="at any offset or frame rate"):
        Video(lines).fit(moved(with_a_coincidence(lines, seed), 14_700))


@a_few
@given(seeds, st.integers(20, 30), st.sampled_from([1, *RATES]))
def test_a_short_guide_is_still_fitted_under_poor_recognition(seed, count, rate):
    lines = script(seed, count)
    assert share_right(Video(lines, 0.15).fit(moved(lines, 14_700, rate)), lines) == 1


def test_other_words_at_the_very_same_times_are_refused():
    lines = script(1)
    guide = [replace(line, text=other.text) for line, other in zip(lines, script(2), strict=True)]
    with pytest.raises(WrongGuideError, match="their words are not what is said"):
        Video(lines).fit(guide)


def test_a_shared_opening_does_not_make_it_the_same_episode():
    opening = script(1, 30)
    with pytest.raises(WrongGuideError, match=r"only 1\d% of it matches"):
        Video(joined(opening, script(2, 200))).fit(joined(opening, script(3, 200)))


@pytest.mark.parametrize("count", [0, 1, 2, 4])
def test_a_few_cues_stay_as_they_are_without_any_listening(count):
    video, guide = Video(script(1)), script(2, count)
    assert video.fit(guide) == Retimed(tuple(guide))
    assert video.passes == 0


@pytest.mark.parametrize("lines", [[], script(1, 2), script(1, 8)])
def test_little_or_no_speech_neither_moves_nor_refuses_a_guide(lines):
    assert Video(lines, length_ms=60_000).fit(script(2)) == Retimed(tuple(script(2)))


def test_empty_audio_leaves_the_guide():
    assert retime(script(1), "guide.srt", list, None) == Retimed(tuple(script(1)))


def test_an_enormous_guide_is_refused_at_once():
    video = Video(script(1))
    with pytest.raises(GuideError, match="has 50,001 cues"):
        video.fit(script(1, 1) * (MOST_CUES + 1))
    assert video.passes == 0


def test_an_hour_of_audio_is_not_kept():
    lines = script(1, 1100)
    video = Video(lines)
    tracemalloc.start()
    retimed = video.fit(moved(lines, 3000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert share_right(retimed, lines) == 1
    assert peak < 40e6  # the audio is 230 MB


@pytest.mark.parametrize(
    ("fields", "description"),
    [
        ({"moved_ms": 12_400}, "moved 12.4 s later"),
        ({"moved_ms": -10 * HOUR - 20}, "moved 10 h earlier"),
        ({"moved_ms": -119_980, "breaks": 3}, "moved 2 min earlier; 3 breaks"),
        ({"moved_ms": 10, "rate": Fraction(1001, 960)}, "25 to 23.976 fps"),
        ({"rate": Fraction(1001, 1000)}, "24 to 23.976 or 30 to 29.97 fps"),
        ({"left_out": 1}, "1 cue left out, for parts that the video lacks"),
    ],
)
def test_description(fields, description):
    assert Retimed((), **fields).description == description


def test_real_drama_is_kept_fitted_and_told_from_another_episode(data):
    with (data / "drama/dev.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    blocks, guide, now, rng = [], [], 0, random.Random(0)
    for row in rows[:40]:
        clip = np.concatenate(list(Media.open(data / "drama" / row["audio"]).audio()))
        pause_ms = rng.randint(350, 1400)
        blocks += [np.zeros(16 * pause_ms, np.float32), clip[: len(clip) // 16 * 16]]
        guide.append(GuideCue(now + pause_ms, now := now + pause_ms + len(clip) // 16, row["translation"]))
    pack = Pack.open()
    heard = list(SpeechDetector(pack.path("speech_detector")).listen(blocks))
    recogniser = CtcRecogniser(pack)

    def fit(cues):
        return retime(cues, "guide.srt", lambda: heard, recogniser)

    assert fit(guide) == Retimed(tuple(guide))
    assert share_right(fit(moved(guide, HOUR, 25 / 24)), guide) == 1
    with pytest.raises(WrongGuideError):
        fit([replace(cue, text=row["translation"]) for cue, row in zip(guide, rows[200:], strict=False)])
