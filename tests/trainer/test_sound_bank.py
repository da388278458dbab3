import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.media import Media
from jiboo_trainer import sound_bank
from jiboo_trainer.corpora import Faults, Utterance, complete_refusal, read_audio, read_corpus, usable_audio
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.sound_bank import SoundBank

SOUND = np.random.default_rng(0).uniform(-0.5, 0.5, 6 * 16_000).astype(np.float32)
SOUND[-16_000:] = 0


@pytest.fixture(scope="module")
def episode(tmp_path_factory, write_media):
    return write_media(tmp_path_factory.mktemp("sound") / "ep.wav", SOUND, "pcm_f32le")


@pytest.fixture
def cues(episode):
    return [Utterance(episode, start, start + 700) for start in (3000, 0, 1900, 2200)]


@pytest.fixture
def decoded(monkeypatch):
    paths, audio = [], Media.audio
    monkeypatch.setattr(Media, "audio", lambda media: paths.append(media.path) or audio(media))
    return paths


def contents(bank):
    return bank.clips, bank.samples.tobytes(), bank.speech.tobytes(), bank.hurried_clock.tobytes()


@given(st.lists(st.tuples(st.integers(0, 5999), st.integers(1, 1000)), max_size=6))
def test_any_stretches_are_cut_exactly(episode, spans):
    clips = read_audio(Utterance(episode, start, start + length) for start, length in spans)
    for (start, length), clip in zip(spans, clips, strict=True):
        assert np.array_equal(clip, SOUND[16 * start : 16 * (start + length)])


def test_an_episode_is_decoded_once_and_then_never_again(tmp_path, cues, decoded):
    bank = SoundBank(cues, tmp_path)
    for cue in cues:
        heard = bank.audio(bank.trimmed(bank.clips[cue]))
        said = SOUND[16 * cue.start_ms : 16 * cue.end_ms]
        assert np.allclose(heard, said / said.std(), atol=0.01)
    assert contents(SoundBank(cues, tmp_path)) == contents(bank) and len(decoded) == 1
    sent = pickle.dumps(bank)
    assert len(sent) < bank.samples.nbytes / 10 and contents(pickle.loads(sent)) == contents(bank)


def test_a_bank_is_the_same_whatever_the_cache_held(tmp_path, cues, decoded):
    SoundBank(cues[:2], tmp_path), SoundBank(cues, tmp_path)
    banks = [SoundBank(chosen, tmp_path) for chosen in (cues[::-1], cues[:3], cues[2:], [])]
    assert len(decoded) == 2
    assert all(contents(bank) == contents(SoundBank(list(bank.clips))) for bank in banks)


@pytest.mark.parametrize("name", ["index", "samples", "clock"])
def test_a_cache_that_was_cut_short_is_completed(tmp_path, cues, name):
    whole = contents(SoundBank(cues, tmp_path))
    (path,) = tmp_path.rglob(name)
    path.write_bytes(path.read_bytes()[:-45])
    assert contents(SoundBank(cues, tmp_path)) == whole


def test_a_changed_file_is_read_again(tmp_path, write_media):
    clip = Utterance(tmp_path / "a.wav")
    for seconds in (1, 2):
        write_media(clip.audio, SOUND[: seconds * 16_000])
        assert SoundBank([clip], tmp_path).clips[clip].end == 100 * seconds + 6


def test_workers_give_the_same_bank(tmp_path, cues, make_video, monkeypatch):
    utterances = [*cues, Utterance(make_video(tmp_path / "a.wav"))]
    alone = contents(SoundBank(utterances))
    for name, value in {"_JOB": 1, "_WORTH_A_WORKER": 1, "usable_cores": lambda: 2}.items():
        monkeypatch.setattr(sound_bank, name, value)
    assert contents(SoundBank(utterances)) == alone


def test_all_bad_audio_is_named(tmp_path, episode):
    (tmp_path / "empty.wav").touch(), (tmp_path / "text.wav").write_text("not sound")
    bad = {
        Utterance(tmp_path / "gone.wav"): "cannot be read",
        Utterance(tmp_path / "empty.wav"): "is empty",
        Utterance(tmp_path / "text.wav"): "not a video or audio file",
        Utterance(episode, 5100, 5900): "is silent at these times",
        Utterance(episode, 4000, 9000): "outside ep.wav, which ends at 00:00:06",
        Utterance(episode, text="好" * 200): "too long for its audio",
    }
    good = Utterance(episode, 4000, 6500)
    for check in (usable_audio, lambda given, faults: SoundBank(given, tmp_path, faults).clips):
        assert list(check([*bad, good], faults := Faults())) == [good]
        assert all(sum(cause in fault.cause for fault in faults) == 1 for cause in bad.values())
    with pytest.raises(TrainingError, match="6 of the clips cannot be used"):
        SoundBank(list(bad))
    with pytest.raises(TrainingError, match=r"(?s)gone\.wav.*outside"):
        list(read_audio(bad))


def test_a_refusal_over_the_rows_names_the_bad_sound_too(tmp_path, episode):
    (tmp_path / "t.csv").write_text(f"audio,text,start,end\ngone.wav,a,0,1\n{episode},a,5,6\n{episode},a,0,1")
    read_corpus(tmp_path, "t.csv", "text", faults=(faults := Faults()))
    complete_refusal(faults)
    with pytest.raises(
        TrainingError, match=r"line 2: no audio.*\n.*line 3: .*silent.*\n.*2 of 3 rows are bad"
    ):
        faults.settle()
