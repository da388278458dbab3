from dataclasses import replace

from jiboo.cue import Cue
from jiboo_tui.news import Line


def test_speech_in_mandarin_is_shown_once():
    cue = Cue(0, 900, "他們來了", "", "他們來了", 0.9, (), False)
    assert Line.of(cue) == Line(0, "他們來了", "", "他們來了", False)
    assert Line.of(replace(cue, spoken_language="zh")) == Line(0, "他們來了", "", "", False)
