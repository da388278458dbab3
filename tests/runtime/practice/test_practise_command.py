import json
from dataclasses import replace

import numpy as np
import pytest

import jiboo
from jiboo.cli import main
from jiboo.clock import Piece
from jiboo.live import microphone
from jiboo.live.connection import Dropped
from jiboo.pack import Pack
from jiboo.practice import listening
from jiboo.practice import tutor as tutor_module

SENTENCE, CHANGED = "邀請伊來參加活動。", "Iau-tshiánn i lâi tsam-ka ua̍h-tām."


@pytest.fixture
def clip(data):
    return data / "sentences" / "clips" / "dev-022.opus"


@pytest.fixture
def practise(tutor, home, monkeypatch, capsys):
    monkeypatch.setattr(tutor_module, "Tutor", lambda model: tutor)
    return lambda *arguments: (main(["practise", *map(str, arguments)]), *capsys.readouterr())


@pytest.fixture
def speak(monkeypatch):
    """A microphone that gives these samples and then silence. Returns the seconds that were taken."""

    def plug_in(samples, lasts_s=60):
        taken = []

        def pieces(self, inflow):
            for block in np.pad(samples, (0, 16_000 * lasts_s - len(samples))).reshape(-1, 800):
                taken.append(0.05)
                yield Piece(0, block)
            raise Dropped("it stopped giving sound")

        monkeypatch.setattr(microphone, "_devices", lambda: [{"name": "Desk", "id": 1}])
        monkeypatch.setattr(microphone.Microphone, "pieces", pieces)
        return taken

    return plug_in


def test_a_native_speaker_is_right_and_timed(clip):
    samples = np.concatenate([np.zeros(48_000, np.float32), *listening.recorded(clip)])
    marks = jiboo.practise(SENTENCE, samples).syllables
    assert {mark.status for mark in marks} <= {"right", "unclear"}
    times = [time for mark in marks if mark.status == "right" for time in (mark.start_ms, mark.end_ms)]
    assert len(times) >= 14
    assert times == sorted(times)
    assert 3000 <= times[0] < times[-1] <= len(samples) // 16 + 40


def test_mistakes_are_shown_summed_up_and_forgotten(practise, clip):
    code, out, _ = practise(CHANGED, clip, "--json")
    result = json.loads(out)
    assert (code, result["version"], result["outcome"]) == (0, 1, "marked")
    assert result["syllables"][4]["initial"] == {"expected": "ts", "heard": "tsh"}
    assert "no mistake has recurred in 1 attempt" in practise("--summary")[1]
    assert "common" not in practise(CHANGED, clip, "--no-save")[1]
    out = practise(CHANGED, clip)[1]
    assert "am: HEARD ang" in out
    assert "common mistakes in 2 attempts" in out
    habit = {"part": "initial", "expected": "ts", "heard": "tsh", "times": 2, "chances": 2}
    assert habit in json.loads(practise("--summary", "--json")[1])["habits"]
    assert practise("--summary", "--learner", "Bí-lîng")[1] == "no attempt has been saved\n"
    assert practise("--forget")[1] == "no attempt has been saved\n"


def test_marks_are_shown_even_if_they_cannot_be_saved(practise, clip, home):
    (home / "practice").touch()
    code, out, err = practise(SENTENCE, clip)
    assert (code, "syllables right" in out, "default.jsonl" in err) == (0, True, True)


def test_what_cannot_be_marked_is_one_line_and_is_not_saved(practise, clip, write_media, tmp_path, home):
    silence = write_media(tmp_path / "silence.wav", np.zeros(16_000))
    for arguments, status, cause in [
        ((SENTENCE, silence), 1, "no speech was heard"),
        (("落雨天莫出門較好", clip), 1, 'it sounded like "iau'),
        ((SENTENCE, tmp_path / "gone.wav"), 1, "gone.wav"),
        ((clip, SENTENCE), 2, "the sentence itself first"),
    ]:
        code, out, err = practise(*arguments)
        assert (code, out, err.count("\n")) == (status, "", 1)
        assert cause in err
    assert json.loads(practise(SENTENCE, silence, "--json")[1])["outcome"] == "silence"
    assert not (home / "practice").exists()


@pytest.mark.parametrize(
    "samples, cause",
    [(np.zeros(121 * 16_000), "over 2 minutes"), (np.zeros((2, 9)), "one row"), ([1], "floats")],
)
def test_unfit_samples_are_refused(tutor, samples, cause):
    with pytest.raises(jiboo.JibooError, match=cause):
        tutor.mark(SENTENCE, samples)


def test_the_microphone_is_heard_until_a_pause(practise, speak, clip):
    taken = speak(np.concatenate([np.zeros(16_000, np.float32), *listening.recorded(clip)]))
    code, out, err = practise(CHANGED)
    assert (code, err) == (0, "Say it now, and then pause.\n")
    assert "ts: HEARD tsh" in out
    assert 5 < sum(taken) < 6.5


@pytest.mark.parametrize("lasts_s, cause", [(60, "is it muted"), (1, "Desk: it stopped")])
def test_a_microphone_that_fails_says_so(practise, speak, lasts_s, cause):
    taken = speak(np.zeros(0, np.float32), lasts_s)
    code, _, err = practise(SENTENCE, "mic:desk")
    assert code == 1
    assert cause in err
    assert sum(taken) < 11


def test_a_pack_without_tones_says_so(monkeypatch, clip):
    pack = Pack.open()
    aligner = replace(pack.component("recogniser"), settings={"tone": 0.0})
    whisper = {"aligner": aligner, "recogniser": replace(aligner, kind="whisper-ctranslate2")}
    monkeypatch.setattr(Pack, "open", lambda _: replace(pack, components=pack.components | whisper))
    attempt = jiboo.practise(SENTENCE, clip)
    assert (attempt.outcome, attempt.judges_tone) == ("marked", False)
    assert attempt.notes == ("tones are not judged, since this pack does not hear them",)


def test_a_pack_of_another_language_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(Pack(tmp_path, "other", "dv", {}).manifest())
    with pytest.raises(jiboo.JibooError, match=r"hears D.*hi, and practice is for Hokkien"):
        jiboo.Tutor(tmp_path)
