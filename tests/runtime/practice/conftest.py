import numpy as np
import pytest

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo.hokkien import NEUTRAL, TONES, UNITS, parse_syllable
from jiboo.practice.listening import Speech
from jiboo.practice.tutor import Tutor


@pytest.fixture(scope="session")
def tutor():
    return Tutor()


@pytest.fixture
def mark(tutor):
    """Marks made-up emissions. `said` is syllables with the tones that are spoken, such as "li1 ho2"."""

    def judge(sentence, said, sure=20.0):
        syllables = said.split()
        steps = 6 * len(syllables) + 4
        units, tones = np.full((steps, UNITS), -sure, np.float32), np.full((steps, TONES), -9, np.float32)
        units[:, 0] = 0
        for number, written in enumerate(syllables):
            sound, at = parse_syllable(written.rstrip("012345678")).alone(), 6 * number + 2
            units[at : at + 2, 0] = -sure
            units[at, sound.initial] = units[at + 1, sound.final] = 0
            tones[at + 1, int(written[-1]) if written[-1].isdigit() else NEUTRAL] = 0
        frames = steps * FRAMES_PER_STEP
        speech = Speech(Emissions(units, tones, np.ones(frames, np.float32)), 10 * np.arange(frames))
        return tutor.judge(tutor.read(sentence), speech)

    return judge
