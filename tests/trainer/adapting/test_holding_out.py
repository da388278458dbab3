import random
from dataclasses import replace
from pathlib import Path

import pytest

from jiboo.errors import JibooError
from jiboo_trainer.adapting.holding_out import hold_out
from jiboo_trainer.corpora import Utterance


def episode(name, count=60, named=True):
    draw = random.Random(name)
    texts = (
        "".join(chr(draw.randrange(0x4E00, 0x6000)) for _ in range(draw.randint(2, 12))) for _ in range(count)
    )
    return [
        Utterance(
            Path(f"{name}.mp4"), 3000 * at, 3000 * at + 2000, translations={"zh": text}, episode=name * named
        )
        for at, text in enumerate(texts)
    ]


def episodes(count):
    return [line for number in range(count) for line in episode(f"ep{number}")]


def names(lines):
    return {line.episode for line in lines}


def test_whole_episodes_are_held_out_and_none_of_their_words_is_learnt():
    parts = hold_out(episodes(12))
    assert len(names(parts.verdict)) == len(names(parts.tuning)) == 1 and parts.account == "1 whole episode"
    assert len(names(parts.learning) | names(parts.verdict) | names(parts.tuning)) == 12
    assert len(parts.learning) == 600 and parts.subtitles == [line.translation for line in parts.learning]


@pytest.mark.parametrize("lines", [episodes(2), episode("table", 400, named=False)])
def test_too_few_episodes_give_stretches_and_the_account_says_so(lines):
    parts = hold_out(lines)
    assert "stretches" in parts.account and len(parts.learning) > 0.75 * len(lines)
    assert len({*parts.learning, *parts.tuning, *parts.verdict}) == len(lines)


def test_a_recap_of_held_out_lines_is_not_learnt_though_its_cues_are_cut_otherwise():
    held = [replace(line, part="test") for line in episode("held")]
    words = "".join(line.translation for line in held[10:30])
    cues = [words[at : at + 5] for at in range(0, len(words) - 4, 5)]
    recap = [
        replace(line, translations={"zh": text}) for line, text in zip(episode("recap"), cues, strict=False)
    ]
    tuning = [replace(line, part="dev") for line in episode("tuning")]
    parts = hold_out([*held, *tuning, *recap, *episodes(1)], [("a", cues), ("b", ["這一句以前沒有人說過"])])
    assert (parts.verdict, parts.tuning, parts.learning) == (held, tuning, episodes(1))
    assert parts.subtitles[60:] == ["這一句以前沒有人說過"]


def test_the_one_reviewed_episode_is_mostly_learnt_from_and_partly_measured():
    held = names(hold_out(episodes(12)).verdict)
    parts = hold_out([replace(line, text="講話") if line.episode in held else line for line in episodes(12)])
    assert [sum(bool(line.text) for line in part) for part in parts[:3]] == [48, 0, 12]


def test_neither_the_sound_nor_the_subtitle_of_a_held_out_hokkien_line_is_learnt():
    held = [replace(line, part="test") for line in episode("held")]
    held += [replace(episode(name)[5], text="講話", translations={}, part="test") for name in ("ep0", "late")]
    tuning = [replace(line, part="dev") for line in episode("tuning")]
    parts = hold_out([*held, *tuning, *episodes(1)], [("late", ["說話"]), ("other", ["吃飯"])])
    assert parts.learning == episodes(1)[:5] + episodes(1)[6:] and parts.subtitles[59:] == ["吃飯"]


def test_an_archive_that_is_too_small_or_only_repeats_itself_is_refused():
    with pytest.raises(JibooError, match="has 29 lines"):
        hold_out(episode("short", 29))
    with pytest.raises(JibooError, match="only repeats"):
        hold_out([replace(line, translations={"zh": "歡迎收看今天的節目"}) for line in episodes(3)])
