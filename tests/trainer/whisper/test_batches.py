from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from jiboo.hokkien import FINALS, FIRST_FINAL, INITIALS, Sound, pronounce
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.whisper.accents import variants
from jiboo_trainer.whisper.batches import IGNORED, Batches, Guiding
from jiboo_trainer.whisper.lines import Line, spliced_line
from jiboo_trainer.whisper.speaking import Speaker
from jiboo_trainer.whisper.syllables import Stock, as_known, evenly, sound_number
from jiboo_trainer.whisper.syllabus import Syllabus
from jiboo_trainer.whisper.vocabulary import character_tokenizer

WORDS = ["ài", "khùn", "ài-khùn", "tō", "khì", "ke", "kue", "āi"]  # word n is frames 100n + 100 to 100n + 160
CLIPS = [Clip(100 * at + 100, 100 * at + 160) for at in range(len(WORDS))]
HEARD = [
    as_known(evenly(clip, len(pronounce(word))), pronounce(word))
    for word, clip in zip(WORDS, CLIPS, strict=True)
]
STOCK = Stock([np.concatenate(HEARD)])
SPLICED = spliced_line("愛睏，就去睏。", "Ài-khùn, tō khì khùn.", {"zh": "想睡就去睡"}, STOCK)
RECORDED = Line("雞", 60, {"zh": "雞"}, CLIPS[5], HEARD[5], timed=True)


def speaker(augmentation=1, perturbation=0):
    return Speaker(STOCK, np.ones(1000, bool), [], augmentation, perturbation)


def words_in(scene, row, start=0, end=None):
    return {WORDS[int(at / 160 + 2) // 100 - 1] for at in scene.position[row, start:end].tolist() if at}


def test_only_what_can_be_spoken_is_spliced():
    assert SPLICED.text == "愛睏，就去睏"
    assert len(spliced_line("雞", "ke/kue", {}, STOCK).readings) == 2
    for text, roman in [("貓", "niau"), ("愛睏", "ài"), ("愛K", "ài khì"), ("", "")]:
        assert spliced_line(text, roman, {}, STOCK) is None


def test_the_stock_gives_the_spoken_tone_and_whole_words():
    rng = np.random.default_rng(0)
    said = [STOCK.speak(pronounce("ài-khùn"), 0, rng) for _ in range(50)]
    assert {tuple(np.concatenate(runs)["tone"]) for runs in said} == {(2, 3)}
    assert sum(len(runs) == 1 for runs in said) > 35


def test_every_accent_is_a_real_sound_that_differs_in_one_unit():
    for initial in range(1, 1 + len(INITIALS)):
        for final in range(FIRST_FINAL, FIRST_FINAL + len(FINALS)):
            for other in variants(Sound(initial, final, (1,))):
                assert (other.initial == initial) != (other.final == final)
    assert sound_number(pronounce("lîn")[0]) in map(sound_number, variants(pronounce("jîn")[0]))


@pytest.mark.parametrize("line", [RECORDED, spliced_line("雞", "ke", {}, STOCK)])
def test_perturbation_says_a_syllable_in_another_accent(line):
    for perturbation, word in [(0, "ke"), (1, "kue")]:
        scene, *_ = speaker(0, perturbation).speak([line], np.random.default_rng(0))
        assert words_in(scene, 0) == {word}


def test_without_augmentation_a_recording_is_heard_as_it_is():
    scene, augmented, _ = speaker(0).speak([RECORDED], np.random.default_rng(0))
    assert not augmented.any() and (scene.pitch == 1).all()
    assert scene.position[scene.gain > 0].diff().tolist() == [160] * 59


def batches(guiding=None):
    model = SimpleNamespace(tokenizer=character_tokenizer([SPLICED.text]), prompt=[1, 2], end=0)
    return Batches(
        Syllabus([([SPLICED], 1), ([RECORDED], 1)], 48, 999, 999, 1, 0), speaker(), model, guiding, 0
    )


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_batch_follows_from_its_number_and_knows_when_each_character_is_said(number):
    batch, again = batches()[number], batches()[number]
    assert all(map(torch.equal, (*batch.scene, *batch[1:5]), (*again.scene, *again[1:5])))
    learnt = batch.targets[:, :-1] > 0
    assert torch.equal(batch.targets[:, :-1][learnt], batch.tokens[:, 1:][learnt])
    assert (batch.targets[:, 0] == IGNORED).all() and ((batch.targets == 0).sum(1) == 1).all()
    if batch.tokens.shape[1] == 2 + len(SPLICED.text):  # the fourth character, after the comma
        start, end = batch.moments[-1, 4].int().tolist()
        assert words_in(batch.scene, -1, start, end) == {"tō"}


def test_guides_are_dropped_and_mismatched_at_their_rates():
    lines = [Line("雞", 60, {"zh": f"{at}", "es": f"{at}"}, CLIPS[5]) for at in range(2000)]
    model = SimpleNamespace(tokenizer=character_tokenizer(["雞"]), prompt=[1], end=0)
    guiding = Guiding(SimpleNamespace(batch=lambda texts: (texts, None)), ("zh", "es"), 0.1, 0.3)
    mandarin, spanish = (guide.states for guide in Batches([lines], speaker(), model, guiding, 0)[0].guides)
    kinds = Counter("none" if not text else text == f"{at}" for at, text in enumerate(mandarin))
    assert mandarin == spanish
    assert [kinds[kind] / 2000 for kind in ("none", False, True)] == pytest.approx([0.1, 0.3, 0.6], abs=0.03)


def test_a_line_alone_in_its_batch_gets_another_batchs_guide():
    lines = [[Line("雞", 60, {"zh": guide}, CLIPS[5])] for guide in "ab"]
    model = SimpleNamespace(tokenizer=character_tokenizer(["雞"]), prompt=[1], end=0)
    guiding = Guiding(SimpleNamespace(batch=lambda texts: (texts, None)), ("zh",), mismatch=1)
    assert Batches(lines, speaker(), model, guiding, 0)[0].guides[0].states == ["b"]


def test_an_epoch_holds_every_line_once_and_sets_keep_their_shares():
    first, second = ([Line(name, frames) for frames in range(1, 73)] for name in "ab")
    syllabus = Syllabus([(first, 3), (second, 1)], 4, 99, 99, 1, seed=0)
    drawn = [line for number in range(24) for line in syllabus[number]]
    assert sorted(line.frames for line in drawn if line.text == "a") == list(range(1, 73))
    assert len(drawn) == 96


def test_a_curriculum_grows_from_short_lines_to_long():
    syllabus = Syllabus([([Line("", frames) for frames in range(1, 1001)], 1)], 8, 500, 1000, 240, seed=0)
    longest = [max(line.frames for n in range(at, at + 24) for line in syllabus[n]) for at in (0, 120, 240)]
    assert longest[0] <= 500 < longest[1] <= 750 < longest[2]
