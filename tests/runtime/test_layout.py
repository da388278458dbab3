"""Pairing, breaks and layout together: from timed words and a guide to cues."""

from dataclasses import replace
from itertools import count, islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.layout import Layout
from jiboo.lines import columns
from jiboo.pairing import Pairing
from jiboo.profile import Profile
from jiboo.recogniser import Character, GuideCue, Word
from jiboo.timing import Timing

PROFILE = Profile.read()
MANDARIN = {"阮": "我們", "𪜶": "他們", "毋過": "不過", "這馬": "現在", "厝": "房子", "欲": "要", "食": "吃"}


def translate(text):
    for hokkien, mandarin in MANDARIN.items():
        text = text.replace(hokkien, mandarin)
    return text


def say(script, start_ms=1000, syllable_ms=200):
    """Words from a script such as "你 好 --矣 300 再會", in which a number is a pause."""
    words, now = [], start_ms
    for token in script.split():
        if token.isdigit():
            now += int(token)
            continue
        text = token.removeprefix("--")
        starts = range(now, now := now + len(text) * syllable_ms, syllable_ms)
        characters = (Character(c, ms, ms + syllable_ms, 0.9) for c, ms in zip(text, starts, strict=True))
        words.append(Word(tuple(characters), "--ah" * (text != token) or "-".join("a" * len(text))))
    return words


def stream(words, guide=(), translator=translate, profile=PROFILE):
    spoken = Layout(profile, translator).cues(words, Pairing(GuideCue(*cue) for cue in guide))
    return Timing(profile, None).cues(spoken, lambda: 10**9)


def lines(*arguments, **options):
    return [(cue.text, cue.translation) for cue in stream(*arguments, **options)]


def texts(*arguments, **options):
    return [text for text, _ in lines(*arguments, **options)]


def letters(text):
    return [character for character in text if character.isalnum()]


def test_a_short_pause_is_a_comma_and_a_longer_one_starts_a_cue():
    first, second = stream(say("阮 來 --矣 300 食 飯 450 真 好食 喔"))
    assert (first.text, first.roman, first.translation) == ("阮來矣，食飯", "A a--ah, a a", "我們來矣，吃飯")
    assert (second.text, second.start_ms, second.from_guide) == ("真好食喔", 2750, False)
    assert not first.needs_review


def test_a_word_too_brief_for_a_cue_joins_the_next_unless_the_silence_is_long():
    assert texts(say("好 450 咱 來去 食飯")) == ["好，咱來去食飯"]
    assert texts(say("好 1000 咱 來去 食飯")) == ["好", "咱來去食飯"]


def test_breaks_go_to_the_pause_and_leave_no_scrap():
    assert texts(say("今仔日 天氣 150 " + "逐家 " * 7)) == ["今仔日天氣", "逐家" * 7]
    assert [len(text) for text in texts(say("逐家 " * 10))] == [10, 10]


def test_a_break_keeps_a_phrase_together():
    assert texts(say("逐家 " * 4 + "朋友 的 冊店 " + "逐家 " * 4))[1][0] != "的"


def test_the_translation_sets_the_limit():
    first, second = texts(say("阮 " * 12))
    assert first + second == "阮" * 12 and max(len(first), len(second)) <= 8


def test_slow_speech_is_broken_by_duration():
    assert texts(say("逐家 " * 4, syllable_ms=1000)) == ["逐家逐家"] * 2


def test_a_particle_with_nothing_to_lean_on_stands_as_a_word():
    assert [cue.roman for cue in stream(say("--啊 好 2000 --啊 好"))] == ["Ah a", "Ah a"]


def test_a_house_style_changes_the_limits_and_the_punctuation():
    house = replace(PROFILE, line_characters=6, comma=" ")
    assert texts(say("你好 300 再會 " + "逐家 " * 3), profile=house) == ["你好 再會", "逐家" * 3]


def test_endless_speech_gives_cues_as_it_goes():
    numbers = count()
    words = (say("逐家", start_ms=400 * number)[0] for number in numbers)
    cues = list(islice(stream(words, [(0, 10**9, "大家")]), 100))
    assert next(numbers) - sum(len(cue.text) // 2 for cue in cues) < 150


def test_a_guide_that_fits_needs_no_translator_and_times_follow_the_speech():
    [cue] = stream(say("這馬 600 欲 食 飯"), [(700, 3900, "現在，\n要吃飯了。")], translator=None)
    assert (cue.text, cue.translation, cue.from_guide) == ("這馬，欲食飯", "現在，要吃飯了", True)
    assert (cue.start_ms, cue.end_ms) == (1000, 3100)


@pytest.mark.parametrize("shift_ms", [-400, -200, 0, 200, 400])
@pytest.mark.parametrize("pause_ms", [0, 120])
def test_abutting_guide_cues_get_their_own_words_though_they_lead_or_lag(shift_ms, pause_ms):
    words = say(f"房東 講 我 有 緣 {pause_ms} 你 陪 阮 去 看 厝 {pause_ms} 台北 寸土 寸金")
    edges = [1000, 2200 + pause_ms, 3400 + 2 * pause_ms, 4600 + 2 * pause_ms]
    mandarin = ["房東說我有緣", "你陪我們去看屋", "台北寸土寸金"]
    guide = [
        (a + shift_ms, b + shift_ms, text) for (a, b), text in zip(pairwise(edges), mandarin, strict=True)
    ]
    assert lines(words, guide) == list(
        zip(["房東講我有緣", "你陪阮去看厝", "台北寸土寸金"], mandarin, strict=True)
    )


def test_long_lines_are_split_in_step_at_punctuation():
    words = say("阮 這馬 欲 去 台北 買 厝 300 毋過 𪜶 攏 無 錢 通 借")
    assert lines(words, [(1000, 5000, "我們現在要去台北買房子，可是他們都沒錢可以借。")]) == [
        ("阮這馬欲去台北買厝", "我們現在要去台北買房子"),
        ("毋過𪜶攏無錢通借", "可是他們都沒錢可以借"),
    ]


def test_a_guide_without_punctuation_is_split_where_the_words_match():
    words = say("阮 這馬 欲 去 台北 買 厝 300 毋過 𪜶 攏 無 錢 通 借")
    shown = lines(words, [(1000, 5000, "其實我們現在就要去台北買房子不過他們都沒錢借")])
    assert [mandarin for _, mandarin in shown] == ["其實我們現在就要去台北買房子", "不過他們都沒錢借"]


def test_a_guide_cue_is_split_at_a_long_silence():
    shown = lines(say("阮 欲 走 2000 再會 啦"), [(1000, 4400, "我們要走了 再見")])
    assert shown == [("阮欲走", "我們要走了"), ("再會啦", "再見")]


def test_missed_words_do_not_cut_a_guide_cue_in_mid_clause():
    words = say("遙控器 1300 看 啦")
    assert lines(words, [(1000, 3300, "沒有遙控器怎麼看")]) == [("遙控器，看啦", "沒有遙控器怎麼看")]
    assert lines(words, [(1000, 3300, "遙控器，看吧")]) == [("遙控器", "遙控器"), ("看啦", "看吧")]


def test_a_last_word_after_a_lull_stays_with_the_guide_cue_on_screen():
    assert lines(say("半點鐘 1100 仔"), [(1000, 3100, "還要半小時")]) == [("半點鐘，仔", "還要半小時")]


def test_speech_that_the_guide_leaves_out_is_translated():
    cues = stream(say("阮 欲 走 600 𪜶 欲 食 飯 600 再會 啦"), [(1000, 1800, "要走了"), (3600, 4400, "再見")])
    shown = [(cue.translation, cue.from_guide) for cue in cues]
    assert shown == [("要走了", True), ("他們要吃飯", False), ("再見", True)]


def test_guide_cues_without_speech_are_kept_for_review():
    guide = [
        (0, 1500, "第一集"),
        (5000, 6000, "再見"),
        (9000, 13000, "本節目由某某股份有限公司，與各位觀眾贊助播出"),
    ]
    first, heard, *last = stream(say("再會 啦", 5000), [*guide, (14000, 15000, "♪♪")])
    assert (first.start_ms, first.end_ms, first.text, first.translation) == (0, 1500, "", "第一集")
    assert [cue.translation for cue in last] == ["本節目由某某股份有限公司", "與各位觀眾贊助播出"]
    assert all(cue.needs_review and cue.from_guide for cue in (first, *last)) and not heard.needs_review


def test_without_any_speech_a_guide_makes_no_cues():
    assert lines([], [(1000, 3000, "你好")]) == []


def test_overlapping_guide_cues_are_shown_in_order_of_time():
    words = say("你 好 無 真 好 600 阮 欲 食 飯 200 做伙 來 去")
    guide = [
        (3500, 4600, "一起去"),
        (1000, 2200, "-你好嗎"),
        (1000, 2200, "-很好"),
        (2600, 9000, "我們要吃飯"),
    ]
    assert lines(words, guide) == [
        ("你好無真好", "-你好嗎 -很好"),
        ("阮欲食飯", "我們要吃飯"),
        ("做伙來去", "一起去"),
    ]


WORDS = st.sampled_from(["阮", "𪜶", "的", "厝", "這馬", "毋過", "今仔日", "無可奈何", "--矣", "--出來"])
PAUSES = st.sampled_from([0] * 12 + [60, 150, 260, 420, 700, 1000, 2000, 5000])
SPEECH = st.builds(
    lambda rows, start_ms, pace: say(" ".join(f"{word} {pause}" for word, pause in rows), start_ms, pace),
    st.lists(st.tuples(WORDS, PAUSES), min_size=1, max_size=8)
    | st.lists(st.tuples(WORDS, PAUSES), min_size=30, max_size=120),
    st.integers(0, 3000),
    st.integers(110, 600),
)
GUIDE_TEXT = st.lists(
    st.sampled_from(["我們", "現在", "的", "𠢕", "，", "。", "\n", "「好」", "3.5", "OK", "…"]), max_size=25
).map("".join)
GUIDES = st.lists(
    st.builds(
        lambda start_ms, duration_ms, text: (start_ms, start_ms + duration_ms, text),
        st.integers(0, 30_000),
        st.integers(0, 9000),
        GUIDE_TEXT,
    ),
    max_size=12,
)


def check_speech_is_whole(words, cues):
    assert [c for cue in cues for c in cue.characters] == [c for word in words for c in word.characters]
    assert {cue.characters[0] for cue in cues if cue.text} <= {word.characters[0] for word in words}
    for cue in cues:
        assert letters(cue.text) == [character.text for character in cue.characters]
        assert letters(cue.text + cue.translation) and not cue.roman.startswith("-")
        assert cue.start_ms >= 0 and 400 <= cue.end_ms - cue.start_ms <= 7000
        silence_ms = 2000 if cue.from_guide else 1000
        assert all(b.start_ms - a.end_ms < silence_ms for a, b in pairwise(cue.characters))
        assert columns(cue.text) <= 32
        if cue.text:  # Mandarin alone has both lines
            assert (columns(cue.translation) > 32) == ("line_length" in cue.broken_rules)
        for line in cue.text, cue.translation:
            assert not set(line) & set("\n。") and not line.endswith(("，", "、"))
    assert all(following.start_ms - cue.end_ms >= 84 for cue, following in pairwise(cues))


@given(SPEECH)
def test_any_speech_is_shown_whole_within_the_limits_and_on_time(words):
    cues = list(stream(words))
    check_speech_is_whole(words, cues)
    for cue in cues:
        assert cue.translation == translate(cue.text)
        assert not {"line_length", "out_time"} & set(cue.broken_rules)
        assert abs(cue.start_ms - cue.characters[0].start_ms) <= 84


@given(SPEECH, GUIDES)
def test_any_guide_is_shown_once_and_in_order(words, guide):
    cues = list(stream(words, guide))
    check_speech_is_whole(words, cues)
    shown = "".join(cue.translation for cue in cues if cue.from_guide)
    assert letters(shown) == letters("".join(text for *_, text in sorted(guide, key=lambda cue: cue[0])))


@given(st.lists(st.tuples(st.integers(3, 7), st.integers(450, 3000)), min_size=1), st.integers(-400, 400))
def test_each_utterance_gets_its_own_cue_with_or_without_a_shifted_guide(utterances, shift_ms):
    now, words, guide = 1000, [], []
    for number, (length, pause_ms) in enumerate(utterances):
        words += say("逐家 " * length, now)
        guide.append((now + shift_ms, words[-1].end_ms + 200 + shift_ms, f"第{number}句"))
        now = words[-1].end_ms + pause_ms
    starts = [(start_ms - shift_ms + 5) // 10 * 10 for start_ms, *_ in guide]
    assert [cue.start_ms for cue in stream(words)] == starts
    expected = [(ms, text) for ms, (*_, text) in zip(starts, guide, strict=True)]
    assert [(cue.start_ms, cue.translation) for cue in stream(words, guide)] == expected


def exchange(first, second, turn=1.2):
    """Two people, with no pause between them."""
    one = say(first)
    opening, *rest = say(second, one[-1].end_ms)
    return [*one, replace(opening, turn=turn), *rest]


def test_another_speaker_starts_a_cue_unless_one_would_only_flash():
    assert texts(exchange("你 食 飯 未", "食 飽 矣")) == ["你食飯未", "食飽矣"]
    assert texts(exchange("你 食 飯 未", "--啊 食 飽")) == ["你食飯未", "啊食飽"]
    assert texts(exchange("你 食 飯 未", "食 飽 矣", turn=0.8)) == ["你食飯未食飽矣"]
    assert texts(exchange("喂", "食 飽 矣")) == ["喂食飽矣"]


@pytest.mark.parametrize(
    ("guide", "turn", "expected"),
    [
        ("你吃飯了嗎？吃飽了", 1.2, ["你吃飯了嗎？", "吃飽了"]),
        ("你吃飯了嗎\n吃飽了", 1.2, ["你吃飯了嗎", "吃飽了"]),
        ("你吃飯了嗎吃飽了", 1.2, ["你吃飯了嗎吃飽了"]),
        ("你吃飯了嗎吃飽了", 2.5, ["你吃飯了嗎", "吃飽了"]),
        ("-你吃飯了嗎？\n-吃飽了", 0.8, ["你吃飯了嗎？", "吃飽了"]),
        ("-你吃飯了嗎？\n-吃飽了", 0, ["-你吃飯了嗎？-吃飽了"]),
        ("- 你吃飯了嗎\n- 吃飽了", 1.2, ["你吃飯了嗎", "吃飽了"]),
        ("你吃飯了嗎", 1.2, ["你吃飯了嗎"]),
        ("-5度 -8度", 0.8, ["-5度 -8度"]),
    ],
)
def test_a_guide_cue_of_two_speakers_is_divided_where_it_allows(guide, turn, expected):
    shown = lines(exchange("你 食 飯 未", "食 飽 --矣", turn), [(1000, 2500, guide)])
    assert [translation for _, translation in shown] == expected
    assert [text for text, _ in shown] in (["你食飯未", "食飽矣"], ["你食飯未食飽矣"])
